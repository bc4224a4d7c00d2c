"""What a report shows, as plain results that know nothing of the page or of models."""

from dataclasses import dataclass, field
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
    other_scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by metric and model
    hopeless: list[str] = field(default_factory=list)  # dropped after one fold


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
    threshold: float = 0.5  # the probability of that class from which it is predicted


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


@dataclass(frozen=True, eq=False)
class HeldOutImportances:
    importances: Importances  # of a wide table, only for the columns that move predictions most
    n_rows: int


@dataclass(frozen=True, eq=False)
class Effect:
    """How the mean prediction moves when one feature is set to each of some values."""

    name: str
    values: Floats  # [point or level, output]
    missing: Floats | None  # [output], if any row lacks the feature


@dataclass(frozen=True, eq=False)
class CurveEffect(Effect):
    points: Floats
    deciles: Floats
    is_time: bool  # then the points are seconds since 1970


@dataclass(frozen=True, eq=False)
class LevelEffect(Effect):
    levels: list[Any]  # the commonest
    n_levels: int


@dataclass(frozen=True, eq=False)
class Effects:
    n_rows: int
    outputs: list[str]  # the classes that have a line; none for regression
    functions: list[Effect]  # strongest first


class Segment(NamedTuple):
    label: str | None  # None for missing values
    n_rows: int
    loss: float
    stderr: float
    actual: float  # the mean, the positive class's share, or with more classes the accuracy
    predicted: float


class Periods(NamedTuple):
    column: str | None  # None if only the order of the times is known
    times: Floats  # seconds since 1970, or places in that order
    segments: list[Segment]


@dataclass(frozen=True, eq=False)
class ErrorBreakdown:
    loss: str
    overall: Segment
    segments: dict[str, list[Segment]]  # by column
    periods: Periods | None


@dataclass(frozen=True, eq=False)
class IntervalCoverage:
    levels: list[tuple[float, float, float]]  # the level, the share covered and the mean width
    level: float  # of the rest, which is for groups of rows with similar predictions
    predictions: Floats
    covered: Floats
    counts: Floats  # of effective rows


class HardRow(NamedTuple):
    number: int
    miss: float  # the absolute error, or the probability that was given to the label
    label: Any
    prediction: Any
    values: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class HardRows:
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
    shuffling: HeldOutImportances | None
    effects: Effects | None
    errors: ErrorBreakdown | None
    hardest: HardRows
    coverage: IntervalCoverage | None
    test_overlap: int = 0  # the test rows that repeat a training row
