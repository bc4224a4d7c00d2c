"""Fill the cache of compiled code, by running each kind of fit on a small table."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import cobblers
from cobblers.base.progress import progress


def warm_up(verbose: bool = False) -> None:
    """Compile what the estimators and the command need. Later processes find it on disk."""
    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(300, 3)))
    levels = pl.Series("levels", ["a", "b", "c", None] * 75)
    amounts = numbers[:, 0].to_numpy() + random.normal(size=300)
    labels = (amounts, amounts > 0, np.digitize(amounts, [-1, 1]))
    tables = [X.with_columns(y=y) for X in (numbers, numbers.with_columns(levels)) for y in labels]
    with progress("Compiling", len(tables), verbose) as report, TemporaryDirectory() as folder:
        for done, table in enumerate(tables, 1):
            study, path = cobblers.fit_table(table, method="combination"), Path(folder, "model")
            study.write_report(path)
            study.save(path)
            cobblers.TableModel.load(path).predict(table)
            X, y = table.drop("y"), table["y"]
            kind = "Regressor" if study.problem.classes is None else "Classifier"
            for family in "AdaBoost", "RandomForest":
                model = getattr(cobblers, family + kind)(n_estimators=3).fit(X, y)
                model.predict(X[:1])
            report(done)
