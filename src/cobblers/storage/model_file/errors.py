"""Why a file cannot be loaded."""


class DamagedError(ValueError):
    """A fault in a model file's contents. The message follows "FILE is damaged:"."""


class RefusedError(ValueError):
    """A file that is refused, though it may be undamaged. The message follows the file's name."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise DamagedError(fault)
