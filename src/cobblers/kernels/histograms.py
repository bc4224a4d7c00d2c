"""Count a node's rows into bins, and read the bins back as candidate splits."""

from typing import Any

from cobblers.kernels.compiler import step, u
from cobblers.kernels.lanes import (
    WIDTH,
    Lanes,
    lane,
    load_pair,
    lowest_bit,
    ramp,
    store,
    take_flags,
    where,
    zero_pair,
)
from cobblers.kernels.layout import Bytes, Floats, Ints, Longs
from cobblers.kernels.workspace import BATCH, CODES, Candidates, Histograms, Summary, Sums


@step
def _add(cells: Floats, pair: int, amount: Lanes) -> None:
    store(cells, 2 * pair, load_pair(cells, 2 * pair) + amount)


@step
def kept_base(histograms: Histograms, kept: int) -> int:
    return histograms.kept_start + kept * histograms.kept_size


@step
def count_codes(
    codes: Bytes,
    batch: Longs,
    size: int,
    stride: int,
    rows: Ints,
    node: Summary,
    sums: Sums,
    cells: Floats,
    seen: Bytes,
) -> None:
    """Count up to four features at once: batch[0] names them, and batch[1] has their first cells.

    Additions to one bin wait for each other, so the passes are interleaved to hide that.
    """
    codes0, codes1 = codes[u(batch[0, 0])], codes[u(batch[0, 1])]
    codes2, codes3 = codes[u(batch[0, 2])], codes[u(batch[0, 3])]
    for p in range(node.n_planes):
        plane = sums.planes[p]
        at, shift = plane.at, p * stride
        base0, base1 = batch[1, 0] + shift, batch[1, 1] + shift
        base2, base3 = batch[1, 2] + shift, batch[1, 3] + shift
        for i in range(plane.first, plane.last):
            row, amount = u(rows[u(node.first + i)]), load_pair(sums.amounts, 2 * (at + i))
            code = int(codes0[row])
            _add(cells, base0 + code, amount)
            seen[u(code)] = 1
            if size > 1:
                code = int(codes1[row])
                _add(cells, base1 + code, amount)
                seen[u(CODES + code)] = 1
            if size > 2:
                code = int(codes2[row])
                _add(cells, base2 + code, amount)
                seen[u(2 * CODES + code)] = 1
            if size > 3:
                code = int(codes3[row])
                _add(cells, base3 + code, amount)
                seen[u(3 * CODES + code)] = 1


@step
def count_keys(keys: Ints, node: Summary, sums: Sums, histograms: Histograms) -> None:
    """Count codes made for this node alone, into the cells that follow the batch's."""
    for p in range(node.n_planes):
        plane = sums.planes[p]
        at, base = plane.at, BATCH * CODES + p * histograms.stride
        for i in range(plane.first, plane.last):
            key = keys[u(i)]
            _add(histograms.cells, base + key, load_pair(sums.amounts, 2 * (at + i)))
            histograms.seen[u(BATCH * CODES + key)] = 1


@step
def list_seen(seen: Bytes, base: int, n_codes: int, bins: Ints) -> int:
    """List the flagged codes, ascending, and clear their flags."""
    start, count = 0, 0
    while start < n_codes:
        flags = take_flags(seen, base + start)
        while flags:
            bins[u(count)] = start + lowest_bit(flags)
            count += 1
            flags &= flags - 1
        start += 64
    return count


@step
def list_filled(histograms: Histograms, base: int, n_codes: int, node: Summary, rules: Any) -> int:
    """List the bins of a kept histogram that hold any weight."""
    count = 0
    for code in range(n_codes):
        weights = load_pair(histograms.cells, 2 * (base + code))
        if rules.n_classes:
            for p in range(1, (node.n_channels + 1) >> 1):
                weights += load_pair(
                    histograms.cells, 2 * (base + p * histograms.kept_stride + code)
                )
        histograms.bins[u(count)] = code
        count += (lane(weights, 0) > 0) | ((lane(weights, 1) > 0) & (rules.n_classes > 0))
    return count


@step
def accumulate(
    cells: Floats,
    base: int,
    stride: int,
    bins: Ints,
    count: int,
    n_planes: int,
    clear: bool,
    candidates: Candidates,
) -> None:
    """Make one candidate for each listed bin: that bin and those before it go left."""
    for p in range(n_planes):
        first, second = candidates.left[2 * p], candidates.left[2 * p + 1]
        running = zero_pair()
        for k in range(count):
            at = 2 * (base + p * stride + bins[k])
            running += load_pair(cells, at)
            if clear:
                store(cells, at, zero_pair())
            first[k], second[k] = lane(running, 0), lane(running, 1)
    k = 0
    while k < count:
        store(candidates.cuts, k, where(ramp() + k < count, ramp() + k, -1.0))
        k += WIDTH


@step
def clear_bins(
    cells: Floats, base: int, stride: int, bins: Ints, count: int, n_planes: int
) -> None:
    for p in range(n_planes):
        for k in range(count):
            store(cells, 2 * (base + p * stride + bins[k]), zero_pair())
