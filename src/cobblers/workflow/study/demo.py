"""A table that needs no download."""

from dataclasses import replace

import polars as pl
from sklearn.datasets import load_breast_cancer

from cobblers.workflow.problem.problem import Problem, pose_problem


def demo_problem() -> Problem:
    """The Wisconsin breast cancer data."""
    data = load_breast_cancer()
    frame = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    diagnosis = pl.Series("diagnosis", data.target_names[data.target])
    problem = pose_problem(frame.with_columns(diagnosis))
    return replace(problem, source="scikit-learn's Wisconsin breast cancer data")
