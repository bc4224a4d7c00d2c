"""What a worker does with its own rows: code them, send them down a tree, and count them."""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import GRID, Bytes, Floats, Floats2D, Floats4D, Ints, Longs, Longs2D
from cobblers.kernels.scalars import flatten
from cobblers.kernels.simd import Lanes, load_pair, pair, store

CHUNK = 4096  # rows whose terms stay in cache while every feature is counted

# Two bytes are needed only where a category has more levels than one can name.
Codes: TypeAlias = Annotated[NDArray[Any], Array(np.uint8), Array(np.uint16)]
Codes2D: TypeAlias = Annotated[NDArray[Any], Array(np.uint8, 2), Array(np.uint16, 2)]


class Routes(NamedTuple):
    """A tree over codes. A row at a split goes on to `child + sides[first_side + its code]`."""

    child: Ints  # by node; at a leaf, ~(its number among the leaves)
    feature: Ints
    first_side: Ints
    sides: Bytes


class Targets(NamedTuple):
    """What a member is fitted to: labels or values, and the other is empty."""

    weights: Floats  # 0 leaves a row out
    labels: Ints
    values: Floats


class Chunk(NamedTuple):
    rows: Ints
    places: Longs2D  # [2, row]: the first cells of the two planes that it adds to
    terms: Floats2D  # [2, 2 * row]: the pairs that it adds

    @classmethod
    def empty(cls) -> "Chunk":
        places = np.empty((2, CHUNK), np.int64)
        return cls(np.empty(CHUNK, np.int32), places, np.empty((2, 2 * CHUNK)))


@kernel
def code_by_edges(column: Floats, edges: Floats, missing: int, codes: Codes) -> None:
    """Count the edges below each value. There are 255, padded with infinity."""
    for row in range(len(column)):
        value, code = column[row], 0
        for level in range(8):
            half = 128 >> level
            code += half * (edges[u(code + half - 1)] < value)
        codes[row] = code if value == value else missing


@kernel
def descend(codes: Codes2D, routes: Routes, nodes: Ints) -> None:
    """Move each row on from its node to a leaf."""
    child, feature, first_side, sides = routes
    for row in range(len(nodes)):
        node = u(nodes[row])
        while child[node] >= 0:
            node = u(child[node] + sides[u(first_side[node] + codes[u(feature[node]), row])])
        nodes[row] = node


@step
def _to_grid(term: float) -> float:
    """Round a size below 1/2 to a multiple of GRID. Sums of those are exact, in any order."""
    return (term + 1.5) - 1.5


@step
def _add_to_four(cells: Any, codes: Any, row: int, place: int, term: Lanes) -> None:
    for k in range(4):
        at = 2 * (place + codes[k][u(row)])
        store(cells[k], at, load_pair(cells[k], at) + term)


@step
def _count_chunk(
    codes: Codes2D, first_bins: Longs, chunk: Chunk, size: int, sizes: bool, cells: Floats
) -> None:
    """Four features to a pass, so that additions to one bin need not wait for each other."""
    last, rows, places, terms = len(codes) - 1, chunk.rows, chunk.places[0], chunk.terms[0]
    for j in range(0, len(codes), 4):
        columns = (
            codes[j],
            codes[min(j + 1, last)],
            codes[min(j + 2, last)],
            codes[min(j + 3, last)],
        )
        bins = (
            cells[u(2 * first_bins[j]) :],
            cells[u(2 * first_bins[min(j + 1, last + 1)]) :],
            cells[u(2 * first_bins[min(j + 2, last + 1)]) :],
            cells[u(2 * first_bins[min(j + 3, last + 1)]) :],
        )
        for i in range(size):
            _add_to_four(bins, columns, rows[i], places[i], load_pair(terms, 2 * i))
        for i in range(size if sizes else 0):
            _add_to_four(
                bins, columns, rows[i], chunk.places[1, i], load_pair(chunk.terms[1], 2 * i)
            )


@kernel
def count_nodes(
    codes: Codes2D,
    first_bins: Longs,
    targets: Targets,
    weight_unit: float,
    value_unit: float,
    nodes: Ints,
    slots: Ints,
    sizes: bool,
    chunk: Chunk,
    cells: Floats4D,
) -> None:
    """Add the rows of each node that has a slot to cells[slot, plane, bin, 2].

    Planes are the local grower's. With `sizes`, the last has the rows and their squared values.
    After the features' bins, there must be room for the last feature's once more.
    """
    n_planes, stride = cells.shape[1], cells.shape[2]
    for start in range(0, len(nodes), CHUNK):
        size = 0
        for row in range(start, min(start + CHUNK, len(nodes))):
            slot, weight = slots[u(nodes[row])], targets.weights[row]
            chunk.rows[u(size)] = row
            is_counted, plane, square = (slot >= 0) & (weight > 0), 0, 0.0
            unrounded = weight * weight_unit
            weight = max(_to_grid(unrounded), GRID)
            if len(targets.labels):
                plane, second = targets.labels[row] >> 1, weight * (targets.labels[row] & 1)
                term = pair(weight - second, second)
            else:
                value = targets.values[row] * value_unit
                # A Hessian near 0 has a huge step, which would magnify its rounding.
                term, square = pair(weight, _to_grid(unrounded * value)), unrounded * value * value
            chunk.places[0, u(size)] = (slot * n_planes + plane) * stride
            chunk.places[1, u(size)] = (slot * n_planes + n_planes - 1) * stride
            store(chunk.terms[0], 2 * size, term)
            store(chunk.terms[1], 2 * size, pair(1.0, _to_grid(square)))
            size += is_counted
        _count_chunk(codes, first_bins, chunk, size, sizes, flatten(cells))
