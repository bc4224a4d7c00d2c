"""Fit a kernel machine: learn the kernel on batches, then solve each cell exactly."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve

from cobblers.base.threads import slices
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.base import Trainer
from cobblers.learners.distances import CELLS_PER_BLOCK, as_queries, as_references
from cobblers.learners.kernel.calibration import calibrate
from cobblers.learners.kernel.cells import overlapping_cells
from cobblers.learners.kernel.cholesky import factorise, invert_factor
from cobblers.learners.kernel.function import KernelFunction, kernel_values, to_coordinates
from cobblers.learners.kernel.likelihood import float_type
from cobblers.learners.kernel.search import Hyperparameters, KernelSearch

_MOST_ROWS = 60_000
_MOST_ROWS_IN_ONE_CELL = 4400
_FEWEST_STEPS = 30
_ROWS_PER_SEARCH = 1500  # a smaller table would be overfitted by more than the default steps
_FEW_FLAGS, _NOISE_FOR_FEW_FLAGS = 50, 1.5
_ENOUGH_TO_CALIBRATE = 1000
_LEAST_WEIGHT = 1e-12
_NEVER = -1e3  # the estimated share of a class that had no weight


class KernelTrainer(Trainer):
    def __init__(self, inputs: Floats, task: Task, effort: float) -> None:
        self._inputs, self._task, self._effort = inputs, task, effort

    def fit(
        self, y: NDArray[Any], weights: Floats, seeds: Sequence[int], report: Callable[[int], None]
    ) -> list[KernelFunction]:
        pairs = zip(weights, seeds, strict=True)
        return [self._fit(y, row, np.random.default_rng(seed), report) for row, seed in pairs]

    def _fit(
        self,
        y: NDArray[Any],
        weights: Floats,
        rng: np.random.Generator,
        report: Callable[[int], None],
    ) -> KernelFunction:
        rows = np.sort(rng.permutation(np.flatnonzero(weights))[: int(_MOST_ROWS * self._effort)])
        inputs, y, is_class = self._inputs[rows], y[rows], bool(self._task.classes)
        weights = np.maximum(weights[rows] / weights[rows].mean(), _LEAST_WEIGHT)
        # A class without weight has no target, so that it changes nothing for the others.
        present = np.unique(y) if is_class else np.zeros(1, np.intp)
        targets = 1.0 * (y[:, None] == present) if is_class else y[:, None]
        baseline = weights @ targets / weights.sum()
        unit = np.abs(targets - baseline).max() or 1.0
        targets = (targets - baseline) / unit

        kernel, n_steps = self._learn_kernel(inputs, targets, weights, rng, report)
        points = to_coordinates(inputs, kernel.metric).astype(np.float32)
        size = self._cell_size(len(rows), kernel)
        anchors, cells, homes = overlapping_cells(points.astype(np.float64), size, rng)
        coefficients, left_out = [], np.full(targets.shape, np.nan)
        n_left_out = max(size // 2, min(size, _ENOUGH_TO_CALIBRATE)) if is_class else 0
        for place, cell in enumerate(cells):
            # The last rows are left out, so they are a random sample of those that it answers.
            cell[:] = cell[np.argsort(rng.random(size) + (homes[cell] == place))]
            solved, errors = solve(points[cell], targets[cell], weights[cell], kernel, n_left_out)
            coefficients.append(solved * unit)
            last = cell[size - n_left_out :]
            is_home = homes[last] == place
            left_out[last[is_home]] = (targets[last] - errors)[is_home] * unit + baseline
            report(n_steps + place + 1)
        calibration = np.empty(0)
        if is_class:
            known = ~np.isnan(left_out[:, 0])
            calibration = calibrate(left_out[known], present.searchsorted(y[known]), weights[known])

        placed = np.eye(self._task.widths[0])[present]
        return KernelFunction(
            kernel.metric,
            kernel.roughness,
            anchors,
            np.cumsum([0, *map(len, cells)], dtype=np.int64),
            points[np.concatenate(cells)],
            np.vstack(coefficients) @ placed,
            np.where(placed.any(axis=0), baseline @ placed, _NEVER),
            calibration,
        )

    def _learn_kernel(
        self,
        inputs: Floats,
        targets: Floats,
        weights: Floats,
        rng: np.random.Generator,
        report: Callable[[int], None],
    ) -> tuple[Hyperparameters, int]:
        """Also return the number of steps. Their cost keeps in step with that of the cells."""
        n_rows = len(inputs)
        more_steps = min(self._effort**0.4, max(n_rows / _ROWS_PER_SEARCH, 1))
        n_steps = round(_FEWEST_STEPS * np.clip(n_rows / 500, 1, 30) ** 0.25 * more_steps)
        batch_size = int(np.clip(14 * n_rows**0.42, 100, 500) * self._effort**0.3)
        least_noise = _least_noise(targets) if self._task.classes else 0.0
        search = KernelSearch(inputs, targets, weights, batch_size, least_noise)
        for step in range(n_steps):
            # With more effort the steps are shorter, since going further would fit noise.
            search.step(min(1, 2 - 2 * step / n_steps) / max(more_steps, 1), rng)
            report(step + 1)
        return search.kernel_for_classes if self._task.classes else search.kernel(), n_steps

    def _cell_size(self, n_rows: int, kernel: Hyperparameters) -> int:
        """One cell costs the cube of its rows, and many cost the table's rows times the square."""
        effort = self._effort * (1 if float_type(kernel.noise) is np.float32 else 0.5)
        if n_rows <= (most := _MOST_ROWS_IN_ONE_CELL * effort ** (1 / 3)):
            return n_rows
        return int(most * min((most / n_rows) ** 0.5, 1) * 0.7)


def _least_noise(flags: Floats) -> float:
    """The likelihood takes centred flags for normal, so it would pass through a few of them.

    The kernel would then be fitted to the rows of a rare class, and say little of new ones.
    """
    n_outside_largest = len(flags) - (flags > 0).sum(axis=0).max()
    return float(min((_FEW_FLAGS / max(n_outside_largest, 1)) ** 2, _NOISE_FOR_FEW_FLAGS))


def solve(
    points: NDArray[np.float32],
    targets: Floats,
    weights: Floats,
    kernel: Hyperparameters,
    n_left_out: int,
) -> tuple[Floats, Floats]:
    """The coefficients, [point, score], and the leave-one-out residuals of the last points."""
    noise = kernel.noise
    dtype = float_type(noise)
    centred = (points - points.mean(axis=0, dtype=np.float64)).astype(dtype)
    while not factorise(factor := _lower_kernel_matrix(centred, kernel.roughness, noise / weights)):
        noise *= 10
    solved = cho_solve((factor.T, False), targets.astype(dtype), check_finite=False)
    solved = np.ascontiguousarray(solved, np.float64)
    # The end of the inverse's diagonal needs only the factor's corner, which is quick to invert.
    last = slice(len(points) - n_left_out, None)
    if len(corner := np.ascontiguousarray(factor[last, last])):
        invert_factor(corner)
    return solved, solved[last] / np.einsum("ij,ij->j", corner, corner)[:, None]


def _lower_kernel_matrix(points: NDArray[Any], roughness: float, noise: Floats) -> NDArray[Any]:
    queries, references = as_queries(points), as_references(points)
    matrix = np.zeros((len(points), len(points)), points.dtype)
    for part in slices(len(points), max(CELLS_PER_BLOCK // len(points), 64)):
        squares = queries[part] @ references[:, : part.stop]
        np.fill_diagonal(squares[:, part], 0)
        matrix[part, : part.stop] = kernel_values(squares, roughness)
        matrix[part, part] = np.tril(matrix[part, part])
    matrix[np.diag_indices_from(matrix)] += noise
    return matrix
