"""A model as a list of objects in JSON, each of which refers only to those before it."""

import math
from typing import Any

import numpy as np

from cobblers.storage.model_file.archive import ArchiveReader, ArchiveWriter
from cobblers.storage.model_file.arrays import RAW_KINDS, read_array, write_array
from cobblers.storage.model_file.audit import audit_skops
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.estimators import (
    ESTIMATORS,
    SKLEARN_ESTIMATORS,
    EstimatorRecord,
    SklearnRecord,
)
from cobblers.storage.model_file.fields import resolve, short_name
from cobblers.storage.model_file.forms import FORMS, form_name
from cobblers.storage.model_file.limits import MAX_DEPTH, MAX_OBJECTS, limit
from cobblers.storage.model_file.records import RECORDS, Record

TYPES: dict[str, Record | EstimatorRecord | SklearnRecord] = {
    **RECORDS,
    **ESTIMATORS,
    **SKLEARN_ESTIMATORS,
}
_NAMES = {short_name(record.kind): name for name, record in TYPES.items()}
_FOREIGN = "skops"


class DocumentWriter:
    def __init__(self, archive: ArchiveWriter) -> None:
        self._archive = archive
        self._objects: list[dict[str, Any]] = []
        # By id. Holding each object keeps its id from being used again.
        self._written: dict[int, tuple[Any, int]] = {}

    def document(self, model: Any) -> dict[str, Any]:
        return {"model": self._value(model, 0), "objects": self._objects}

    def _value(self, value: Any, depth: int) -> Any:
        limit(depth, MAX_DEPTH, "levels of nesting")
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self._value(item, depth + 1) for item in value]
        if kind is np.ndarray and value.dtype.kind in RAW_KINDS:
            return {"array": write_array(value, self._archive)}
        if name := form_name(value):
            return {name: [self._value(part, depth + 1) for part in FORMS[name].split(value)]}
        if id(value) not in self._written:
            self._objects.append(self._object(value, depth))
            limit(len(self._objects), MAX_OBJECTS, "objects")
            self._written[id(value)] = value, len(self._objects) - 1
        return {"object": self._written[id(value)][1]}

    def _object(self, value: Any, depth: int) -> dict[str, Any]:
        name = _NAMES.get(short_name(type(value)))
        if name and resolve(TYPES[name].kind) is type(value):
            described, fields = {"type": name}, TYPES[name].split(value)
        else:
            from cobblers.storage.model_file.foreign import split_foreign  # it imports scikit-learn

            content, fields = split_foreign(value)
            described = {"type": _FOREIGN, "entry": self._archive.add_skops(content)}
        return described | {"fields": {k: self._value(v, depth + 1) for k, v in fields.items()}}


class DocumentReader:
    """Builds each object once, when it is first asked for."""

    def __init__(self, archive: ArchiveReader, document: dict[str, Any]) -> None:
        self._archive, self._root = archive, document["model"]
        self._described: list[dict[str, Any]] = document["objects"]
        limit(len(self._described), MAX_OBJECTS, "objects")
        self._built: dict[int, tuple[Any, int, int]] = {}  # each with its depth and its size
        # The object that is being read, and its depth and size so far.
        self._index, self._depth, self._size = len(self._described), 0, 0
        self._skops_files: dict[int, bytes] = {}
        self._allowed: set[str] = set()

    def model(self, trusted: set[str]) -> Any:
        """The whole model, with every object checked."""
        self._skops_files = {
            index: self._archive.content(described["entry"])
            for index, described in enumerate(self._described)
            if described["type"] == _FOREIGN
        }
        self._allowed = audit_skops(list(self._skops_files.values()), trusted, self._archive.budget)
        for index in range(len(self._described)):
            self._object(index, 0)
        return self._value(self._root, 0)

    def _object(self, index: int, depth: int) -> tuple[Any, int, int]:
        if index not in self._built:
            outer = self._index, self._depth, self._size
            self._index, self._depth, self._size = index, depth, 1
            described = self._described[index]
            value = self._build(described["type"], described["fields"], depth + 1)
            self._built[index] = value, self._depth - depth, self._size
            self._index, self._depth, self._size = outer
        return self._built[index]

    def _build(self, name: str, stored: dict[str, Any], depth: int) -> Any:
        fields = self._values(stored, depth)
        if name == _FOREIGN:
            from cobblers.storage.model_file.foreign import build_foreign

            return build_foreign(self._skops_files.pop(self._index), fields, self._allowed)
        require(name in TYPES, f"an object has the unknown type {name!r}")
        return TYPES[name].build(name, fields, self._archive.budget)

    def _values(self, stored: dict[str, Any], depth: int) -> dict[str, Any]:
        return {key: self._value(value, depth) for key, value in stored.items()}

    def _value(self, stored: Any, depth: int) -> Any:
        if depth > self._depth:
            self._reach(depth)
        if type(stored) is list:
            return [self._value(item, depth + 1) for item in stored]
        if type(stored) is not dict:
            return stored
        [(name, parts)] = stored.items()
        if name == "array":
            return read_array(parts, self._archive)
        if name == "object":
            require(0 <= parts < self._index, "an object refers to itself or a later one")
            value, object_depth, object_size = self._object(parts, depth)
            self._reach(depth + object_depth)
            self._size += object_size
            limit(self._size, MAX_OBJECTS, "objects")
            return value
        require(name in FORMS, f"a value has the unknown form {name!r}")
        return FORMS[name].build(*[self._value(part, depth + 1) for part in parts])

    def _reach(self, depth: int) -> None:
        limit(depth, MAX_DEPTH, "levels of nesting")
        self._depth = max(self._depth, depth)
