"""Read `monotonic_cst` and `interaction_cst`, which give columns by position or by name."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from cobblers.columns.header import Header
from cobblers.columns.schema import Schema

_MOST_FEATURES = {"no_interactions": 1, "pairwise": 2}


class Interactions(NamedTuple):
    """The features on a path from the root lie in one of `groups`, and are at most so many.

    Every feature is in some group, and each group ascends. "pairwise" is one group of all
    features with a `most_features` of 2, since listing the pairs would take quadratic room.
    """

    groups: tuple[tuple[int, ...], ...]
    most_features: int  # with listed groups, the size of the largest


def monotonic_signs(given: Any, schema: Schema) -> tuple[int, ...] | None:
    """-1, 0 or 1 for each feature, or None if none is constrained."""
    if given is None:
        return None
    header, n_levels = schema.header, schema.n_levels
    if isinstance(given, Mapping):
        columns = column_positions(given, header, "monotonic_cst")
        if len(set(columns)) < len(columns):
            raise ValueError("monotonic_cst gives a column twice, by its name and by its position.")
        pairs = dict(zip(columns, given.values(), strict=True))
    elif _is_collection(given) and not isinstance(given, set | frozenset):
        if len(given) != len(n_levels):
            raise ValueError(
                f"monotonic_cst must have -1, 0 or 1 for each of the {len(n_levels)} features, "
                f"but it has {len(given)} values. A dict may leave features out."
            )
        pairs = dict(enumerate(given))
    else:
        raise ValueError(f"monotonic_cst must be a list, a dict or None. Got {given!r} instead.")
    signs = [0] * len(n_levels)
    for column, sign in pairs.items():
        if not isinstance(sign, Real | np.bool_) or sign not in (-1, 0, 1):
            raise ValueError(
                f"{header.describe(column)} has {sign!r} in monotonic_cst, not -1, 0 or 1."
            )
        # Two levels have only one split, so their sorted order serves.
        if sign and n_levels[column] > 2:
            raise ValueError(
                f"{header.describe(column)} is a category without an order, so monotonic_cst "
                "cannot constrain it. Make it an ordered category."
            )
        signs[column] = 1 if sign == 1 else -1 if sign else 0
    return tuple(signs) if any(signs) else None


def interaction_groups(given: Any, schema: Schema) -> Interactions | None:
    """Which features may share a path, or None if all may. Those not listed form a last group."""
    if given is None:
        return None
    every_feature = range(schema.header.n_features or 0)
    if isinstance(given, str) and given in _MOST_FEATURES:
        groups, most_features = [tuple(every_feature)], _MOST_FEATURES[given]
    elif _is_collection(given) and all(map(_is_collection, given)):
        groups = [
            tuple(sorted(set(column_positions(group, schema.header, "interaction_cst"))))
            for group in given
        ]
        unlisted = tuple(sorted(set(every_feature).difference(*groups)))
        groups = [group for group in dict.fromkeys([*groups, unlisted]) if group]
        most_features = max(map(len, groups))
    else:
        raise ValueError(
            "interaction_cst must be 'pairwise', 'no_interactions', None, or a list of groups, "
            f"each a list of column positions or names. Got {given!r} instead."
        )
    is_free = most_features >= len(every_feature)
    return None if is_free else Interactions(tuple(groups), most_features)


def _is_collection(given: Any) -> bool:
    is_other = isinstance(given, str | bytes | Mapping) or getattr(given, "ndim", 1) == 0
    return isinstance(given, Collection) and not is_other


def column_positions(columns: Collection[Any], header: Header, parameter: str) -> list[int]:
    """A whole number is always a position, even where the columns are labelled with numbers."""
    n_features, positions = header.n_features or 0, []
    for column in columns:
        if isinstance(column, Integral) and not isinstance(column, bool):
            if not 0 <= int(column) < n_features:
                raise ValueError(
                    f"{parameter} has position {column}, but those of X are 0 to {n_features - 1}."
                )
            positions.append(int(column))
        elif not isinstance(column, str):
            raise ValueError(f"{parameter} has {column!r} in place of a column's position or name.")
        elif header.labels and column in header.labels:
            positions.append(header.labels.index(column))
        else:
            lack = "no such column" if header.labels else "no column names"
            raise ValueError(f"{parameter} names {str(column)!r}, but X has {lack}.")
    return positions
