"""A model as a list of objects in JSON, each of which refers only to those before it."""

import math
from typing import Any

import numpy as np

from cobblers.storage.model_file.archive import ArchiveReader, ArchiveWriter
from cobblers.storage.model_file.arrays import RAW_KINDS, read_array, write_array
from cobblers.storage.model_file.audit import audit_skops
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.estimators import ESTIMATORS, EstimatorRecord
from cobblers.storage.model_file.foreign import build_foreign, split_foreign
from cobblers.storage.model_file.forms import FORMS, form_name
from cobblers.storage.model_file.limits import MAX_DEPTH, MAX_OBJECTS, limit
from cobblers.storage.model_file.records import RECORDS, Record

OURS: dict[str, Record | EstimatorRecord] = {**RECORDS, **ESTIMATORS}
_NAMES = {record.kind: name for name, record in OURS.items()}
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
            self._written[id(value)] = value, len(self._objects) - 1
        return {"object": self._written[id(value)][1]}

    def _object(self, value: Any, depth: int) -> dict[str, Any]:
        if name := _NAMES.get(type(value)):
            described, fields = {"type": name}, OURS[name].split(value)
        else:
            content, fields = split_foreign(value)
            described = {"type": _FOREIGN, "entry": self._archive.add_skops(content)}
        return described | {"fields": {k: self._value(v, depth + 1) for k, v in fields.items()}}


class DocumentReader:
    def __init__(self, archive: ArchiveReader, trusted: set[str]) -> None:
        self._archive, self._trusted = archive, trusted
        self._objects: list[tuple[Any, int, int]] = []  # each with its depth and its size
        self._depth = self._size = 0  # so far, of the object that is being read

    def model(self, document: dict[str, Any]) -> Any:
        objects, budget = document["objects"], self._archive.budget
        limit(len(objects), MAX_OBJECTS, "objects")
        files = {
            index: self._archive.content(described["entry"])
            for index, described in enumerate(objects)
            if described["type"] == _FOREIGN
        }
        allowed = audit_skops(list(files.values()), self._trusted, budget)
        for index, described in enumerate(objects):
            name, self._depth, self._size = described["type"], 0, 1
            fields = {key: self._value(stored, 1) for key, stored in described["fields"].items()}
            if index in files:
                value = build_foreign(files.pop(index), fields, allowed)
            else:
                require(name in OURS, f"an object has the unknown type {name!r}")
                value = OURS[name].build(name, fields, budget)
            self._objects.append((value, self._depth, self._size))
        self._size = 0
        return self._value(document["model"], 0)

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
            require(0 <= parts < len(self._objects), "an object refers to itself or a later one")
            value, object_depth, object_size = self._objects[parts]
            self._reach(depth + object_depth)
            self._size += object_size
            limit(self._size, MAX_OBJECTS, "objects")
            return value
        require(name in FORMS, f"a value has the unknown form {name!r}")
        return FORMS[name].build(*[self._value(part, depth + 1) for part in parts])

    def _reach(self, depth: int) -> None:
        limit(depth, MAX_DEPTH, "levels of nesting")
        self._depth = max(self._depth, depth)
