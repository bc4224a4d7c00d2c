"""A fitted estimator that knows how its table was read, and so can take files."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import is_classifier

from cobblers.base.errors import InputError, listed, quoted
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.responses import VOTE, default_method, response_table
from cobblers.metrics.names import checked_scorer_name
from cobblers.metrics.scoring import CUSTOM
from cobblers.storage.model_file.files import load, read_notes, save
from cobblers.storage.parts import outermost_fitted, predicts_likeliest_class
from cobblers.storage.stored_reading import TABLE_NOTE, attached_layout
from cobblers.tables import (
    VERBATIM_PREFIX,
    Layout,
    Reading,
    ReadOptions,
    find_column,
    name_columns,
    peek,
    read_batches,
)
from cobblers.tables.values.levels import as_level_type
from cobblers.tables.writing import write_table
from cobblers.workflow.inputs import as_source
from cobblers.workflow.outputs import check_output
from cobblers.workflow.table_model.classes import class_reading
from cobblers.workflow.table_model.evaluation import Evaluation, evaluate_table
from cobblers.workflow.table_model.inspection import (
    column_kinds,
    describe,
    encoded_columns,
    expects_nan,
    known_levels,
    set_threads,
)


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """Each method takes a path or a frame, and finds the model's columns in it by name.

    A method adds what the user should know, such as unseen categories, to a list `notes`.
    """

    estimator: Any
    layout: Layout
    target: str | None
    summary: dict[str, Any] = field(default_factory=dict)  # of the study that chose it

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        trusted: Iterable[object] = (),
        *,
        n_jobs: int | None = -1,
    ) -> Self:
        """Open a file from `cobblers fit` or `cobblers.save`. With None, it keeps its `n_jobs`."""
        estimator, record = load(path, trusted), read_notes(path).get(TABLE_NOTE)
        fitted = outermost_fitted(estimator)
        names = getattr(fitted, "feature_names_in_", None)
        has_columns = names is not None or hasattr(fitted, "n_features_in_")
        if not has_columns or getattr(fitted, "n_outputs_", 1) != 1:
            raise InputError(f"{path} must hold a model that was fitted to one label of a table.")
        if n_jobs is not None:
            set_threads(estimator, n_jobs)
        if names is None:
            return cls(estimator, Layout.of_names(name_columns([""] * fitted.n_features_in_)), None)
        match record:
            case None:
                return cls(estimator, _layout_of(estimator, list(names)), None)
            case {"layout": layout, "target": str(target), "summary": dict(summary)}:
                layout = attached_layout(estimator) or Layout.from_json(layout)
                model = cls(estimator, layout, target, summary)
                if {*names, target} <= set(model.layout.names):
                    return model
        raise InputError(f"{path} is damaged: its record of the table does not suit the model.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, from which `cobblers.load` gets the bare estimator."""
        record = {"layout": self.layout.to_json(), "target": self.target, "summary": self.summary}
        save(self.estimator, path, notes={TABLE_NOTE: record} if self.target else None)

    @property
    def features(self) -> list[str]:
        return list(
            getattr(outermost_fitted(self.estimator), "feature_names_in_", self.layout.names)
        )

    @property
    def classes(self) -> NDArray[Any] | None:
        return self.estimator.classes_ if is_classifier(self.estimator) else None

    def overview(self) -> dict[str, Any]:
        """The study's summary, the model's parts and the columns that it needs, as plain data."""
        return self.summary | {
            "task": "regression" if self.classes is None else "classification",
            "target": self.target,
            "classes": None if self.classes is None else self.classes.tolist(),
            "columns": {name: self.layout.readings[name].kind for name in self.features},
            "model": list(describe(self.estimator)),
        }

    def predict(
        self,
        data: Any,
        *,
        id_column: str | None = None,
        reading: ReadOptions | None = None,
        notes: list[str] | None = None,
    ) -> pl.DataFrame:
        """The `prediction` and each `probability_CLASS`, in the order of the rows."""
        return pl.concat(self._predict_batches(data, id_column, reading, notes))

    def write_predictions(
        self,
        data: Any,
        path: str | os.PathLike[str] | None,
        *,
        id_column: str | None = None,
        reading: ReadOptions | None = None,
        notes: list[str] | None = None,
    ) -> int:
        """Stream `predict` to a file, or to standard output, and return the number of rows."""
        output = None if path is None else Path(path)
        if output and isinstance(data, str | os.PathLike):
            check_output(output, [Path(data)])
        return write_table(self._predict_batches(data, id_column, reading, notes), output, notes)

    def evaluate(
        self,
        data: Any,
        *,
        target: str | None = None,
        weight: str | None = None,
        metric: Any = None,
        reading: ReadOptions | None = None,
        notes: list[str] | None = None,
    ) -> Evaluation:
        """Score the model on labelled rows, by the usual scores and its own or another metric."""
        notes, target = [] if notes is None else notes, target or self.target
        if target is None:
            raise InputError("The model does not record its label. Name it with --target.")
        if not metric and self.summary.get("metric") != CUSTOM:  # a scorer is not saved
            metric = self.summary.get("metric")
        metric = metric and checked_scorer_name(metric, self.classes)
        layout, features, extras = self._locate(data, reading, [target, *filter(None, [weight])])
        if extras[0] in features:
            raise InputError(f"{quoted(extras[0])} is one of the model's features.")
        if extras[0] != self.target:
            label = Reading() if self.classes is None else class_reading(self.classes)
            layout = layout.with_readings({extras[0]: label})
        columns = list(dict.fromkeys([*features, *extras]))
        batches: Iterable[pl.DataFrame]
        batches = self._batches(data, layout, columns, (), reading, notes, labelled=True)
        if callable(metric):  # it may read the features, so they are kept
            batches = list(batches)
        answers = [(*self._answers(batch), batch[extras]) for batch in batches]
        tables, choices, labels = zip(*answers, strict=True)
        table, known = np.vstack(tables), pl.concat(labels, how="vertical_relaxed")
        evaluation = evaluate_table(table, known, self.classes, metric, notes, np.hstack(choices))
        if callable(metric):
            X = pl.concat(batches, how="vertical_relaxed").filter(known[:, 0].is_not_null())[
                features
            ]
            rows = X if self._has_names else X.to_numpy()
            evaluation = replace(evaluation, X=rows, estimator=self.estimator)
        return evaluation.as_trained(self.summary, self.classes)

    def _frame_of(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The prediction columns for rows that have been read."""
        table, choices = self._answers(batch)
        if self.classes is None:
            return pl.DataFrame({"prediction": table[:, 0]})
        labels = pl.Series(self.classes.tolist())
        if self.target and labels.dtype == pl.String:
            labels = as_level_type(labels, self.layout.readings[self.target].level_type)
        shares = {f"probability_{label}": table[:, j] for j, label in enumerate(self.classes)}
        return pl.DataFrame({"prediction": labels.gather(choices), **shares})

    @property
    def _task(self) -> Task:
        return Task([] if self.classes is None else [self.classes])

    @property
    def _has_names(self) -> bool:
        return hasattr(outermost_fitted(self.estimator), "feature_names_in_")

    def _answers(self, batch: pl.DataFrame) -> tuple[Floats, NDArray[np.intp]]:
        """The probabilities or values, and the class numbers of the estimator's `predict`."""
        votes = table = self._answer(batch, default_method(self.estimator, self._task))
        if self.classes is not None and not predicts_likeliest_class(self.estimator):
            votes = self._answer(batch, VOTE)
        return table, votes.argmax(axis=1)

    def _answer(self, batch: pl.DataFrame, method: str) -> Floats:
        X, task = batch[:, : len(self.features)], self._task
        if X.is_empty():
            return np.empty((0, task.widths[0]))
        X = X.with_columns(_gaps_as_nan(X[name]) for name in expects_nan(self.estimator))
        rows = X if self._has_names else X.to_numpy()
        return response_table(self.estimator, method, rows, task)

    def _locate(
        self, data: Any, reading: ReadOptions | None, extras: list[str]
    ) -> tuple[Layout, list[str], list[str]]:
        """A layout for these rows, and the names in it of the features and of the extras."""
        if self.target:  # positions then count in the training table
            names = [_name_among(self.layout.names, own) for own in extras]
        else:
            found = peek(as_source(data), reading, self.layout if self._has_names else None)
            names = [find_column(found.names, own) for own in extras]
            if not (found.header and self._has_names):
                return self._by_position(found, names)
        new = {name: Reading() for name in names if name not in self.layout.readings}
        return self.layout.with_readings(new), self.features, names

    def _by_position(self, found: Layout, extras: list[str]) -> tuple[Layout, list[str], list[str]]:
        """The columns other than the extras are the features, in order."""
        index = [name for name, reading in found.readings.items() if reading.kind == "text"]
        others = [name for name in found.names if name not in (*extras, *index)]
        if len(others) != len(self.features):
            raise InputError(
                f"Columns are matched by position, and the model takes {len(self.features)}, "
                f"but the table has {len(others)}"
                + (f" besides {listed(extras)}." if extras else ".")
            )
        ours = dict(zip(others, self.features, strict=True)) if self._has_names else {}
        names = [ours.get(name, name) for name in found.names]
        readings = {name: self.layout.readings.get(name, Reading()) for name in names}
        layout = replace(self.layout, readings=readings, header=found.header)
        return layout, [ours.get(name, name) for name in others], extras

    def _predict_batches(
        self, data: Any, id_column: str | None, reading: ReadOptions | None, notes: list[str] | None
    ) -> Iterator[pl.DataFrame]:
        ids, notes = [id_column] if id_column else [], [] if notes is None else notes
        layout, features = self.layout, self.features
        if not self._has_names:
            layout, features, _ = self._locate(data, reading, ids)
        for batch in self._batches(data, layout, features, ids, reading, notes):
            frame = self._frame_of(batch)
            if ids:
                name = batch.columns[-1].removeprefix(VERBATIM_PREFIX)
                frame.insert_column(0, batch[:, -1].alias("id" if name in frame else name))
            yield frame

    def _batches(
        self,
        data: Any,
        layout: Layout,
        columns: Sequence[str],
        copied: Sequence[str],
        reading: ReadOptions | None,
        notes: list[str],
        labelled: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """The columns, of which the features come first, and then the copied columns."""
        levels, unseen, examples = known_levels(self.estimator), Counter[str](), dict[str, str]()
        for batch in read_batches(
            as_source(data),
            layout,
            columns,
            reading or ReadOptions(),
            copied=copied,
            label=self.target,
            notes=notes,
            labelled=labelled,
        ):
            for name, known in levels.items():
                column = batch.get_column(name)
                if len(new := column.filter(~column.is_in(known))):
                    unseen[name] += len(new)
                    examples.setdefault(name, new[0])
            yield batch
        foreign = {name for name, _, _ in encoded_columns(self.estimator)}
        notes += [
            f"{quoted(name)} has an unseen category, such as {quoted(examples[name])}, in "
            f"{count:,} {'row' if count == 1 else 'rows'}"
            + ("." if name in foreign else "; it counts as missing.")
            for name, count in unseen.items()
        ]


def _layout_of(estimator: Any, names: list[str]) -> Layout:
    """For a model that was saved from Python: what its parts know of the columns."""
    attached = attached_layout(estimator)
    if attached and set(attached.names).issuperset(names):
        return replace(attached, readings={name: attached.readings[name] for name in names})
    layout, levels = Layout.of_names(names, column_kinds(estimator)), known_levels(estimator)
    category = Reading("category", numeric_codes=True)
    return layout.with_readings(dict.fromkeys(levels, category)).with_levels(levels)


def _gaps_as_nan(text: pl.Series) -> pl.Series:
    return pl.Series(text.name, [np.nan if cell is None else cell for cell in text], pl.Object)


def _name_among(names: list[str], wanted: str) -> str:
    """The column that is meant, or else the name of one that only the new rows have."""
    try:
        return find_column(names, wanted)
    except InputError:
        return wanted
