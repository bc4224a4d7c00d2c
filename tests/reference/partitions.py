"""Tables in memory, cut into Dask partitions."""

from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

UNEVEN = (0.02, 0.3, 0.3, 0.85)  # the third partition is empty


def cut(table, at=UNEVEN):
    ends = [0, *(int(share * len(table)) for share in at), len(table)]
    if isinstance(table, np.ndarray):
        return da.from_array(table, (tuple(np.diff(ends)), *table.shape[1:]))
    return from_parts([table.iloc[start:stop] for start, stop in pairwise(ends)])


def from_parts(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = [dask.delayed(part) for part in parts]
        return dd.from_delayed(lazy, meta=parts[0].iloc[:0], verify_meta=False)


def few_valued(n_rows, n_classes, seed=0):
    """Every feature has a bin per value, so histograms lose nothing. Sorted by the target."""
    random = np.random.default_rng(seed)
    level = random.integers(12, size=n_rows)
    X = pd.DataFrame(
        {
            "count": random.integers(200, size=n_rows),
            "size": random.normal(size=n_rows).round(1),
            "kind": np.array(list("abcdefghijkl"))[level],
            "flag": random.choice(["no", "yes"], n_rows),
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(90, size=n_rows), "D"),
        }
    )
    signal = X["count"] / 90 + X["size"] * (X["flag"] == "yes") + np.sin(level * 2.0)
    signal += X["day"].dt.month / 2 + random.normal(size=n_rows) / 2
    X.loc[(random.random(n_rows) < 0.2) & (signal > 2), "size"] = np.nan
    X.loc[random.random(n_rows) < 0.05, "kind"] = None
    y = pd.qcut(signal, n_classes, labels=False) if n_classes else signal
    order = np.argsort(y.to_numpy(), kind="stable")
    return X.iloc[order].reset_index(drop=True), y.iloc[order].reset_index(drop=True)
