"""Values that JSON lacks, each as a name and a list of simpler parts."""

import datetime as dt
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from types import FunctionType
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.fields import TypeOrPath, resolve, short_name
from cobblers.storage.model_file.trusted import functions

BUNCH, REQUEST = "sklearn.utils:Bunch", "sklearn.utils.metadata_routing:MetadataRequest"


class Form(NamedTuple):
    kinds: tuple[TypeOrPath, ...]
    split: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]


class SearchIndex(NamedTuple):
    """Stands for a neighbour search tree, which is built again so that no index needs trusting."""

    is_ball_tree: bool
    points: NDArray[Any]
    leaf_size: int
    metric: str
    metric_parameters: dict[str, Any]


def _attributes(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _flat_items(mapping: Any) -> list[Any]:
    return [part for item in mapping.items() for part in item]


def _mapping(*parts: Any) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _pandas() -> Any:
    return import_module("pandas")


def _timestamp(instant: np.datetime64, zone: dt.tzinfo | None) -> Any:
    naive = _pandas().Timestamp(instant)
    return naive if zone is None else naive.tz_localize("UTC").tz_convert(zone)


def _object_array(shape: tuple[int, ...], is_text: bool, *items: Any) -> NDArray[Any]:
    array = np.fromiter(items, object, len(items)).reshape(shape)
    return array.astype("T") if is_text else array


def _masked_array(values: NDArray[Any], mask: NDArray[Any]) -> Any:
    require(values.shape == mask.shape, "a mask does not suit its array")
    return np.ma.MaskedArray(values, mask)


def _scalar(array: NDArray[Any]) -> Any:
    require(array.shape == (), "a scalar is an array")
    return array[()]


def _numpy_type(name: str) -> type:
    kind: type = vars(np)[name]
    require(issubclass(kind, np.generic), f"{name!r} is not a type of NumPy scalar")
    return kind


def _function(name: str) -> Callable[..., Any]:
    require(name in functions(), f"{name!r} is not a function that a file may name")
    return functions()[name]


def _function_name(function: Any) -> str | None:
    return {listed: name for name, listed in functions().items()}.get(function)


def _family(name: str) -> Any:
    """SciPy's family of distributions with this name, or None."""
    from scipy import stats

    family = vars(stats).get(name)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None


def _distribution(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    require(_family(name), f"{name!r} is not a distribution")
    return _family(name)(*args, **keywords)


def _is_distribution(value: Any) -> bool:
    """Whether it is one of SciPy's with its parameters, as a randomised search draws from."""
    family = getattr(value, "dist", None)
    return family is not None and type(family) is type(_family(getattr(family, "name", "")))


def _random_state(name: str, key: NDArray[Any], position: int, *gaussian: Any) -> Any:
    require(key.shape == (624,) and 0 <= position <= 624, "a random state is out of range")
    state: Any = np.random.RandomState(0)
    state.set_state((name, key, position, *gaussian))
    return state


def _sparse(name: str) -> Form:
    kind = f"scipy.sparse:{name}"

    def build(shape: tuple[int, int], *arrays: NDArray[Any]) -> Any:
        require(len(arrays) == 3, "a sparse matrix lacks a part")
        matrix = resolve(kind)(arrays, shape=shape)
        matrix.check_format(full_check=True)
        require((np.diff(matrix.indptr) >= 0).all(), "a sparse matrix's rows overlap")
        return matrix

    return Form((kind,), _attributes("shape", "data", "indices", "indptr"), build)


def _search_tree(*parts: Any) -> Any:
    from sklearn.neighbors import BallTree, KDTree

    index = SearchIndex(*parts)
    kind = BallTree if index.is_ball_tree else KDTree
    return kind(index.points, index.leaf_size, index.metric, **index.metric_parameters)


def _requests_of(request: Any) -> list[Any]:
    owner = request.owner if isinstance(request.owner, str) else type(request.owner).__name__
    methods = {name: part for name, part in vars(request).items() if hasattr(part, "add_request")}
    return [owner, {name: method.requests for name, method in methods.items()}]


def _request(owner: str, methods: dict[str, dict[str, Any]]) -> Any:
    request = resolve(REQUEST)(owner=owner)
    for method, aliases in methods.items():
        for parameter, alias in aliases.items():
            vars(request)[method].add_request(param=parameter, alias=alias)
    return request


_DAY, _CLOCK = ("year", "month", "day"), ("hour", "minute", "second", "microsecond", "tzinfo")

FORMS = {
    "float": Form((), lambda x: [x.hex()], float.fromhex),  # NaN and the infinities
    "complex": Form((complex,), _attributes("real", "imag"), complex),
    "bytes": Form((bytes,), lambda x: [x.hex()], bytes.fromhex),
    "decimal": Form((Decimal,), lambda x: [str(x)], Decimal),
    "fraction": Form((Fraction,), Fraction.as_integer_ratio, lambda a, b: Fraction(int(a), b)),
    "uuid": Form((UUID,), lambda x: [x.hex], UUID),
    "tuple": Form((tuple,), list, lambda *items: items),
    "set": Form((set,), list, lambda *items: set(items)),
    "frozenset": Form((frozenset,), list, lambda *items: frozenset(items)),
    "dict": Form((dict,), _flat_items, _mapping),
    "bunch": Form((BUNCH,), _flat_items, lambda *parts: resolve(BUNCH)(**_mapping(*parts))),
    "slice": Form((slice,), _attributes("start", "stop", "step"), slice),
    "range": Form((range,), _attributes("start", "stop", "step"), range),
    "date": Form((dt.date,), _attributes(*_DAY), dt.date),
    "time": Form(
        (dt.time,), _attributes("fold", *_CLOCK), lambda fold, *at: dt.time(*at, fold=fold)
    ),
    "datetime": Form(
        (dt.datetime,),
        _attributes("fold", *_DAY, *_CLOCK),
        lambda fold, *at: dt.datetime(*at).replace(fold=fold),
    ),
    "timedelta": Form(
        (dt.timedelta,), _attributes("days", "seconds", "microseconds"), dt.timedelta
    ),
    "utc_offset": Form((dt.timezone,), lambda x: x.__getinitargs__(), dt.timezone),
    "time_zone": Form((ZoneInfo,), _attributes("key"), ZoneInfo),
    "pandas_timestamp": Form(("pandas:Timestamp",), _attributes("asm8", "tzinfo"), _timestamp),
    "pandas_timedelta": Form(
        ("pandas:Timedelta",), _attributes("asm8"), lambda x: _pandas().Timedelta(x)
    ),
    "pandas_interval": Form(
        ("pandas:Interval",),
        _attributes("left", "right", "closed"),
        lambda *parts: _pandas().Interval(*parts),
    ),
    "pandas_period": Form(
        ("pandas:Period",),
        _attributes("ordinal", "freqstr"),
        lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    ),
    "pandas_index": Form(
        ("pandas:Index",),
        lambda x: [x.to_numpy(), x.name],
        lambda x, name: _pandas().Index(x, name=name),
    ),
    "pandas_na": Form(("pandas:NAType",), lambda _: [], lambda: _pandas().NA),
    "pandas_nat": Form(("pandas:NaTType",), lambda _: [], lambda: _pandas().NaT),
    "scalar": Form((), lambda x: [np.asarray(x)], _scalar),
    "object_array": Form((), lambda x: [x.shape, x.dtype.kind == "T", *x.flat], _object_array),
    "masked_array": Form(
        ("numpy.ma:MaskedArray",), lambda x: [x.data, np.ma.getmaskarray(x)], _masked_array
    ),
    "function": Form((), lambda x: [_function_name(x)], _function),
    "distribution": Form((), lambda x: [x.dist.name, x.args, x.kwds], _distribution),
    "dtype": Form((), lambda x: [x.str], lambda name: np.dtype(str(name))),
    "numpy_type": Form((), lambda x: [x.__name__], _numpy_type),
    "random_state": Form(("numpy.random:RandomState",), lambda x: x.get_state(), _random_state),
    "csr_array": _sparse("csr_array"),
    "csr_matrix": _sparse("csr_matrix"),
    "csc_array": _sparse("csc_array"),
    "csc_matrix": _sparse("csc_matrix"),
    "search_index": Form((SearchIndex,), list, _search_tree),
    "metadata_request": Form((REQUEST,), _requests_of, _request),
}
_NAMES = {short_name(kind): name for name, form in FORMS.items() for kind in form.kinds}


def form_name(value: Any) -> str | None:
    kind = type(value)
    if kind is float:
        return "float"
    if kind is np.ndarray:
        return "object_array" if value.dtype.kind in "OT" else None
    if isinstance(value, np.generic):
        return "scalar"
    if isinstance(value, np.dtype):
        return None if value.kind in "TV" else "dtype"
    if kind is type and issubclass(value, np.generic):
        return "numpy_type"
    if kind in (np.ufunc, FunctionType):
        return "function" if _function_name(value) else None
    if kind.__module__.startswith("scipy.stats") and _is_distribution(value):
        return "distribution"
    return _NAMES.get(short_name(kind))
