"""The types of a kernel's arguments: as its annotations declare them, and as a call has them."""

from collections.abc import Callable, Sequence
from itertools import product
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, Union, get_args, get_origin

import numpy as np


class Array(NamedTuple):
    """As the metadata of an `Annotated` array, it declares what is compiled ahead of time."""

    dtype: Any
    ndim: int = 1
    layout: Literal["C", "F", "A"] = "C"  # by rows, by columns, or with any strides


class Struct(NamedTuple):
    """A named tuple, or with `kind=tuple` the arguments of a call."""

    kind: type
    fields: tuple["Type", ...]


Type: TypeAlias = Array | Struct | type  # the last is int, float, bool or NoneType

_SCALARS = (int, float, bool)


def declared_signatures(function: Callable[..., Any]) -> list[Struct]:
    """One for each combination of the alternatives in the annotations."""
    return _combinations(tuple, _annotations(function))


def signature_of(function: Callable[..., Any], arguments: Sequence[Any]) -> Struct:
    """The first declared signature that takes these arguments, or else their own."""
    given = _struct_of(tuple, arguments, _annotations(function))
    return next((known for known in declared_signatures(function) if _takes(known, given)), given)


def _annotations(owner: Any) -> list[Any]:
    hints = getattr(owner, "__annotations__", {})
    return [hint for name, hint in hints.items() if name != "return"]


def _combinations(kind: type, hints: Sequence[Any]) -> list[Struct]:
    return [Struct(kind, fields) for fields in product(*map(_alternatives, hints))]


def _alternatives(hint: Any) -> Sequence[Type]:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return [kind for member in get_args(hint) for kind in _alternatives(member)]
    if origin is Annotated:
        return [array._replace(dtype=np.dtype(array.dtype)) for array in hint.__metadata__]
    if origin is tuple:
        return _combinations(tuple, get_args(hint))
    if hint in (*_SCALARS, NoneType):
        return [hint]
    return _combinations(hint, _annotations(hint)) if hasattr(hint, "_fields") else []


def _struct_of(kind: type, values: Sequence[Any], hints: Sequence[Any]) -> Struct:
    return Struct(kind, tuple(_type_of(*pair) for pair in zip(values, hints, strict=True)))


def _type_of(value: Any, hint: Any) -> Type:
    if isinstance(value, np.ndarray) and value.dtype.isnative and not value.dtype.hasobject:
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return Array(value.dtype, value.ndim, layout)  # type: ignore[arg-type]
    if isinstance(value, tuple):
        return _struct_of(type(value), value, _annotations(type(value)))
    if value is None:
        return NoneType
    if hint in _SCALARS:
        return hint  # type: ignore[no-any-return]
    raise TypeError(f"A kernel cannot take a {type(value).__name__} for {hint}.")


def _takes(declared: Type, given: Type) -> bool:
    if isinstance(declared, Struct) and isinstance(given, Struct):
        return declared.kind is given.kind and all(map(_takes, declared.fields, given.fields))
    if isinstance(declared, Array) and isinstance(given, Array) and declared.layout == "A":
        return declared[:2] == given[:2]
    return declared == given
