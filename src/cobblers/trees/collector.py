"""Gather batches of trees from several threads into one `Trees`, without a second copy."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.trees.packed import Trees

_BULKY = ("nodes", "levels", "values")


class TreeCollector:
    def __init__(self, n_trees: int) -> None:
        self._n_trees, self._lock = n_trees, threading.Lock()
        self._waiting: dict[int, Trees] = {}
        self._parts: list[Trees] = []  # without their bulky arrays
        self._arrays: dict[str, NDArray[Any]] = {}
        self._used = dict.fromkeys(_BULKY, 0)
        self.n_collected = 0

    def add(self, first: int, trees: Trees) -> None:
        """Take the trees from number `first` on."""
        with self._lock:
            self._waiting[first] = trees
            while self.n_collected in self._waiting:
                part = self._waiting.pop(self.n_collected)
                self.n_collected += len(part)
                for name in _BULKY:
                    self._append(name, getattr(part, name))
                self._parts.append(
                    replace(part, **{name: getattr(part, name)[:0].copy() for name in _BULKY})
                )

    def result(self) -> Trees:
        for name, array in self._arrays.items():
            array.resize((self._used[name], *array.shape[1:]), refcheck=False)
        return replace(Trees.join(self._parts, self._arrays["values"].shape[1]), **self._arrays)

    def _append(self, name: str, items: NDArray[Any]) -> None:
        start, end = self._used[name], self._used[name] + len(items)
        array = self._arrays.get(name)
        if array is None or end > len(array):
            # Room for the trees to come at the size of those so far. Untouched pages are free.
            room = int(end * self._n_trees / self.n_collected * 1.15) + 1
            roomier = np.empty((room, *items.shape[1:]), items.dtype)
            roomier[:start] = items[:0] if array is None else array[:start]
            array = self._arrays[name] = roomier
        array[start:end].view(np.uint8)[:] = items.view(np.uint8)
        self._used[name] = end
