"""By how much the vote for each row's true class wins or loses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from cobblers.base.text import format_table
from cobblers.diagnostics.capabilities import HasVoteShares
from cobblers.diagnostics.sources import (
    is_model,
    is_sklearn_adaboost,
    read_answers,
    read_truth,
    unwrap,
)
from cobblers.kernels.layout import Floats
from cobblers.trees.fitted import contents


@dataclass(frozen=True, eq=False, repr=False)
class Margins:
    """The true class's lead in each row's vote.

    Attributes
    ----------
    values : ndarray
        From -1 to 1, and negative where the ensemble is wrong. NaN where no member voted.
    """

    values: Floats

    @property
    def known(self) -> Floats:
        """The values that are not NaN."""
        return self.values[~np.isnan(self.values)]

    def __repr__(self) -> str:
        places = {"lowest": 0, "5%": 0.05, "25%": 0.25, "median": 0.5, "75%": 0.75, "highest": 1}
        rows = [(name, np.quantile(self.known, place)) for name, place in places.items()]
        rows += [("mean", self.known.mean()), ("share below 0", (self.known < 0).mean())]
        return format_table([f"{len(self.known)} rows", "margin"], rows)


def margins(source: Any, X: Any = None, y: Any = None, *, out_of_bag: bool = False) -> Margins:
    """The true class's share of the vote, minus the largest share of any other class.

    Call it as `margins(ensemble, X, y)` or `margins(table, y)`. Boosting's votes are divided by
    the largest lead that its rounds could give, which for SAMME and M1 is the sum of the alphas.
    Elsewhere the shares are the ensemble's probabilities.

    Parameters
    ----------
    out_of_bag : bool
        X holds a bagged model's training rows; ask each member only about those it never saw.
    """
    source, X = unwrap(source, X)
    if (
        is_model(source)
        and not hasattr(source, "classes_")
        and not read_truth(source, X, y)[0].classes
    ):
        raise ValueError("Margins need a classifier.")
    if isinstance(model := contents(source).model, HasVoteShares) and not out_of_bag:
        truth, data = read_truth(source, X, y)[1], model.read(X, type(source).__name__)
        shares = model.vote_shares(data, effective_n_jobs(source.n_jobs))
    elif hasattr(source, "predict_proba") and not (out_of_bag or is_sklearn_adaboost(source)):
        truth, shares = read_truth(source, X, y)[1], np.array(source.predict_proba(X))
    else:
        answers = read_answers(source, X, y, "classification", out_of_bag)
        truth, shares = answers.y, answers.mean()
    rows = np.arange(len(truth))
    true_shares = shares[rows, truth]
    shares[rows, truth] = -np.inf
    return Margins((true_shares - shares.max(axis=1)).clip(-1, 1))
