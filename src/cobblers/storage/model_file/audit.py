"""Look through the skops files before anything is built. Alone, skops trusts every estimator."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import numpy as np

from cobblers.storage.model_file.archive import ArchiveReader
from cobblers.storage.model_file.arrays import RAW_KINDS
from cobblers.storage.model_file.errors import RefusedError
from cobblers.storage.model_file.limits import MAX_DEPTH, Budget, limit
from cobblers.storage.model_file.trusted import full_name, is_listed

# These are never passed to skops as trusted, so it accepts each only in its usual role.
_PLAIN = {
    *map(full_name, (bool, int, float, str, list, tuple, dict, np.ndarray)),
    *(full_name(kind) for kind in np.sctypeDict.values() if np.dtype(kind).kind in RAW_KINDS),
}


def audit_skops(files: Sequence[bytes], trusted: set[str], budget: Budget) -> set[str]:
    """Return the types that skops may build, or name all those that are refused."""
    found, refused = set(), set()
    for content in files:
        outer, *inner = _type_names(content, budget)
        found |= {outer, *inner}
        # Only the outermost object gets checked, so only the caller's may have estimators inside.
        refused |= {name for name in inner if not (outer in trusted and is_listed(name))}
        refused |= set() if is_listed(outer) else {outer}
    if names := sorted(refused - trusted - _PLAIN):
        has_trees = any(name.startswith("sklearn.tree.") for name in names)
        raise RefusedError(
            f"holds types that are not trusted: {names}. If you trust the file's source, pass "
            "them to load as `trusted`"
            + ". cobblers.from_sklearn turns scikit-learn's trees into ones that need no trust"
            * has_trees
        )
    return trusted | (found - _PLAIN)


def _type_names(content: bytes, budget: Budget) -> list[str]:
    with ArchiveReader(BytesIO(content), budget) as archive:
        nodes = list(_nodes(archive.json("schema.json"), 0))
        for node in nodes:
            if isinstance(node.get("file"), str):
                archive.content(node["file"])  # skops would unpack it whatever its size
    return [f"{node['__module__']}.{node['__class__']}" for node in nodes]


def _nodes(state: Any, depth: int) -> Iterator[dict[str, Any]]:
    limit(depth, MAX_DEPTH, "levels of nesting")
    if isinstance(state, dict) and "__loader__" in state:
        yield state
    if isinstance(state, dict | list):
        for part in state.values() if isinstance(state, dict) else state:
            yield from _nodes(part, depth + 1)
