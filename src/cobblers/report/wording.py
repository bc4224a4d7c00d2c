"""How the user's text, numbers and the names of scores read on the page."""

import datetime as dt
import math
import re
from numbers import Integral, Real
from typing import Any

from cobblers.base.text import plain
from cobblers.metrics.scoring import score_label

UNDEFINED = "\N{EN DASH}"
_MINUS = "\N{MINUS SIGN}"
_WIDE_AND_FIXED_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
_LOSS_PREFIX = "neg_"
_SCORE_WORDS = {"r2": "R²", "d2": "D²", "brier": "Brier"} | {
    word: word.upper() for word in ("auc", "f1", "mae", "ovo", "ovr", "rmse", "roc")
}


def visible(text: str) -> str:
    """Control characters and the marks that reorder text are spelled out, and so do nothing."""
    return text if text.isprintable() else plain(_WIDE_AND_FIXED_SPACES.sub(" ", text))


def shortened(text: str, length: int) -> str:
    """Cut from the middle, since long names often differ only at one end."""
    if len(text) <= length:
        return text
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[-tail:]}"


def fixed(value: float, decimals: int = 3) -> str:
    if not math.isfinite(value):
        return UNDEFINED
    return f"{value:z,.{decimals}f}".replace("-", _MINUS)


def rounded(value: float, digits: int = 4) -> str:
    """A number of any size, to so many significant digits."""
    if not math.isfinite(value) or value == 0:
        return fixed(value, 0)
    if not 1e-4 <= abs(value) < 1e10:
        return f"{value:.{digits - 1}e}".replace("-", _MINUS)
    return fixed(value, max(digits - 1 - math.floor(math.log10(abs(value))), 0))


def rounded_like(value: float, reference: float, digits: int = 4) -> str:
    """With as many decimals as `rounded` gives `reference`, so that the two line up."""
    shown = rounded(reference, digits)
    if "e" in shown or reference == 0:
        return rounded(value, 2)
    return fixed(value, len(shown.partition(".")[2]))


def with_error(value: float, stderr: float) -> str:
    return f"± {rounded_like(stderr, value)}" if math.isfinite(stderr) else ""


def percent(share: float) -> str:
    """Rounding never gives 0% or 100%, which would claim none or all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def cell(value: Any, digits: int = 6) -> str:
    """A value of the user's table. It may be a year or a code, so it gets no separators."""
    if value is None:
        return UNDEFINED
    if isinstance(value, dt.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return (
            f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"
        )
    return str(value)


def value_range(low: Any, high: Any) -> str:
    """With few digits, unless it takes more to tell the ends apart."""
    digits = 4 if cell(low, 3) != cell(high, 3) else 6
    return " to ".join(dict.fromkeys([cell(low, digits), cell(high, digits)]))


def is_loss(scoring: str) -> bool:
    return scoring.startswith(_LOSS_PREFIX)


def score_name(scoring: str, positive: Any = None) -> str:
    words = scoring.removeprefix(_LOSS_PREFIX).replace("_", " ").split()
    return score_label(" ".join(_SCORE_WORDS.get(word.lower(), word) for word in words), positive)


def unsigned(score: float, scoring: str) -> float:
    """scikit-learn negates a loss; the page shows it as people know it."""
    return -score if is_loss(scoring) else score
