"""A scikit-learn pipeline that encodes text answers from a file as it does from its frame."""

import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import cobblers
from cobblers.workflow.table_model.model import TableModel

COLUMNS = {"c": ["red", None, "01", "red"], "d": ["True", "b", "b", "b"], "x": [1.0, 2, 4, 3]}


@pytest.mark.parametrize(
    ("make_frame", "imputes"), [(pd.DataFrame, False), (pd.DataFrame, True), (pl.DataFrame, False)]
)
def test_text_reaches_the_encoder(tmp_path, make_frame, imputes):
    imputers = [SimpleImputer(strategy="most_frequent")] * imputes
    text = make_pipeline(*imputers, OneHotEncoder(handle_unknown="ignore", sparse_output=False))
    columns = make_column_transformer((text, ["c", "d"]), ("passthrough", ["x"]))
    frame = make_frame(COLUMNS)
    pipeline = make_pipeline(columns, Ridge()).fit(frame, [1, 5, 2, 7])
    cobblers.save(pipeline, tmp_path / "m")
    pl.DataFrame(COLUMNS).write_csv(tmp_path / "t.csv")
    answers = TableModel.load(tmp_path / "m").predict(tmp_path / "t.csv")
    assert answers["prediction"].to_list() == pytest.approx(pipeline.predict(frame))
