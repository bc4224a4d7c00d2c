"""What a report shows, as plain results that know nothing of the page or of models."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from cobblers.diagnostics.importances import Importances
from cobblers.diagnostics.pairwise import Diversity
from cobblers.kernels.layout import Floats
from cobblers.selection.leaderboard import Entry


@dataclass(frozen=True, eq=False)
class LeaderboardSummary:
    scoring: str  # scikit-learn's name, so higher is better
    candidates: list[Entry]  # best first
    chosen: str
    baseline: float
    n_folds: int
    weights: dict[str, float]  # of the members in their combination
    positive: Any = None  # the class that a score such as recall is about


class ErrorCurve(NamedTuple):
    """The leaderboard's score, without a sign, on one fold and at some sizes of the ensemble."""

    sizes: NDArray[Any]
    errors: Floats


@dataclass(frozen=True, eq=False)
class ClassResults:
    names: list[str]
    confusion: NDArray[Any]  # [true class, predicted class]
    precision: Floats
    recall: Floats
    f1: Floats
    positive: int = 1  # of two classes, the place of the one that the charts are about


@dataclass(frozen=True, eq=False)
class HeldOutResults:
    """The chosen model's answers on rows that it was not fitted on."""

    scores: dict[str, float]
    truth: NDArray[Any]  # class numbers or values
    answers: Floats  # probabilities [row, class] or values [row]
    weights: Floats
    classes: ClassResults | None
    positives: dict[str, Any]  # the class that each score is about
    baselines: dict[str, float]  # guessing from the training rows

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())


class Explainer(NamedTuple):
    """A model that was fitted only to explain the table."""

    size: int  # trees or rounds
    n_rows: int
    score: float  # accuracy or R2, on rows that it did not see


@dataclass(frozen=True, eq=False)
class ForestImportances:
    model: Explainer
    importances: Importances


@dataclass(frozen=True, eq=False)
class FeatureShape:
    """What one feature adds to the score, relative to the average row."""

    name: str
    values: Floats  # [step or level, output]
    missing: Floats | None  # [output], if any row lacks the feature


@dataclass(frozen=True, eq=False)
class StepShape(FeatureShape):
    edges: Floats  # one more than the steps
    deciles: Floats
    is_time: bool  # then the edges are seconds since 1970


@dataclass(frozen=True, eq=False)
class LevelShape(FeatureShape):
    levels: list[str]  # the commonest
    n_levels: int


@dataclass(frozen=True, eq=False)
class Shapes:
    stumps: Explainer
    chosen_score: float  # on the same rows as the stumps' score
    outputs: list[str]  # the classes that have a line; none for regression
    functions: list[FeatureShape]  # strongest first


class HardRow(NamedTuple):
    number: int
    weight: float  # as a multiple of the mean
    label: Any
    prediction: Any  # None if no fold tested the row
    values: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class HardRows:
    n_searched: int
    columns: list[str]
    rows: list[HardRow]


class ColumnSummary(NamedTuple):
    name: str
    kind: str  # "number", "time", "category", or "text", whose lengths are summarised
    missing: float  # the share of the rows
    n_distinct: int
    examples: list[Any]  # the lowest and the highest, or the commonest
    counts: NDArray[Any]  # of rows, by bin or by level


@dataclass(frozen=True, eq=False)
class DataSummary:
    source: str
    n_rows: int
    n_features: int
    target: ColumnSummary
    columns: list[ColumnSummary]  # the first ones, if the table is wide
    dropped: dict[str, str]
    leaks: list[str]
    is_weighted: bool


@dataclass(frozen=True, eq=False)
class ReportContents:
    verdict: str
    notes: list[str]
    seed: int
    temperature: float | None
    data: DataSummary
    leaderboard: LeaderboardSummary
    curves: dict[str, ErrorCurve]
    validation: HeldOutResults
    test: HeldOutResults | None
    diversity: Diversity | None
    forest: ForestImportances | None
    shapes: Shapes | None
    hardest: HardRows | None
    test_overlap: int = 0  # the test rows that repeat a training row
