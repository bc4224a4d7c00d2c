"""Which rows and features each member gets. Bags are drawn again from seeds, never stored."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.bagging.class_draws import chances_in_bag, class_favour, draw_bag, draw_rates
from cobblers.base.caches import FieldsOnly
from cobblers.base.seeds import derive_seed
from cobblers.base.threads import interruptibly
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.random import draw_bags
from cobblers.members.balancing import draw_from_each, rows_by_class
from cobblers.members.protocol import Bags

MAX_DRAWS = 2**31 - 1  # as many as a model file records
_LONG_DRAWS = 10**8


def checksum(y: NDArray[Any]) -> int:
    return zlib.crc32(np.ascontiguousarray(y, "<f8").data)


def count_drawn_features(max_features: Any, n_features: int) -> int:
    is_count = isinstance(max_features, Integral)
    count = int(max_features) if is_count else max(int(max_features * n_features), 1)
    if count > n_features:
        raise ValueError(f"max_features={count} is more than the {n_features} features.")
    return count


def draw_features(seeds: Sequence[int], n_features: int, count: int, *, replace: bool) -> Ints:
    """[member, draw], ascending."""
    draws = [np.random.default_rng(seed).choice(n_features, count, replace) for seed in seeds]
    return np.sort(np.array(draws, np.int32), axis=1)


def _streams(seeds: Sequence[int]) -> NDArray[np.uint64]:
    # The bits are flipped, since the member draws its features from the same seed.
    return ~np.array(seeds, np.uint64)[:, None].copy()


class UnknownBagError(ValueError, AttributeError):
    """Also an AttributeError, so that `dir` and `hasattr` pass over `estimators_samples_`."""


@dataclass(frozen=True, eq=False)
class Sampling(FieldsOnly):
    """How rows are drawn from those that had weight."""

    n_given: int
    positions: NDArray[np.intp] | None  # of those rows among the user's, if they are not all
    groups: Ints | None  # numbered from 0; whole groups are drawn
    n_draws: int  # of rows or groups
    replace: bool
    y_checksum: int | None = None  # to detect other rows, or the same in another order
    rates: Floats | None = None  # by row or group, if they are not drawn evenly
    labels: Ints | None = None  # by row, if every class gets only as many draws as the rarest
    y_range: tuple[float, float] | None = None  # of a single numeric target

    @property
    def n_rows(self) -> int:
        return self.n_given if self.positions is None else len(self.positions)

    @property
    def n_units(self) -> int:
        """How many things there are to draw from: groups, or else rows."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def leaves_rows_out(self) -> bool:
        return self.replace or self.n_draws < self.n_units

    def check_known(self) -> None:
        if self.n_given == 0:
            raise UnknownBagError(
                "Members that were converted from scikit-learn, or whose rows were drawn across "
                "partitions, have no record of their bags. Fit the model again on one machine for "
                "out-of-bag results, or use rows that it never saw."
            )

    def check_count(self, n_given: int) -> None:
        self.check_known()
        if self.n_given != n_given:
            raise ValueError(
                f"Out-of-bag results need the {self.n_given} rows that the members were "
                f"fitted on, in the same order, but X has {n_given}."
            )

    def has_rows_of(self, other: "Sampling") -> bool:
        other.check_known()
        rows, others = (each.given_positions(np.arange(each.n_rows)) for each in (self, other))
        same_y = (self.n_given, self.y_checksum) == (other.n_given, other.y_checksum)
        return same_y and np.array_equal(rows, others)

    def counts(self, seeds: list[int]) -> Floats:
        """[member, row]: how often each is drawn."""
        if self.labels is None:
            return self._counts_before_balancing(seeds)
        counts = np.zeros((len(seeds), self.n_rows))
        streams = _streams([derive_seed(seed, "classes") for seed in seeds])
        if self.groups is None:
            size = max(min(map(len, self._classes)) * self.n_draws // self.n_rows, 1)
            draw_from_each(self._classes, size, self.replace, streams, counts)
            return counts
        # A group may mix the classes, so groups are drawn first, and then rows from those.
        for bag, offered in enumerate(self._counts_before_balancing(seeds).astype(np.intp)):
            pools = [rows.repeat(offered[rows]) for rows in self._classes if offered[rows].any()]
            one = slice(bag, bag + 1)
            draw_from_each(pools, min(map(len, pools)), False, streams[one], counts[one])
        return counts

    def left_out(self, seed: int) -> NDArray[np.intp]:
        """The rows of which a bag has neither a copy nor another from the same group."""
        draw = self.counts if self.groups is None else self._counts_before_balancing
        return np.flatnonzero(draw([seed])[0] == 0)

    @cached_property
    def _classes(self) -> list[NDArray[np.intp]]:
        assert self.labels is not None
        return rows_by_class(self.labels)

    def _counts_before_balancing(self, seeds: list[int]) -> Floats:
        self.check_known()
        if not self.leaves_rows_out:
            return np.ones((len(seeds), self.n_rows))
        counts = np.zeros((len(seeds), self.n_units))
        if self.rates is None:
            streams, is_long = _streams(seeds), self.n_draws * len(seeds) > _LONG_DRAWS
            interruptibly(partial(draw_bags, streams, self.n_draws, self.replace, counts), is_long)
        else:
            counts[:] = [draw_bag(self.rates, self.n_draws, self.replace, seed) for seed in seeds]
        return counts if self.groups is None else counts.take(self.groups, axis=1)

    def drawn_rows(self, seed: int) -> NDArray[np.intp]:
        """One bag as positions among the user's rows, ascending, with repeats."""
        counts = self.counts([seed])[0].astype(np.intp)
        return self.given_positions(np.repeat(np.arange(self.n_rows), counts))

    def lone_levels(self, codes: Floats) -> NDArray[np.intp]:
        """The rows whose level, in a column of codes, no other row or group has."""
        rows = np.flatnonzero(~np.isnan(codes))
        levels = codes[rows].astype(np.intp)
        units = rows if self.groups is None else self.groups[rows]
        some_unit = np.empty(levels.max(initial=0) + 1, np.intp)
        some_unit[levels] = units
        is_shared = np.bincount(levels, units != some_unit[levels]) > 0
        return rows[~is_shared[levels]]

    def given_positions(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows if self.positions is None else self.positions[rows]


# For a bag that scikit-learn or a cluster drew. No real fit has 0 rows, so `n_given=0` marks it.
UNKNOWN_BAG = Sampling(0, None, None, 0, True)


@dataclass(frozen=True, eq=False)
class BagPlan:
    """How one fit draws bags. Called with members' numbers, it is a `BagSampler`."""

    seed: int
    sampling: Sampling
    weights: Floats | None
    balanced: Labels | None  # to weigh the classes evenly within each bag
    n_features: int
    n_drawn_features: int | None
    replace_features: bool

    def by_class_weight(self, y: NDArray[Any], scale: float) -> "BagPlan":
        """Draw the classes that the weights favour more often, and weigh their rows less."""
        sampling, groups = self.sampling, self.sampling.groups
        if self.weights is None or not sampling.leaves_rows_out:
            return self
        if (favour := class_favour(y, self.weights)) is None:
            return self
        if groups is not None:
            favour = np.bincount(groups, favour) / np.bincount(groups)
        rates = draw_rates(favour, sampling.n_draws / sampling.n_units, sampling.replace, scale)
        draws = rates if sampling.replace else chances_in_bag(rates)
        sampling = replace(
            sampling, rates=rates, n_draws=min(max(round(draws.sum()), 1), MAX_DRAWS)
        )
        weights = self.weights / (draws if groups is None else draws[groups])
        weights /= weights.min()
        return replace(
            self, sampling=sampling, weights=None if np.allclose(weights, 1) else weights
        )

    def seeds(self, members: range) -> list[int]:
        return [derive_seed(self.seed, member) for member in members]

    def __call__(self, members: range) -> Bags:
        seeds = self.seeds(members)
        counts = self.sampling.counts(seeds)
        weights: Any = self.weights
        if self.balanced:
            bags = counts if weights is None else counts * weights
            totals = [apply_class_weight("balanced", self.balanced, bag) for bag in bags]
            weights = np.array(totals) / np.maximum(counts, 1)
        features = None
        if self.n_drawn_features:
            features = draw_features(
                seeds, self.n_features, self.n_drawn_features, replace=self.replace_features
            )
        return Bags(counts, weights, features, seeds, self.sampling.groups)
