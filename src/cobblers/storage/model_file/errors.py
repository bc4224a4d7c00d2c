"""Why a file cannot be loaded."""


class DamagedError(ValueError):
    """A fault in a model file's contents. The message is a clause; `load` names the file."""


class RefusedError(ValueError):
    """A file that may well be whole. The message is a predicate; `load` supplies its subject."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise DamagedError(fault)
