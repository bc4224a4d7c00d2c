"""What the names of files and columns say: which member, and whether out of fold or test."""

import re
from collections.abc import Sequence
from pathlib import Path

from cobblers.base.errors import InputError, quoted
from cobblers.workflow.outputs import stem_of

_OOF_WORDS = {"oof", "oofs"}
_TEST_WORDS = {"test", "sub", "subs", "submission", "submissions"}
_PLAIN_WORDS = {"train", "val", "valid", "cv", "pred", "preds", "prediction", "predictions"}
_PROBABILITY_WORDS = {"p", "prob", "probs", "proba", "probability", "class"}


def member_name(text: str) -> str:
    """What `lgb_oof` and `test-LGB` have in common."""
    fillers = _OOF_WORDS | _TEST_WORDS | _PLAIN_WORDS
    return "_".join(word for word in _words(text) if word not in fillers)


def says_probability(text: str) -> bool:
    return not _PROBABILITY_WORDS.isdisjoint(_words(text))


def name_files(paths: Sequence[Path]) -> list[str]:
    """Distinct names from the file names, or if need be with the folders, as in `lgb/oof.csv`."""
    stems = [stem_of(path) for path in paths]
    folders = [path.absolute().parent.name for path in paths]
    for texts in stems, map("{}_{}".format, folders, stems):
        names = [member_name(text) for text in texts]
        if all(names) and len(set(names)) == len(names):
            return names
    return [str(path) for path in paths]


def sort_files(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The out-of-fold files and the test files, told by their names or their folders'."""
    oof: list[Path] = []
    test: list[Path] = []
    for path in paths:
        for words in _words(stem_of(path)), _words(path.parent.name):
            is_oof, is_test = (not marks.isdisjoint(words) for marks in (_OOF_WORDS, _TEST_WORDS))
            if is_oof != is_test:
                (oof if is_oof else test).append(path)
                break
        else:
            raise InputError(
                f"The name {quoted(path.name)} does not say whether it is out of fold or test. "
                "Put --oof, --test or --truth before it."
            )
    return oof, test


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
