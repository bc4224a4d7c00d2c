"""Keep BLAS to one thread while learners are fitted.

Their products are small, so BLAS's threads cost more than they save, and many times more when
ours call it at once. With one thread, the number of cores cannot change a sum's order either.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's, so the first fit sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._n_fits, self._limit = threading.Lock(), 0, ExitStack()

    @cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._n_fits:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._n_fits += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_fits -= 1
                if not self._n_fits:
                    self._limit.close()


one_blas_thread = _SharedLimit().held
