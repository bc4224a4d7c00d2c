"""How alike the members' errors are, pair by pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.text import format_table
from cobblers.base.threads import slices
from cobblers.combining.member_answers import Answers
from cobblers.diagnostics.sources import read_answers
from cobblers.kernels.layout import Floats

_ROWS_PER_BLOCK = 4096  # single precision counts this many exactly, at twice the speed


@dataclass(frozen=True, eq=False, repr=False)
class Diversity:
    """How alike every two members are. Each measure is [member, member], NaN where undefined.

    Attributes
    ----------
    names : list of str
        The members.
    correlation : ndarray
        Of being right or wrong. For regression it is of the residuals, and the only measure.
    disagreement : ndarray
        The share of the rows that just one of the two gets right.
    q : ndarray
        Yule's Q, from -1 to 1. It is 0 for independent members.
    double_fault : ndarray
        The share of the rows that both get wrong.
    kappa : ndarray
        Their agreement beyond chance on which rows they get right.
    """

    names: list[str]
    correlation: Floats
    disagreement: Floats | None = None
    q: Floats | None = None
    double_fault: Floats | None = None
    kappa: Floats | None = None

    @property
    def measures(self) -> dict[str, Floats]:
        """The matrices that this task has, by name."""
        return {
            name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }

    @property
    def means(self) -> dict[str, float]:
        """Each measure's mean over the pairs of different members."""
        return {name: float(_pairs(values).mean()) for name, values in self.measures.items()}

    def __repr__(self) -> str:
        pairs = {name: _pairs(values) for name, values in self.measures.items()}
        rows = [(name, values.mean(), values.min(), values.max()) for name, values in pairs.items()]
        return format_table([f"pairs of {len(self.names)}", "mean", "lowest", "highest"], rows)


def diversity(
    source: Any, X: Any = None, y: Any = None, *, out_of_bag: bool = False, task: str | None = None
) -> Diversity:
    """Compare every two members by where they are right and wrong, or by their residuals.

    Call it as `diversity(ensemble, X, y)` or `diversity(table, y)`.

    Parameters
    ----------
    out_of_bag : bool
        X holds a bagged model's training rows; compare each pair on those that neither saw.
    task : {None, "classification", "regression"}
        For a table whose y could be either.
    """
    return measure_diversity(read_answers(source, X, y, task, out_of_bag))


def measure_diversity(answers: Answers) -> Diversity:
    classify, shape = bool(answers.task.classes), (len(answers), len(answers.y))
    errors = np.empty(shape, bool if classify else np.float32)
    for member in range(len(answers)):
        errors[member] = answers.errors(member) if classify else _rescaled(answers.errors(member))
    n_rows: Any
    if answers.unseen:
        counted = np.array([answers.unseen(member) for member in range(len(answers))])
        errors *= counted
        n_rows, sums = products(counted), products(errors, counted)
        squares = sums if classify else products(errors**2, counted)
        both = products(errors)
    else:
        n_rows, both = len(answers.y), products(errors)
        squares = both.diagonal()[:, None]
        sums = squares if classify else np.zeros_like(squares)
    with np.errstate(invalid="ignore", divide="ignore"):
        # At [i, j], a mean of member i's errors over the rows that count for both.
        both, means, squares = both / n_rows, sums / n_rows, squares / n_rows
        covariance, variances = both - means * means.T, squares - means**2
        spread = np.sqrt(variances * variances.T)
        correlation = np.where(spread > 0, covariance / spread, np.nan).clip(-1, 1)
        if not classify:
            return Diversity(answers.names, correlation)
        only_first, only_second = means - both, means.T - both
        alike, unlike = both * (1 - both - only_first - only_second), only_first * only_second
        by_chance = means * (1 - means.T) + means.T * (1 - means)
        return Diversity(
            answers.names,
            correlation,
            disagreement=only_first + only_second,
            q=np.where(spread > 0, (alike - unlike) / (alike + unlike), np.nan),
            double_fault=both,
            kappa=1 - (only_first + only_second) / by_chance,
        )


def products(left: NDArray[Any], right: NDArray[Any] | None = None) -> Floats:
    """`left @ right.T`, by default with itself, summed in blocks of single precision."""
    total = np.zeros((len(left), len(left)))
    for part in slices(left.shape[1], _ROWS_PER_BLOCK):
        block = left[:, part].astype(np.float32, copy=False)
        total += block @ (block if right is None else right[:, part].astype(np.float32)).T
    return total


def _rescaled(residuals: Floats) -> Floats:
    """Centred and scaled, so that single precision holds them whatever the unit of y."""
    centred: Floats = residuals - residuals.mean()
    largest = max(centred.max(), -centred.min())
    centred *= 1 / largest if largest > 0 else 0
    return centred


def _pairs(measure: Floats) -> Floats:
    values = measure[np.triu_indices(len(measure), 1)]
    return values[~np.isnan(values)] if (~np.isnan(values)).any() else np.array([np.nan])
