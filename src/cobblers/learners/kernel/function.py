"""A fitted kernel machine."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.distances import CELLS_PER_BLOCK, as_queries, as_references

SMOOTHING = 1e-4  # added to a squared distance, so that its root does not magnify rounding errors
LEAST_EXPONENT = -25.0  # far smaller values would lead to denormal numbers, which are slow
SOFTNESS = 0.05  # of the logarithm in `class_features`


def kernel_parts(squares: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The Gaussian and Laplace kernels, and the distances, which overwrite their squares."""
    np.clip(squares, 0, LEAST_EXPONENT**2, out=squares)
    gaussian = np.maximum(squares * -0.5, LEAST_EXPONENT)
    squares += SMOOTHING
    distances = np.sqrt(squares, out=squares)
    laplace = np.negative(distances)
    return np.exp(gaussian, out=gaussian), np.exp(laplace, out=laplace), distances


def kernel_values(squares: NDArray[Any], roughness: float) -> NDArray[Any]:
    """A mixture of the two, with this share of the Laplace kernel."""
    gaussian, laplace, _ = kernel_parts(squares)
    gaussian *= 1 - roughness
    laplace *= roughness
    gaussian += laplace
    return gaussian


def class_features(shares: Floats) -> Floats:
    """[row, class, 2]: a regression's estimate of a class's share, and a soft logarithm of it.

    Log probabilities follow the first where classes are well apart, and the second where they mix.
    """
    return np.stack([shares, np.arcsinh(shares / SOFTNESS)], axis=2)


@dataclass(frozen=True, eq=False)
class KernelFunction:
    """A row is answered by the points of the cell whose anchor is nearest to it."""

    metric: Floats  # [input, coordinate], or [input] if it only scales them
    roughness: float
    anchors: Floats  # [cell, coordinate]
    starts: Longs  # of each cell's points, and then their end
    points: NDArray[np.float32]  # [point, coordinate]
    coefficients: Floats  # [point, score]
    baseline: Floats  # [score]
    calibration: Floats  # the weights of `class_features`; empty for regression

    def scores(self, inputs: Floats) -> Floats:
        queries = as_queries(to_coordinates(inputs, self.metric))
        cells = (queries @ as_references(self.anchors)).argmin(axis=1)
        values = np.tile(self.baseline, (len(inputs), 1))
        for cell, (start, stop) in enumerate(pairwise(self.starts)):
            if len(rows := np.flatnonzero(cells == cell)):
                references = as_references(self.points[start:stop].astype(np.float64))
                for part in slices(len(rows), max(CELLS_PER_BLOCK // (stop - start), 32)):
                    similarities = kernel_values(queries[rows[part]] @ references, self.roughness)
                    values[rows[part]] += similarities @ self.coefficients[start:stop]
        return class_features(values) @ self.calibration if len(self.calibration) else values


def to_coordinates(inputs: Floats, metric: Floats) -> Floats:
    return inputs * metric if metric.ndim == 1 else inputs @ metric
