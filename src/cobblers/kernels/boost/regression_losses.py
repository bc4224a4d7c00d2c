"""Newton steps for numeric targets.

Each kernel sets the steps of the rows from `start` to `stop`, which are whole vectors, and returns
their weighted sum of the loss. Where the Hessian is constant, the weights stay as they are.
"""

from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.jit import kernel, step
from cobblers.kernels.simd import WIDTH, Lanes, larger, load, smaller, splat, store, total, where
from cobblers.kernels.vector_math import exp

# Above the log of the largest target, 1e150, and low enough for a product with one to be finite.
LARGEST_LOG = 350.0
# A row's Hessian is raised until its step is this short. Beyond it, the Hessian is as good as 0.
LONGEST_FINITE_STEP = 1e12


@kernel
def squared_error_steps(gradients: Gradients, start: int, stop: int) -> float:
    """The steps are the residuals. The sum is of their squares, without the usual half."""
    loss = splat(0.0)
    for row in range(start, stop, WIDTH):
        residuals = load(gradients.y, row) - load(gradients.scores, row)
        store(gradients.steps, row, residuals)
        loss += load(gradients.sample_weight, row) * residuals * residuals
    return float(total(loss))


@kernel
def pinball_steps(gradients: Gradients, start: int, stop: int, above: float, below: float) -> float:
    """`above` and `below` are the loss's slopes in the residual, on the two sides of 0."""
    loss = splat(0.0)
    for row in range(start, stop, WIDTH):
        residuals = load(gradients.y, row) - load(gradients.scores, row)
        slopes = where(residuals >= 0.0, above, below)
        store(gradients.steps, row, slopes)
        loss += load(gradients.sample_weight, row) * residuals * slopes
    return float(total(loss))


@kernel
def huber_steps(gradients: Gradients, start: int, stop: int, delta: float) -> float:
    loss = splat(0.0)
    for row in range(start, stop, WIDTH):
        residuals = load(gradients.y, row) - load(gradients.scores, row)
        clipped = smaller(larger(residuals, -delta), delta)
        store(gradients.steps, row, clipped)
        loss += load(gradients.sample_weight, row) * clipped * (residuals - 0.5 * clipped)
    return float(total(loss))


@step
def bounded_exp(x: Lanes) -> Lanes:
    return exp(smaller(larger(x, -LARGEST_LOG), LARGEST_LOG))


@step
def _newton_step(descent: Lanes, hessian: Lanes) -> tuple[Lanes, Lanes]:
    """The step and its Hessian, whose product is still `descent`."""
    hessian = larger(hessian, larger(descent, 0.0 - descent) * (1 / LONGEST_FINITE_STEP))
    return descent / hessian, hessian


@kernel
def poisson_steps(gradients: Gradients, start: int, stop: int) -> float:
    loss = splat(0.0)
    for row in range(start, stop, WIDTH):
        y, scores = load(gradients.y, row), load(gradients.scores, row)
        sample_weight, means = load(gradients.sample_weight, row), bounded_exp(scores)
        steps, hessian = _newton_step(y - means, means)
        store(gradients.steps, row, steps)
        store(gradients.weights, row, sample_weight * hessian)
        loss += sample_weight * (means - y * scores)
    return float(total(loss))


@kernel
def gamma_steps(gradients: Gradients, start: int, stop: int) -> float:
    loss = splat(0.0)
    for row in range(start, stop, WIDTH):
        scores, sample_weight = load(gradients.scores, row), load(gradients.sample_weight, row)
        ratios = load(gradients.y, row) * bounded_exp(0.0 - scores)
        steps, hessian = _newton_step(ratios - 1.0, ratios)
        store(gradients.steps, row, steps)
        store(gradients.weights, row, sample_weight * hessian)
        loss += sample_weight * (scores + ratios)
    return float(total(loss))


@kernel
def tweedie_steps(gradients: Gradients, start: int, stop: int, power: float) -> float:
    """For a power strictly between 1 and 2."""
    loss, rise, fall = splat(0.0), 2.0 - power, power - 1.0
    for row in range(start, stop, WIDTH):
        scores, sample_weight = load(gradients.scores, row), load(gradients.sample_weight, row)
        rising = bounded_exp(scores * rise)
        falling = load(gradients.y, row) * bounded_exp(scores * -fall)
        # At least its expected value, or a leaf of zeros would step by 1 / rise in every round.
        hessian = larger(rising * rise + falling * fall, rising)
        steps, hessian = _newton_step(falling - rising, hessian)
        store(gradients.steps, row, steps)
        store(gradients.weights, row, sample_weight * hessian)
        loss += sample_weight * (rising * (1.0 / rise) + falling * (1.0 / fall))
    return float(total(loss))
