"""A fitted linear model."""

from dataclasses import dataclass

from cobblers.kernels.layout import Floats


@dataclass(frozen=True, eq=False)
class LinearFunction:
    slopes: Floats  # [score, input]
    intercepts: Floats  # [score]
    alpha: float  # the penalty that it was fitted with

    def scores(self, inputs: Floats) -> Floats:
        return inputs @ self.slopes.T + self.intercepts
