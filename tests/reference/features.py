"""N-grams as strings, and ridge regression by solving its equations."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np


def ngrams(text):
    text = " ".join(unicodedata.normalize("NFKC", text or "").lower().split())
    words, padded = re.findall("[a-z0-9\xc0-\u1fff]+", text), f" {text} "
    found = [("whole", text), *(("word", word) for word in words), *pairwise(["", *words])]
    for start in range(len(padded)):
        for stop in range(start + 1, min(start + 5, len(padded)) + 1):
            run = padded[start:stop]
            width = sum(1 + (character >= "\u2e80") for character in run)
            if width <= 5 and (width >= 3 or run[0] >= "\u2e80"):
                found.append(run)
    return Counter(found)


def text_scores(texts, y, weights, new_texts):
    """The departures from the mean that ridge regression on TF-IDF predicts for the new texts."""
    counts = [ngrams(text) for text in [*texts, *new_texts]]
    places = {gram: j for j, gram in enumerate({gram: 0 for row in counts for gram in row})}
    matrix = np.zeros((len(counts), len(places)))
    for vector, row in zip(matrix, counts, strict=True):
        vector[[places[gram] for gram in row]] = 1 + np.log(list(row.values()))
    n_uses = np.count_nonzero(matrix[: len(y)], axis=0).clip(1)
    matrix *= 1 + np.log((1 + len(y)) / (1 + n_uses))
    old, new = np.split(matrix / np.linalg.norm(matrix, axis=1, keepdims=True), [len(y)])
    centred = y - np.average(y, weights=weights)
    return new @ old.T @ np.linalg.solve(old @ old.T + np.diag(weights.mean() / weights), centred)
