import numpy as np
import pytest

from cobblers.boosting.losses.log_loss import LogLoss
from cobblers.kernels.boost.newton import Gradients
from reference.boosting import newton_steps


@pytest.mark.parametrize("n_classes", [2, 3, 11])
@pytest.mark.parametrize("spread", [1e-3, 1, 3])
def test_steps_equal_the_formulas(n_classes, spread):
    random, n_rows = np.random.default_rng(n_classes), 64
    scores = random.normal(0, spread, (n_rows, n_classes))
    y, sample_weight = random.integers(n_classes, size=n_rows), random.lognormal(size=n_rows)
    kept = slice(1, None) if n_classes == 2 else slice(None)
    own = (scores - scores[:, :1] * (n_classes == 2))[:, kept].T.copy()
    slope = Gradients(y * 1.0, sample_weight, own, np.empty_like(own), np.empty_like(own))
    steps, weights, loss = newton_steps(scores, y, sample_weight)
    assert LogLoss().set_newton_steps(slope, 0, len(slope.y)) == pytest.approx(loss, rel=1e-13)
    np.testing.assert_allclose(slope.steps.T, steps[:, kept], rtol=1e-9)
    np.testing.assert_allclose(slope.weights.T, weights[:, kept], rtol=1e-9)


def test_extreme_scores_stay_finite():
    scores = np.array([[-1e300, -800, -40, 0, 1e-300, 40, 800, 1e300]])
    slope = Gradients(np.ones(8), np.ones(8), scores, *np.empty((2, 1, 8)))
    assert LogLoss().set_newton_steps(slope, 0, len(slope.y)) == pytest.approx(1e300)
    assert slope.steps[0].round(9).tolist() == [4, 4, 4, 2, 2, 1, 1, 1]
    assert (slope.weights > 0).all()
