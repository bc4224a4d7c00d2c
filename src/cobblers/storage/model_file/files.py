"""Save a model, and load it again."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cobblers
from cobblers.base.atomic import replacing
from cobblers.storage.model_file.archive import ArchiveReader, ArchiveWriter
from cobblers.storage.model_file.document import DocumentReader, DocumentWriter
from cobblers.storage.model_file.errors import DamagedError, RefusedError, require
from cobblers.storage.model_file.limits import MAX_BYTES, Budget
from cobblers.storage.model_file.predictor_reader import PredictorReader
from cobblers.storage.model_file.trusted import trusted_names
from cobblers.storage.predictors import SavedPredictor
from cobblers.storage.stored_reading import TABLE_NOTE, attach_layout

FORMAT = 2
_LABEL, _DOCUMENT = "cobblers.json", "model.json"
_FIRST_NAME_AT = 30  # in any zip file


def save(
    model: Any, path: str | os.PathLike[str], *, notes: Mapping[str, Any] | None = None
) -> None:
    """Write an estimator to a file that holds no pickle. If this fails, an old file stays whole.

    Parameters
    ----------
    model : estimator
        One of ours or scikit-learn's, nested in any way.
    path : str or Path
        Where to write it.
    notes : dict or None
        Anything that JSON can hold, for `read_notes`.
    """
    if not _is_estimator(model):
        raise TypeError(f"save takes an estimator, then a path. Got a {type(model).__name__}.")
    label = {"format": FORMAT, "written_by": cobblers.__version__, "notes": dict(notes or {})}
    json.dumps(label)  # notes that JSON cannot hold fail before the work
    try:
        with replacing(Path(path)) as stream, ArchiveWriter(stream) as archive:
            archive.add_json(_LABEL, label)
            archive.add_json(_DOCUMENT, DocumentWriter(archive).document(model))
    except RefusedError as error:
        raise ValueError(f"The model cannot be saved: it {error}.") from None


def load(
    path: str | os.PathLike[str], trusted: Iterable[object] = (), *, max_bytes: int = MAX_BYTES
) -> Any:
    """Read a file that `save` wrote, checking it before anything runs.

    Parameters
    ----------
    path : str or Path
        The model file.
    trusted : list of types, functions or their full names
        What the file may hold besides the fixed list. Their code may run on the file's data.
    max_bytes : int
        The most that the file may unpack to.

    Raises
    ------
    ValueError
        If the file is damaged, not a model file, of a newer format, over a limit, or holds a
        type that is not trusted. The message says which.
    """
    names = trusted_names(trusted)
    with _opened(Path(path), max_bytes) as (archive, label):
        model = DocumentReader(archive, archive.json(_DOCUMENT)).model(names)
        require(_is_estimator(model), "it holds no estimator")
        _attach_noted_layout(model, label)
        return model


def load_predictor(path: str | os.PathLike[str], n_jobs: int) -> SavedPredictor | None:
    """Just what predicts, without importing scikit-learn. None if the file needs `load`.

    A faulty file needs it too, so that `load` alone decides what is refused, and in which words.
    """
    with suppress(ValueError), _opened(Path(path), MAX_BYTES) as (archive, label):
        predictor = PredictorReader(archive, archive.json(_DOCUMENT), n_jobs).predictor()
        _attach_noted_layout(predictor, label)
        return predictor
    return None


def read_notes(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The notes that were given to `save`, without loading the model."""
    with _opened(Path(path), MAX_BYTES) as (_, label):
        return dict(label["notes"])


def _attach_noted_layout(model: Any, label: dict[str, Any]) -> None:
    """Format 1 has the reading of the table in its notes alone."""
    if label["format"] != 1 or TABLE_NOTE not in label["notes"]:
        return
    from cobblers.tables import Layout

    layout = attach_layout(model, Layout.from_json(label["notes"][TABLE_NOTE]["layout"]))
    is_covered = set(layout.names).issuperset(model.feature_names_in_)
    require(is_covered, "its record of the table does not suit the model")


def _is_estimator(model: Any) -> bool:
    return hasattr(model, "get_params") and not isinstance(model, type)


@contextmanager
def _opened(path: Path, max_bytes: int) -> Iterator[tuple[ArchiveReader, dict[str, Any]]]:
    with path.open("rb") as stream:
        # Unlike a zip's list of entries, its start survives when the file is cut short.
        start = stream.read(_FIRST_NAME_AT + len(_LABEL))
        seems_ours = start[_FIRST_NAME_AT:] == _LABEL.encode()
        try:
            with ArchiveReader(stream, Budget(max_bytes)) as archive:
                seems_ours |= _LABEL in archive.namelist()
                label = archive.json(_LABEL)
                _check_format(label)
                yield archive, label
        except RefusedError as error:
            raise ValueError(f"{path} {error}.") from None
        except ImportError as error:
            raise ValueError(f"{path} needs a module that is not installed: {error}.") from error
        except Exception as error:  # bad data can trip whatever reads it, in any way
            if not seems_ours:
                raise ValueError(f"{path} is not a cobblers model file.") from None
            is_worded = isinstance(error, DamagedError)
            fault = str(error) if is_worded else f"{type(error).__name__}: {error}"
            raise ValueError(f"{path} is damaged: {fault}.") from error


def _check_format(label: dict[str, Any]) -> None:
    version = label["format"]
    require(type(version) is int and version >= 1, "its format number is not valid")
    if version > FORMAT:
        raise RefusedError(
            f"has the newer format {version}, from cobblers {label.get('written_by')}. "
            f"This release reads up to format {FORMAT}, so upgrade cobblers"
        )
