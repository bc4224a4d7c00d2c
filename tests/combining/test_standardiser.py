import numpy as np
import pandas as pd

from cobblers.combining.standardiser import Standardiser


def test_only_the_commonest_levels_get_a_column():
    names = [f"row {row}" for row in range(1000)] + ["usual"] * 30 + ["very usual"] * 50
    frame = pd.DataFrame({"name": names, "x": np.arange(len(names))})
    table = Standardiser().fit(frame).transform(frame)
    assert table.shape == (1080, 1 + 64)
    assert sorted(table[:, 1:].sum(axis=0)) == [1] * 62 + [30, 50]
