"""How much a model file may ask of the machine that loads it."""

from cobblers.storage.model_file.errors import RefusedError

MAX_BYTES = 2**32  # unpacked; the only limit that the caller can raise
MAX_JSON_BYTES = 2**27
MAX_ENTRIES = 2**20
MAX_DEPTH = 100
MAX_OBJECTS = 2**24  # counting a shared one at each use, which is what predicting may cost
MAX_COUNT = 2**31 - 1  # of rows, draws, or nodes in a tree
MAX_FEATURES = 2**29  # the most that a node's bits can number


def limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise RefusedError(f"is over the limit of {most:,} {what}")


class Budget:
    """Bytes are counted before they are allocated, so a small file cannot fill the memory."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._spent = max_bytes, 0

    def spend(self, n_bytes: int) -> None:
        self._spent += max(n_bytes, 0)
        limit(self._spent, self._max_bytes, "bytes unpacked (raise max_bytes if you trust it)")
