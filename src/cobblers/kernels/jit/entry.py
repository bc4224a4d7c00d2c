"""The C function through which Python calls a kernel.

It uses only Python's stable interface and the layout of NumPy 2's arrays, so it runs without Numba
and under any version of Python.
"""

from types import NoneType
from typing import Any

from llvmlite import ir
from numba import from_dtype, types

from cobblers.kernels.jit.registry import DOUBLE, INT32, INT64
from cobblers.kernels.jit.signatures import Array, Struct, Type

_BYTE, _VOID = ir.IntType(8), ir.VoidType()
_OBJECT = _BYTE.as_pointer()
# Offsets in bytes past the header that all objects have: of PyArrayObject, then of its dtype.
_DATA, _NDIM, _SHAPE, _STRIDES, _DTYPE, _FLAGS = 0, 8, 16, 24, 40, 48
_KIND, _BYTE_ORDER, _ITEM_SIZE = 8, 10, 24
_LAYOUT_FLAGS = {"C": 1, "F": 2, "A": 0}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, NoneType: types.none}


def numba_type(kind: Type) -> Any:
    if isinstance(kind, Array):
        return types.Array(from_dtype(kind.dtype), kind.ndim, kind.layout)
    if isinstance(kind, Struct):
        return types.BaseTuple.from_types(list(map(numba_type, kind.fields)), kind.kind)
    return _SCALARS[kind]


class EntryPoint:
    """Emits `name(self, arguments, count)`, which returns NotImplemented for other types."""

    def __init__(self, context: Any, module: Any, name: str) -> None:
        kind = ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT.as_pointer(), INT64])
        self._context, self._function = context, ir.Function(module, kind, name)
        self._builder = ir.IRBuilder(self._function.append_basic_block())
        self._mismatch = self._function.append_basic_block()

    def emit(self, compiled: Any, signature: Struct) -> None:
        builder, (_, arguments, count) = self._builder, self._function.args
        self._require_equal(count, len(signature.fields))
        values = [
            self._unbox(builder.load(builder.gep(arguments, [INT64(position)])), kind)
            for position, kind in enumerate(signature.fields)
        ]
        self._require_equal(builder.ptrtoint(self._call("PyErr_Occurred", _OBJECT), INT64), 0)
        thread = self._call("PyEval_SaveThread", _OBJECT)
        status, result = self._context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, values
        )
        self._call("PyEval_RestoreThread", _VOID, thread)
        with builder.if_then(status.is_error, likely=False):  # only a bounds check can fail
            message = self._text(f"An index in {compiled.fndesc.qualname} is out of bounds.")
            self._call("PyErr_SetString", _VOID, self._constant("index_error"), message)
            builder.ret(_OBJECT(None))
        builder.ret(self._box(result, compiled.signature.return_type))

        builder.position_at_end(self._mismatch)
        self._call("PyErr_Clear", _VOID)
        builder.ret(self._new_reference("not_implemented"))

    def _unbox(self, value: Any, kind: Type) -> Any:
        builder = self._builder
        if isinstance(kind, Array):
            return self._unbox_array(value, kind)
        if isinstance(kind, Struct):
            self._require_equal(self._call("PyTuple_Size", INT64, value), len(kind.fields))
            fields = [
                self._unbox(self._call("PyTuple_GetItem", _OBJECT, value, INT64(position)), field)
                for position, field in enumerate(kind.fields)
            ]
            return self._context.make_tuple(builder, numba_type(kind), fields)
        if kind is NoneType:
            self._require(builder.icmp_unsigned("==", value, self._constant("none")))
            return self._context.get_dummy_value()
        if kind is bool:
            return builder.icmp_signed(">", self._call("PyObject_IsTrue", INT32, value), INT32(0))
        if kind is int:
            return self._call("PyLong_AsLongLong", INT64, value)
        return self._call("PyFloat_AsDouble", DOUBLE, value)

    def _unbox_array(self, value: Any, kind: Array) -> Any:
        builder, flag = self._builder, INT32(_LAYOUT_FLAGS[kind.layout])
        is_array = self._call("PyObject_IsInstance", INT32, value, self._constant("ndarray"))
        self._require_equal(is_array, 1)
        dtype = self._field(value, _DTYPE, _OBJECT)
        checks = [
            ("==", self._field(value, _NDIM, INT32), INT32(kind.ndim)),
            ("==", builder.and_(self._field(value, _FLAGS, INT32), flag), flag),
            ("==", self._field(dtype, _KIND, _BYTE), _BYTE(ord(kind.dtype.kind))),
            ("==", self._field(dtype, _ITEM_SIZE, INT64), INT64(kind.dtype.itemsize)),
            ("!=", self._field(dtype, _BYTE_ORDER, _BYTE), _BYTE(ord(">"))),
        ]
        for check in checks:
            self._require(builder.icmp_unsigned(*check))

        def by_axis(offset: int) -> list[Any]:
            items = self._field(value, offset, INT64.as_pointer())
            return [builder.load(builder.gep(items, [INT64(axis)])) for axis in range(kind.ndim)]

        array = self._context.make_array(numba_type(kind))(self._context, builder)
        self._context.populate_array(
            array,
            data=self._field(value, _DATA, array.data.type),
            shape=by_axis(_SHAPE),
            strides=by_axis(_STRIDES),
            itemsize=kind.dtype.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    def _box(self, result: Any, kind: Any) -> Any:
        if kind == types.none:
            return self._new_reference("none")
        if isinstance(kind, types.BaseTuple):
            boxed = self._call("PyTuple_New", _OBJECT, INT64(len(kind)))
            for position, item_kind in enumerate(kind):
                item = self._box(self._builder.extract_value(result, position), item_kind)
                self._call("PyTuple_SetItem", INT32, boxed, INT64(position), item)
            return boxed
        if isinstance(kind, types.Float):
            number = self._context.cast(self._builder, result, kind, types.float64)
            return self._call("PyFloat_FromDouble", _OBJECT, number)
        number = self._context.cast(self._builder, result, kind, types.int64)
        is_truth = isinstance(kind, types.Boolean)
        return self._call("PyBool_FromLong" if is_truth else "PyLong_FromLongLong", _OBJECT, number)

    def _require(self, condition: Any) -> None:
        passed = self._function.append_basic_block()
        self._builder.cbranch(condition, passed, self._mismatch)
        self._builder.position_at_end(passed)

    def _require_equal(self, value: Any, expected: int) -> None:
        self._require(self._builder.icmp_signed("==", value, value.type(expected)))

    def _field(self, value: Any, offset: int, kind: Any) -> Any:
        address = self._builder.gep(value, [INT64(object.__basicsize__ + offset)])
        return self._builder.load(self._builder.bitcast(address, kind.as_pointer()))

    def _call(self, name: str, result: Any, *arguments: Any) -> Any:
        module, kind = self._function.module, ir.FunctionType(result, [a.type for a in arguments])
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return self._builder.call(function, arguments)

    def _constant(self, name: str) -> Any:
        """One of the loader's `CONSTANTS`."""
        module, symbol = self._function.module, f"cobblers_{name}"
        return module.globals.get(symbol) or ir.GlobalVariable(module, _BYTE, symbol)

    def _new_reference(self, name: str) -> Any:
        self._call("Py_IncRef", _VOID, self._constant(name))
        return self._constant(name)

    def _text(self, text: str) -> Any:
        return self._context.insert_const_string(self._function.module, text)
