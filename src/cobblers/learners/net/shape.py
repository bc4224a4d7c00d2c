"""What a net is made of, and where each parameter lies for the kernels."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from cobblers.base.caches import FieldsOnly
from cobblers.kernels.jit.targets import has_wide_vectors
from cobblers.kernels.layout import Longs, Records, aligned
from cobblers.kernels.net.layout import ACTIVATIONS, LAYER, Batch, NetArrays
from cobblers.kernels.net.vectors import SHORT, Floats32


def padded(size: int) -> int:
    return math.ceil(size / SHORT) * SHORT


def zeros32(size: int) -> Floats32:
    return aligned(math.ceil(size / 2)).view(np.float32)[:size]


@dataclass(frozen=True, eq=False)
class NetShape(FieldsOnly):
    """Each input of the net is a scaled and shifted value, and the first ones pass through a sine.

    The value is one of the encoder's numbers, or for the last inputs one that is learned for
    each level of a category.
    """

    sources: Longs  # [input]: its column among the encoder's inputs
    n_periodic: int
    n_levels: Longs  # [embedded input], counting the missing level
    sizes: Longs  # of the hidden layers, and of the output layer
    activation: str

    @cached_property
    def layers(self) -> Records:
        layers, offset, before = [], 0, 1
        start = padded(len(self.sources))
        for size in (len(self.sources), *self.sizes.tolist()):
            width = padded(size)
            layers.append((size, width, offset, offset + before * width, start))
            offset, start, before = offset + (before + 1) * width, start + width, width
        return np.array(layers, LAYER)

    @cached_property
    def embedding_starts(self) -> Longs:
        """With one more for the end."""
        last = self.layers[-1]
        return np.cumsum([last["biases"] + last["width"], *self.n_levels])

    @cached_property
    def n_padded(self) -> int:
        return padded(int(self.embedding_starts[-1]))

    @cached_property
    def unpadded(self) -> Longs:
        """The places of the real parameters, in the order of `parts`."""
        layers, embeddings = self.parts(np.arange(self.n_padded))
        return np.concatenate([part.ravel() for layer in layers for part in layer] + embeddings)

    def parts(self, parameters: Any) -> tuple[list[tuple[Any, Any]], list[Any]]:
        """Views of each layer's weights [unit before, unit] and biases, and of each embedding."""
        layers, before = [], 1
        for size, width, weights, biases, _ in self.layers.tolist():
            matrix = parameters[weights:biases].reshape(-1, width)[:before, :size]
            layers.append((matrix, parameters[biases : biases + size]))
            before = size
        starts = self.embedding_starts
        return layers, [parameters[a:b] for a, b in pairwise(starts)]

    def arrays(self, parameters: Floats32) -> NetArrays:
        return NetArrays(
            self.layers,
            parameters,
            self.sources.astype(np.int32),
            self.embedding_starts[:-1].astype(np.int32),
            self.n_periodic,
            ACTIVATIONS.index(self.activation),
        )

    def batch(self, n_rows: int) -> Batch:
        last = self.layers[-1]
        size = n_rows * int(last["start"] + last["width"])
        return Batch(np.zeros(n_rows, np.int32), zeros32(size), zeros32(size), has_wide_vectors())
