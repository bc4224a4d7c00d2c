"""Dynamic voting as a user would write it with scikit-learn, which has none."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler


class PlainDynamicVoting(BaseEstimator):
    def __init__(self, members: list[Any], method: str, n_jobs: int | None = None) -> None:
        self.members, self.method, self.n_jobs = members, method, n_jobs

    def fit(self, X: Any, y: Any) -> "PlainDynamicVoting":
        self.classify_ = is_classifier(self.members[0])
        options = {"method": self._answer, "n_jobs": self.n_jobs}
        held_out = np.stack([cross_val_predict(own, X, y, **options) for own in self.members], 1)
        self.fitted_ = [clone(member).fit(X, y) for member in self.members]
        if self.classify_:
            losses = np.square(held_out - np.eye(held_out.shape[2])[y][:, None]).sum(axis=2)
            self.right_ = held_out.argmax(axis=2) == y[:, None]
        else:
            losses = np.square(held_out - y[:, None])
            self.right_ = losses <= np.median(losses, axis=1)[:, None]
        if self.method == "gate":
            gate = RandomForestClassifier(min_samples_leaf=5, random_state=0)
            self.gate_ = gate.fit(
                X, losses.argmin(axis=1), losses.mean(axis=1) - losses.min(axis=1)
            )
        else:
            self.scaler_ = StandardScaler().fit(X)
            self.search_ = NearestNeighbors(n_neighbors=7).fit(self.scaler_.transform(X))
        return self

    def predict(self, X: Any) -> Any:
        weights = self._weights(X).T + 1e-9
        answers = [getattr(member, self._answer)(X) for member in self.fitted_]
        if self.classify_:
            return np.einsum("mr,mrc->rc", weights, answers).argmax(axis=1)
        return np.average(answers, 0, weights)

    @property
    def _answer(self) -> str:
        return "predict_proba" if self.classify_ else "predict"

    def _weights(self, X: Any) -> np.ndarray:
        if self.method == "gate":
            return self.gate_.predict_proba(X)
        right = self.right_[self.search_.kneighbors(self.scaler_.transform(X))[1]]
        counts = (right.cumprod(axis=1) if self.method == "knora_e" else right).sum(axis=1)
        return counts if self.method == "knora_u" else counts == counts.max(axis=1)[:, None]
