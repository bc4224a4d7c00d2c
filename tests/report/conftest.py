"""Small studies, shared because each takes a moment to fit."""

import numpy as np
import polars as pl
import pytest

from cobblers.workflow.study.fitting import fit_table

N_ROWS = 240


@pytest.fixture(scope="session")
def two_classes():
    """The label is whether `signal` is positive, except in the first row."""
    random = np.random.default_rng(0)
    signal = np.append(3, random.normal(size=N_ROWS - 1))
    frame = pl.DataFrame(
        {
            "noise": random.normal(size=N_ROWS),
            "signal": signal,
            "label": np.append("no", np.where(signal[1:] > 0, "yes", "no")),
        }
    )
    # One tree is enough here, so an ensemble stays on the leaderboard only if it is named.
    return fit_table(frame, test=frame[:60], settings={"forest.max_depth": 8}, n_jobs=1)


@pytest.fixture(scope="session")
def rare_class():
    a, b, noise = np.random.default_rng(4).normal(size=(3, 600))
    label = np.where(a + noise > 2, "bad", "good")
    return fit_table(pl.DataFrame({"a": a, "b": b, "label": label}), n_jobs=1)


@pytest.fixture(scope="session")
def regression():
    """The label is 10 where `step` is positive, and 4 more in the north."""
    random = np.random.default_rng(1)
    step, place = random.normal(size=N_ROWS), random.choice(["north", "south"], N_ROWS)
    label = 10 * (step > 0) + 4 * (place == "north") + random.normal(size=N_ROWS) / 10
    frame = pl.DataFrame({"step": step, "place": place, "label": label})
    return fit_table(frame, method="forest", metric="rmse", n_jobs=1)


@pytest.fixture(scope="session")
def awkward_names():
    random = np.random.default_rng(2)
    classes = np.array(["<script>document.title='ran'</script>", "猫", "W" * 300, "_a $x^2$"])
    codes = random.integers(len(classes), size=N_ROWS)
    names = ["年龄", '"><img src=x.png>', "_$\\frac{a$", "\u202egnp.exe", "{{ 7 * 7 }}", "M" * 300]
    columns = {name: codes + random.normal(size=N_ROWS) for name in names}
    columns["</style></title>"] = np.where(random.random(N_ROWS) < 0.5, classes[codes], "</svg>")
    columns["<b>constant</b>"] = np.ones(N_ROWS)
    return fit_table(pl.DataFrame(columns | {"<i>类别</i>": classes[codes]}), n_jobs=1)


@pytest.fixture(scope="session")
def many_classes():
    codes = np.arange(400) % 100
    x = codes + np.random.default_rng(3).normal(size=len(codes)) / 2
    frame = pl.DataFrame({"x": x, "label": [f"class {code:02}" for code in codes]})
    return fit_table(frame, method="tree", n_jobs=1)
