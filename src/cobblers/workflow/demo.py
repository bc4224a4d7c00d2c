"""A table that needs no download."""

import polars as pl
from sklearn.datasets import load_breast_cancer

from cobblers.workflow.table import Table


def demo_table() -> Table:
    """The Wisconsin breast cancer data, with the diagnosis last."""
    data = load_breast_cancer()
    frame = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    diagnosis = pl.Series("diagnosis", data.target_names[data.target])
    return Table(frame.with_columns(diagnosis), "scikit-learn's Wisconsin breast cancer data")
