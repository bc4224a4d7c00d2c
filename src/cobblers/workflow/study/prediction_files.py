"""The predictions that `cobblers fit` writes beside the model, all checked before it fits."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cobblers.base.errors import InputError
from cobblers.tables import ReadOptions, match_names, peek, read_batches
from cobblers.tables.writing import check_format
from cobblers.workflow.outputs import choose_output
from cobblers.workflow.problem.problem import Problem
from cobblers.workflow.study.study import Study


@dataclass(frozen=True)
class PredictionFiles:
    oof: Path | None
    new_rows: Path | None
    submission: Path | None  # for the predictions of the new rows
    id_column: str | None
    reading: ReadOptions

    def __post_init__(self) -> None:
        if self.submission and not self.new_rows:
            raise InputError("--submission needs --predict, which names the rows to predict.")
        if self.id_column and not (self.oof or self.new_rows):
            raise InputError("--id needs --predict or --oof. To leave a column out, use --ignore.")

    def outputs(self, inputs: list[Path], taken: Iterable[Path]) -> dict[str, Path]:
        """Where each goes, which is neither an input nor another output."""
        paths: dict[str, Path] = {}
        wanted = {"oof": self.oof} if self.oof else dict[str, Path | None]()
        wanted |= {"submission": self.submission} if self.new_rows else {}
        for kind, named in wanted.items():
            paths[kind] = choose_output(named, f"{kind}.csv", inputs, [*taken, *paths.values()])
            check_format(paths[kind])
        return paths

    def training_id(self, data: Path) -> str | None:
        """The id column for `oof`. It may be that only the new rows have one."""
        if not (self.oof and self.id_column):
            return None
        is_absent = not match_names(peek(data, self.reading).names, [self.id_column])
        return None if self.new_rows and is_absent else self.id_column

    def check_new_rows(self, problem: Problem) -> None:
        """Read them all as the model will."""
        if self.new_rows is None:
            return
        batches = read_batches(
            self.new_rows,
            problem.layout,
            problem.features.columns,
            self.reading,
            copied=[self.id_column] if self.id_column else [],
            label=problem.target,
        )
        try:
            deque(batches, maxlen=0)
        except ValueError as error:
            raise InputError(f"In the rows to predict: {error}") from error

    def write(self, study: Study, inputs: list[Path], taken: Iterable[Path]) -> dict[str, Path]:
        """What the user should know of the new rows joins the study's notes."""
        paths, notes = self.outputs(inputs, taken), list[str]()
        if self.oof:
            study.write_out_of_fold(paths["oof"])
        if self.new_rows:
            study.model.write_predictions(
                self.new_rows,
                paths["submission"],
                id_column=self.id_column,
                reading=self.reading,
                notes=notes,
            )
        study.notes.extend(f"In the rows to predict: {note}" for note in notes)
        return paths
