import sys
from typing import NamedTuple

import numpy as np
import pytest

from cobblers.kernels import simd
from cobblers.kernels.jit import kernel, step, u, vectorised_step
from cobblers.kernels.layout import NODE, Floats, Records

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.mark.parametrize("link", [step, vectorised_step])
@pytest.mark.parametrize("as_vector", [False, True])
def test_the_global_bounds_check_reaches_a_step_within_a_step(link, as_vector, monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")

    @link
    def inner(numbers, at):
        return simd.largest(simd.load(numbers, at)) if as_vector else numbers[u(at + 7)]

    @step
    def outer(numbers, at):
        return inner(numbers, at) + 1

    def entry(numbers: Floats, at: int):
        return outer(numbers, at) + 1

    entry.__name__ += f"_{link.__name__}_{as_vector}"
    entry = kernel(entry)

    numbers = np.ones(20)[:9]
    assert entry(numbers, 1) == 3
    with pytest.raises(IndexError):
        entry(numbers, 2)


class Parts(NamedTuple):
    table: Floats
    nodes: Records
    shift: float


@kernel
def read_parts(parts: Parts, extra: Floats | None, row: int, negate: bool):
    value = parts.table[row, 1] + parts.nodes[row].threshold + parts.shift
    if extra is not None:
        value += extra[0]
    return -value if negate else value, len(parts.table), negate


TABLE = np.arange(24.0).reshape(4, 6)
READ_ONLY = TABLE.copy()
READ_ONLY.flags.writeable = False
LAYOUTS = [TABLE, np.asfortranarray(TABLE), TABLE[::-1, ::2], TABLE.astype("f4"), READ_ONLY]


def test_each_type_of_argument_gets_its_own_code():
    nodes = np.zeros(4, NODE)
    nodes["threshold"] = 100
    for table in [*LAYOUTS, TABLE.astype("i8"), TABLE.view(np.matrix), *LAYOUTS]:
        parts, value = Parts(table, nodes, 1), table[2, 1] + 101
        assert read_parts(parts, None, np.int32(2), np.False_) == (value, 4, False)
    assert read_parts(parts, np.array([0.5]), 2, True) == (-value - 0.5, 4, True)


@pytest.mark.parametrize(
    ("table", "row"), [(TABLE.astype(">f8"), 2), (TABLE.tolist(), 2), (TABLE, 2.5), (TABLE, 2**70)]
)
def test_what_the_code_would_misread_is_refused(table, row):
    read_parts(Parts(TABLE, np.zeros(4, NODE), 1), None, 2, False)
    with pytest.raises(TypeError):
        read_parts(Parts(table, np.zeros(4, NODE), 1), None, row, False)


def test_a_call_leaks_no_references():
    parts = Parts(TABLE, np.zeros(4, NODE), 1)
    read_parts(parts, None, 2, False)
    before = sys.getrefcount(TABLE), sys.getrefcount(parts), sys.getallocatedblocks()
    for _ in range(5000):
        read_parts(parts, None, 2, False)
    assert (sys.getrefcount(TABLE), sys.getrefcount(parts)) == before[:2]
    assert sys.getallocatedblocks() < before[2] + 1000
