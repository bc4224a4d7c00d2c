"""Count the hashed n-grams of texts. Saved models depend on every constant here."""

from typing import Any

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Ints, Longs
from cobblers.kernels.random import STRIDE, mixed

MOST_PER_CHARACTER = 5  # no text has more n-grams than this times its length

_FIRST_IDEOGRAPH = 0x2E80  # from here on, scripts write a syllable or a word as one character
_FEWEST_LETTERS, _MOST_LETTERS = 3, 5  # an ideograph may stand alone, and takes the room of two
_CHARACTERS, _WORD, _WHOLE = 1, 2, 3  # each kind of n-gram starts its hash differently


@step
def _extended(state: Any, code: Any) -> Any:
    return mixed(state * u(STRIDE) + u(code))


@step
def _is_in_word(code: int) -> bool:
    return 97 <= code <= 122 or 48 <= code <= 57 or 0xC0 <= code < 0x2000


@step
def _add(state: Any, places: Longs, first: int, end: int, buckets: Ints, counts: Ints) -> int:
    """Count an n-gram among a text's entries, which run from `first`. Return their new end."""
    bucket = state & u(len(places) - 1)
    if places[bucket] >= first:
        counts[u(places[bucket])] += 1
        return end
    places[bucket], buckets[u(end)], counts[u(end)] = end, bucket, 1
    return end + 1


@kernel
def count_ngrams(
    codes: Ints,
    bounds: Longs,
    places: Longs,
    starts: Longs,
    buckets: Ints,
    counts: Ints,
    keys: Longs,
) -> None:
    """Runs of characters, words, pairs of words and the whole text, as rows of a sparse matrix.

    Text i is the code points `codes[bounds[i]:bounds[i + 1]]`, in lower case, with a space at each
    end. `places` holds -1 for each bucket, of which there are a power of two. `keys` gets the
    hash of each whole text.
    """
    end = 0
    for row in range(len(keys)):
        first, stop = end, bounds[row + 1]
        whole, word, previous = u(_WHOLE), u(_WORD), u(_WORD)
        for at in range(bounds[row], stop):
            code = codes[u(at)]
            whole = _extended(whole, code)
            if _is_in_word(code):
                word = _extended(word, code)
            elif word != u(_WORD):
                end = _add(word, places, first, end, buckets, counts)
                end = _add(_extended(previous, word), places, first, end, buckets, counts)
                word, previous = u(_WORD), word
            run, width = u(_CHARACTERS), 0
            for last in range(at, stop):
                width += 2 if codes[u(last)] >= _FIRST_IDEOGRAPH else 1
                if width > _MOST_LETTERS:
                    break
                run = _extended(run, codes[u(last)])
                if width >= _FEWEST_LETTERS or code >= _FIRST_IDEOGRAPH:
                    end = _add(run, places, first, end, buckets, counts)
        end = _add(whole, places, first, end, buckets, counts)
        starts[row + 1], keys[row] = end, whole >> u(1)
