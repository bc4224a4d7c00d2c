"""Products of small matrices.

BLAS is no quicker at these sizes, and its sums depend on the processor and the number of threads.
Here each cell is summed in order, whatever the shape of the tile that holds it.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from cobblers.kernels.jit import shared_step, step, u
from cobblers.kernels.net.vectors import (
    LONG,
    SHORT,
    Floats32,
    fill_long,
    fill_short,
    fma,
    load_long,
    load_short,
    transpose_block,
)
from cobblers.kernels.simd import store

TILE_ROWS = 4

# A flat array, the offset of the first cell, and the distance between rows.
Strided: TypeAlias = tuple[Floats32, int, int]


def _panel_step(load: Any, fill: Any) -> Callable[..., None]:
    @step
    def panel(
        left: Strided, along: int, right: Strided, out: Strided, shape: tuple[int, int], column: int
    ) -> None:
        """One vector's width of the product, four rows at a time."""
        (a, a_start, down), (b, b_start, b_stride), (c, c_start, c_stride) = left, right, out
        for tile in range((shape[0] + TILE_ROWS - 1) // TILE_ROWS):
            first = second = third = fourth = fill(0.0)
            at, b_at = a_start + TILE_ROWS * tile * down, b_start + column
            for _ in range(shape[1]):
                vector = load(b, b_at)
                first = fma(vector, a[u(at)], first)
                second = fma(vector, a[u(at + down)], second)
                third = fma(vector, a[u(at + 2 * down)], third)
                fourth = fma(vector, a[u(at + 3 * down)], fourth)
                at, b_at = at + along, b_at + b_stride
            at = c_start + TILE_ROWS * tile * c_stride + column
            store(c, at, first)
            store(c, at + c_stride, second)
            store(c, at + 2 * c_stride, third)
            store(c, at + 3 * c_stride, fourth)

    return panel


_short_panel, _long_panel = _panel_step(load_short, fill_short), _panel_step(load_long, fill_long)


@shared_step
def multiply(
    left: Strided, along: int, right: Strided, out: Strided, shape: tuple[int, int], is_wide: bool
) -> None:
    """out = left @ right, where `left` has this shape and its cells are `along` apart in a row.

    Rows are padded to whole tiles, and the rows of `out` are whole vectors with no gaps. A tile of
    long vectors fits in the registers only if the processor `is_wide`.
    """
    column = 0
    while is_wide and column + LONG <= out[2]:
        _long_panel(left, along, right, out, shape, column)
        column += LONG
    while column < out[2]:
        _short_panel(left, along, right, out, shape, column)
        column += SHORT


@step
def transpose(source: Strided, out: Floats32, n_rows: int) -> None:
    """Both sides are whole vectors long."""
    cells, start, n_columns = source
    for row in range(0, n_rows, SHORT):
        for column in range(0, n_columns, SHORT):
            target = (n_columns, out, column * n_rows + row, n_rows)
            transpose_block(cells, start + row * n_columns + column, target)
