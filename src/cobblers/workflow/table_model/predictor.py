"""Read new rows in batches, as the training table was read, and write their predictions."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.base.parameters import integer
from cobblers.columns.header import Header
from cobblers.columns.task import Task
from cobblers.decisions.rules import ClassRule
from cobblers.kernels.layout import Floats
from cobblers.members.responses import VOTE, default_method, response_table
from cobblers.storage.parts import predicts_likeliest_class
from cobblers.tables import (
    VERBATIM_PREFIX,
    Layout,
    Reading,
    ReadOptions,
    find_column,
    peek,
    read_batches,
)
from cobblers.tables.batches import GIVEN_PREFIX
from cobblers.tables.few_records import MOST_RECORDS
from cobblers.tables.levels import as_level_type
from cobblers.tables.names import find_name
from cobblers.tables.writing import write_table
from cobblers.workflow.inputs import as_source
from cobblers.workflow.outputs import check_output
from cobblers.workflow.table_model.deciding import Request, listed_sets
from cobblers.workflow.table_model.drift import DriftCounter, Profile
from cobblers.workflow.table_model.inspection import ModelColumns

if TYPE_CHECKING:
    from cobblers.explanations.explainer import Explainer


@dataclass(frozen=True, eq=False, repr=False)
class TablePredictor:
    """The part of `TableModel` that `cobblers predict` needs."""

    estimator: Any
    layout: Layout
    target: str | None
    n_jobs: int | None = field(default=None, kw_only=True)  # for reasons
    profile: Profile = field(default_factory=Profile, kw_only=True)  # to tell drift by

    @property
    def features(self) -> list[str]:
        """The columns that the model needs."""
        return list(self._columns.names)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The classes in the order of the probabilities, or None for regression."""
        return getattr(self.estimator, "classes_", None)

    def predict(
        self,
        data: Any,
        *,
        threshold: float | None = None,
        interval: float | None = None,
        id_column: str | None = None,
        explain: int = 0,
        background: Any = None,
        reading: ReadOptions | None = None,
        notes: list[str] | None = None,
    ) -> pl.DataFrame:
        """The `prediction` and each `probability_CLASS`, in the order of the rows.

        A `threshold` replaces the model's own. An `interval` such as 0.9 adds `lower` and `upper`,
        or the `plausible` classes. `explain` is the number of reasons to add for each row.
        `background` is a table of typical rows for those, if the model carries none. `id_column`
        is copied to the front of the result.
        """
        request = Request.of(self.estimator, threshold, interval, notes)
        return pl.concat(
            self._predict_batches(data, request, id_column, reading, notes, explain, background)
        )

    def write_predictions(
        self,
        data: Any,
        path: str | os.PathLike[str] | None,
        *,
        threshold: float | None = None,
        interval: float | None = None,
        id_column: str | None = None,
        explain: int = 0,
        background: Any = None,
        reading: ReadOptions | None = None,
        notes: list[str] | None = None,
    ) -> int:
        """Stream `predict` to a file, or to standard output, and return the number of rows."""
        output = None if path is None else Path(path)
        if output and isinstance(data, str | os.PathLike):
            check_output(output, [Path(data)])
        request = Request.of(self.estimator, threshold, interval, notes)
        batches = self._predict_batches(
            data, request, id_column, reading, notes, explain, background
        )
        return write_table(batches, output, notes)

    def read_features(self, data: Any, reading: ReadOptions | None = None) -> pl.DataFrame:
        layout, features = self._locate_features(data, reading, [])
        batches = self._batches(data, layout, features, (), reading, [])
        return pl.concat(batches, how="vertical_relaxed")

    def as_input(self, batch: pl.DataFrame) -> Any:
        # Rows that have been read, in the form that the estimator takes.
        width = len(self.features)
        X = batch if batch.width == width else batch[:, :width]
        if names := self._columns.expecting_nan:
            X = X.with_columns(_gaps_as_nan(X[name]) for name in names)
        return X if self._has_names else X.to_numpy()

    def explainer(
        self, background: Any, reading: ReadOptions | None, **options: Any
    ) -> "Explainer":
        from cobblers.explanations.explainer import Explainer  # it brings scikit-learn

        if background is not None:
            background = self.as_input(self.read_features(background, reading))
        header = Header(len(self.features), tuple(self.features) if self._has_names else None)
        return Explainer(self.estimator, header, background, **options)

    def _reasons(
        self,
        explainer: "Explainer",
        batch: pl.DataFrame,
        request: Request,
        names: list[str],
        count: int,
    ) -> pl.DataFrame:
        """They are about the positive class of two, and the predicted class of more."""
        from cobblers.workflow.table_model.reasons import strongest_reasons

        if explainer.n_outputs > 2:
            outputs = self._answers(batch, request)[1]
        else:
            is_first = isinstance(request.rule, ClassRule) and request.rule.positive == 0
            outputs = np.full(batch.height, 0 if is_first else explainer.n_outputs - 1)
        cells = pl.DataFrame({name: batch[GIVEN_PREFIX + name] for name in names})
        return strongest_reasons(explainer, self.as_input(batch), cells, outputs, count)

    def _frame_of(self, batch: pl.DataFrame, request: Request) -> pl.DataFrame:
        """The prediction columns for rows that have been read."""
        table, choices = self._answers(batch, request)
        bounds = self._interval(batch, table, request)
        if self.classes is None:
            return pl.DataFrame({"prediction": table[:, 0], **bounds})
        probabilities = {
            f"probability_{label}": table[:, j] for j, label in enumerate(self.classes)
        }
        return pl.DataFrame({"prediction": self._labels.gather(choices), **probabilities, **bounds})

    @cached_property
    def _labels(self) -> pl.Series:
        """The classes, in the type that the user gave them in."""
        labels = pl.Series(self._task.classes[0].tolist())
        if self.target and labels.dtype == pl.String:
            return as_level_type(labels, self.layout.readings[self.target].level_type)
        return labels

    @cached_property
    def _columns(self) -> ModelColumns:
        return ModelColumns.of(self.estimator, self.layout.names)

    def _interval(self, batch: pl.DataFrame, table: Floats, request: Request) -> dict[str, Any]:
        rule, level = request
        if rule is None or level is None:
            return {}
        if isinstance(rule, ClassRule):
            return {"plausible": listed_sets(rule.sets(table, level), self._task.classes[0])}
        model = self.estimator.spread_
        spread = None if model is None else self._answer(batch, "predict", model)[:, 0]
        return dict(zip(("lower", "upper"), rule.bounds(table[:, 0], spread, level).T, strict=True))

    @property
    def _task(self) -> Task:
        return Task([] if self.classes is None else [self.classes])

    @property
    def _has_names(self) -> bool:
        return self._columns.are_named

    def _answers(self, batch: pl.DataFrame, request: Request) -> tuple[Floats, NDArray[np.intp]]:
        """The probabilities or values, and the class numbers of the estimator's `predict`."""
        if not hasattr(self.estimator, "predict"):
            raise InputError("The model makes features, and does not predict. Use it from Python.")
        votes = table = self._answer(batch, default_method(self.estimator, self._task))
        if isinstance(request.rule, ClassRule):
            return table, request.rule.choices(table)
        if self.classes is not None and not predicts_likeliest_class(self.estimator):
            votes = self._answer(batch, VOTE)
        return table, votes.argmax(axis=1)

    def _answer(self, batch: pl.DataFrame, method: str, part: Any = None) -> Floats:
        if batch.is_empty():
            return np.empty((0, self._task.widths[0]))
        model = self.estimator if part is None else part
        return response_table(model, method, self.as_input(batch), self._task)

    def _locate_features(
        self, data: Any, reading: ReadOptions | None, extras: list[str]
    ) -> tuple[Layout, list[str]]:
        if self._has_names:
            return self.layout, self.features
        return self._locate(data, reading, extras)[:2]

    def _locate(
        self, data: Any, reading: ReadOptions | None, extras: list[str]
    ) -> tuple[Layout, list[str], list[str]]:
        """A layout for these rows, and its names for the features and for `extras`, such as ids."""
        if self.target:  # the training table is known, so a position refers to its columns
            names = [find_name(self.layout.names, name) or name for name in extras]
        else:
            found = peek(as_source(data), reading, self.layout if self._has_names else None)
            names = [find_column(found.names, name) for name in extras]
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
        feature_names = dict(zip(others, self.features, strict=True)) if self._has_names else {}
        names = [feature_names.get(name, name) for name in found.names]
        readings = {name: self.layout.readings.get(name, Reading()) for name in names}
        layout = replace(self.layout, readings=readings, header=found.header)
        return layout, [feature_names.get(name, name) for name in others], extras

    def _predict_batches(
        self,
        data: Any,
        request: Request,
        id_column: str | None,
        reading: ReadOptions | None,
        notes: list[str] | None,
        n_reasons: int,
        background: Any,
    ) -> Iterator[pl.DataFrame]:
        ids, notes = [id_column] if id_column else [], [] if notes is None else notes
        if not integer(0).accepts(n_reasons):
            raise InputError(f"explain must be a number of reasons, not {n_reasons!r}.")
        layout, features = self._locate_features(data, reading, ids)
        explainer = None
        if n_reasons:
            explainer = self.explainer(background, reading, output="prediction", n_jobs=self.n_jobs)
        given = features if explainer else []
        for batch in self._batches(data, layout, features, ids, reading, notes, given=given):
            frame = self._frame_of(batch, request)
            if explainer:
                frame = frame.hstack(self._reasons(explainer, batch, request, features, n_reasons))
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
        given: Sequence[str] = (),
    ) -> Iterator[pl.DataFrame]:
        """The columns, of which the features come first, and then the copied columns."""
        unseen, examples, drift = Counter[str](), dict[str, str](), DriftCounter(self.profile)
        for batch in read_batches(
            as_source(data),
            layout,
            columns,
            reading or ReadOptions(),
            copied=copied,
            given=given,
            label=self.target,
            notes=notes,
            labelled=labelled,
        ):
            # The label follows the features, and rows without one are not scored.
            used = batch.drop_nulls(columns[len(self.features)]) if labelled else batch
            for name, known in self._columns.levels.items():
                if new := _unseen_cells(used.get_column(name), known):
                    unseen[name] += len(new)
                    examples.setdefault(name, new[0])
            drift.add(batch)
            yield batch
        notes += drift.notes()
        notes += [
            f"{quoted(name)} has an unseen category, such as {quoted(examples[name])}, in "
            f"{count:,} {'row' if count == 1 else 'rows'}"
            + ("." if name in self._columns.encoded_by_sklearn else "; it counts as missing.")
            for name, count in unseen.items()
        ]


def _unseen_cells(column: pl.Series, known: frozenset[str]) -> list[str]:
    if len(column) <= MOST_RECORDS:  # Python is quicker for so few
        return [cell for cell in column.to_list() if cell is not None and cell not in known]
    return column.filter(~column.is_in(list(known))).to_list()


def _gaps_as_nan(text: pl.Series) -> pl.Series:
    return pl.Series(text.name, [np.nan if cell is None else cell for cell in text], pl.Object)
