"""Cut a table that is too large for one kernel matrix into overlapping cells."""

import numpy as np

from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.distances import as_queries, as_references

_OVERLAP = 1.6  # the mean number of cells that hold a row
_ROWS_PER_ANCHOR = 200  # for k-means
_K_MEANS_STEPS = 6


def overlapping_cells(
    points: Floats, size: int, rng: np.random.Generator
) -> tuple[Floats, list[Longs], Longs]:
    """The anchors, the `size` rows in each one's cell, and each row's nearest anchor."""
    if len(points) <= size:
        return np.zeros((1, points.shape[1])), [np.arange(len(points))], np.zeros(len(points), int)
    anchors = _k_means(points, int(np.ceil(_OVERLAP * len(points) / size)), rng)
    distances = np.sqrt(np.abs(as_queries(anchors) @ as_references(points)))
    # A cell takes the rows that are nearest to its anchor, and then those closest to its border.
    margins = distances - distances.min(axis=0) + rng.uniform(0, 1e-9, len(points))
    cells = [np.sort(np.argpartition(margin, size)[:size]) for margin in margins]
    return anchors, cells, distances.argmin(axis=0)


def _k_means(points: Floats, n_anchors: int, rng: np.random.Generator) -> Floats:
    sample = points[rng.permutation(len(points))[: n_anchors * _ROWS_PER_ANCHOR]]
    anchors, queries = sample[:n_anchors].copy(), as_queries(sample)
    for _ in range(_K_MEANS_STEPS):
        nearest = (queries @ as_references(anchors)).argmin(axis=1)
        for anchor in np.unique(nearest):
            anchors[anchor] = sample[nearest == anchor].mean(axis=0)
    # Of anchors that coincide, only the first would ever be asked.
    return np.unique(anchors, axis=0)
