"""Texts as TF-IDF vectors of hashed n-grams, and a linear model of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from cobblers.base.caches import FieldsOnly
from cobblers.kernels.layout import Floats, Ints, Longs
from cobblers.kernels.ngrams import MOST_PER_CHARACTER, count_ngrams

MOST_CHARACTERS = 2000  # of one text; the rest is not read
_BLOCK_ROWS = 1024


class Ngrams(NamedTuple):
    """The rows of a sparse matrix, none of which is empty."""

    starts: Longs
    buckets: Ints
    counts: Ints
    keys: Longs  # a hash of each whole text

    def tf_idf(self, idf: Floats) -> Floats:
        """The entries, given the IDF of each, scaled so that every row has a length of 1."""
        values = (1 + np.log(self.counts)) * idf
        norms = np.sqrt(np.add.reduceat(values * values, self.starts[:-1]))
        return np.asarray(values / np.repeat(norms, np.diff(self.starts)))


def ngram_blocks(texts: pl.Series, n_buckets: int) -> Iterator[Ngrams]:
    """The n-grams of some rows at a time. Letter case and spacing make no difference."""
    plain = texts.fill_null("").str.head(MOST_CHARACTERS).str.normalize("NFKC").str.to_lowercase()
    padded = " " + plain.str.replace_all(r"\s+", " ").str.strip_chars() + " "
    for first in range(0, len(padded), _BLOCK_ROWS):
        block = padded.slice(first, _BLOCK_ROWS)
        codes = np.frombuffer("".join(block).encode("utf-32-le"), "<i4").astype(np.int32)
        bounds = np.append(0, block.str.len_chars().to_numpy().cumsum(dtype=np.int64))
        starts, keys = np.zeros(len(block) + 1, np.int64), np.empty(len(block), np.int64)
        buckets, counts = np.empty((2, MOST_PER_CHARACTER * len(codes)), np.int32)
        count_ngrams(codes, bounds, np.full(n_buckets, -1, np.int64), starts, buckets, counts, keys)
        yield Ngrams(starts, buckets[: starts[-1]].copy(), counts[: starts[-1]].copy(), keys)


def text_lengths(texts: pl.Series) -> Longs:
    """In characters. A missing text is empty."""
    return texts.str.strip_chars().str.len_chars().fill_null(0).to_numpy().astype(np.int64)


@dataclass(frozen=True, eq=False)
class TextModel(FieldsOnly):
    """It holds hashes, and none of the training texts."""

    n_buckets: int
    buckets: Ints  # those that the training rows use
    idf: Floats  # for each of those, and then for any other
    slopes: Floats  # [score, place in `idf`]
    keys: Longs  # ascending: the texts that are levels, if the column is a category too
    shortest: int  # of the training texts, as is the next
    longest: int

    def log_lengths(self, texts: pl.Series) -> Floats:
        """Within those of training, since a linear model would carry a chance slope far beyond."""
        return np.asarray(np.log1p(text_lengths(texts).clip(self.shortest, self.longest)))

    def read(self, texts: pl.Series) -> tuple[Floats, Longs]:
        """The scores, [score, row], and each row's level, which is past the last if unseen."""
        scores, keys = [], []
        for block in ngram_blocks(texts, self.n_buckets):
            places = self._places[block.buckets]
            values, starts = block.tf_idf(self.idf[places]), block.starts[:-1]
            scores.append([np.add.reduceat(values * row[places], starts) for row in self.slopes])
            keys.append(block.keys)
        return np.hstack(scores), self.levels_of(np.concatenate(keys))

    def levels_of(self, keys: Longs) -> Longs:
        places = np.searchsorted(self.keys, keys)
        return np.where(np.append(self.keys, -1)[places] == keys, places, len(self.keys))

    @cached_property
    def _places(self) -> Ints:
        places = np.full(self.n_buckets, len(self.buckets), np.int32)
        places[self.buckets] = np.arange(len(self.buckets))
        return places
