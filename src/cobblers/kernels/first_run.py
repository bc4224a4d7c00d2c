"""Compile once for a machine: the disk cache, and the line that explains the wait."""

import gc
import pickle
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba.core import caching, event
from numba.core.runtime import rtsys

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_DIGEST = sha256(_SOURCES).hexdigest()[:12]


def keep_on_disk(dispatcher: Any) -> None:
    # The name keys the cache, which would otherwise miss a change to a callee.
    dispatcher.py_func.__qualname__ += f"_{_DIGEST}"
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        dispatcher._cache = _SharedCache(dispatcher.py_func)


class _SharedCache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports all that it could ever compile, which takes 0.2 s.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(signature, context)
            except (EOFError, pickle.UnpicklingError):  # cut short by a crash
                with suppress(OSError):
                    self.flush()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        from filelock import FileLock

        # Two processes that add different signatures at once would number them alike, and one
        # would later be run as the other. A full disk, or one without locks, only means compiling
        # again.
        failures = (OSError, EOFError, NotImplementedError, pickle.UnpicklingError)
        with suppress(*failures), FileLock(Path(self.cache_path, "cobblers.lock"), 60):
            index = Path(self._cache_file._index_path)
            try:
                self._remove_unlisted_code(index)
                self._save_overload(signature, result)
            except BaseException:
                index.unlink(missing_ok=True)  # it may list code that was never written
                raise

    def _remove_unlisted_code(self, index: Path) -> None:
        """Numba reuses the names of outdated files, and writes the index before the code.

        A process that read the cache between the two writes, or after a crash there, would run
        the outdated code.
        """
        listed = set(self._cache_file._load_index().values())
        for path in index.parent.glob(f"{index.stem}.*.nbc"):
            if path.name not in listed:
                path.unlink()


class _Compiling(event.Listener):  # type: ignore[misc]
    """Numba makes millions of objects, and searching them for garbage takes an eighth longer."""

    was_collecting = False

    def on_start(self, started: Any) -> None:
        if _is_ours(started):
            _explain_once()
            self.was_collecting = gc.isenabled()
            gc.disable()

    def on_end(self, ended: Any) -> None:
        if _is_ours(ended) and self.was_collecting:
            gc.enable()


def _is_ours(compilation: Any) -> bool:
    function = getattr(compilation.data["dispatcher"], "py_func", None)
    return getattr(function, "__qualname__", "").endswith(_DIGEST)


@cache
def _explain_once() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("cobblers: compiling for this machine; later runs will not have to.", file=sys.stderr)


event.register("numba:compile", _Compiling())
