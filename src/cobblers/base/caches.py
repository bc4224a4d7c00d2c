"""Keep what can be worked out again out of pickles and copies."""

from typing import Any, ClassVar


class FieldsOnly:
    """A dataclass whose cached properties are not pickled or copied with it."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
