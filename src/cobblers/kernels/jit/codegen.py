"""Teach Numba the operations that are written as portable LLVM code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cobblers.kernels.jit.registry import (
    ALIKE,
    INT32,
    INT64,
    LANES,
    MASK,
    Operation,
    VectorOperator,
)

_SCALAR_NAMES = {"double": "float64", "float": "float32", "i64": "int64"}


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, llvm: Any) -> None:
        self.llvm = llvm
        super().__init__(str(llvm))


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _operand_type(kinds: tuple[Any, ...]) -> Any:
    vectors = (kind.llvm for kind in kinds if isinstance(kind, Vector))
    return next((vector for vector in vectors if vector != MASK), LANES)


class Call:
    """One call being compiled: its arguments, and the means to emit code for it."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.ir = context, builder
        self.types, self.values = signature.args, arguments

    def scalar(self, position: int, kind: str) -> Any:
        """An argument as a scalar of the named type."""
        value, given = self.values[position], self.types[position]
        return self.context.cast(self.ir, value, given, getattr(types, kind))

    def data(self, position: int) -> Any:
        """A pointer to the first item of an array."""
        return self._array(position).data

    def vector(self, position: int) -> Any:
        """An argument as a vector; a scalar is spread like the call's other vectors."""
        if isinstance(self.types[position], Vector):
            return self.values[position]
        like = _operand_type(self.types)
        item = self.scalar(position, _SCALAR_NAMES[str(like.element)])
        return self.shuffle(self.ir.insert_element(like(None), item, INT32(0)), [0] * like.count)

    def flat_view(self) -> Any:
        """The first argument, a C-ordered array, with one dimension."""
        array = self._array(0)
        flat = self.context.make_array(self.types[0].copy(ndim=1))(self.context, self.ir)
        size = array.itemsize
        self.context.populate_array(
            flat, data=array.data, shape=[array.nitems], strides=[size], itemsize=size, meminfo=None
        )
        return flat._getvalue()

    def shuffle(self, vector: Any, picks: list[int], second: Any = None) -> Any:
        """Lanes by number. A number past the end goes on into `second`, or gives zero."""
        order = ir.VectorType(INT32, len(picks))(picks)
        return self.ir.shuffle_vector(vector, second or vector.type(None), order)

    def address(self, count: int, shift: Any = None) -> Any:
        """A pointer to `count` items of the first argument, at the offset in the second."""
        array, offset = self._array(0), self.scalar(1, "int64")
        offset = offset if shift is None else self.ir.add(offset, shift)
        if self.context.enable_boundscheck:
            for index in (offset, self.ir.add(offset, INT64(count - 1))):
                cgutils.do_boundscheck(self.context, self.ir, index, array.nitems)
        items = ir.VectorType(self.context.get_data_type(self.types[0].dtype), count)
        return self.ir.bitcast(self.ir.gep(array.data, [offset]), items.as_pointer())

    def word(self, shift: Any = None) -> Any:
        return self.ir.load(self.ir.bitcast(self.address(4, shift), INT32.as_pointer()), align=1)

    def as_lanes(self, items: Any) -> Any:
        if isinstance(items.type.element, ir.IntType):
            return self.ir.sitofp(items, LANES)
        return self.ir.fpext(items, LANES)

    def extreme(self, comparison: str, first: Any, second: Any) -> Any:
        return self.ir.select(self.ir.fcmp_ordered(comparison, first, second), first, second)

    def fold(self, combine: Callable[[Any, Any], Any]) -> Any:
        vector = self.values[0]
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = combine(self.shuffle(vector, low), self.shuffle(vector, high))
        return self.ir.extract_element(vector, INT32(0))

    def _array(self, position: int) -> Any:
        kind = self.context.make_array(self.types[position])
        return kind(self.context, self.ir, self.values[position])


def register_operation(operation: Operation) -> None:
    """Unlike Numba's `intrinsic` and `overload`, this compiles nothing of its own."""
    emit, named = operation

    def result(a: Any = None, b: Any = None, c: Any = None) -> Any:
        if named is ALIKE:
            return Vector(_operand_type((a, b, c)))
        if callable(named) and not isinstance(named, ir.Type):
            return named(a)
        return getattr(types, named) if isinstance(named, str) else Vector(named)

    type_callable(emit)(lambda _: result)
    _lower(emit, emit, types.VarArg(types.Any))


def register_vector_operator(vector_operator: VectorOperator) -> None:
    operator, emit, result = vector_operator

    def infer(a: Any, b: Any) -> Any:
        vector = next((kind for kind in (a, b) if isinstance(kind, Vector)), None)
        return vector and (Vector(result) if result else vector)

    type_callable(operator)(lambda _: infer)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        _lower(operator, lambda call: emit(call.ir, call.vector(0), call.vector(1)), *kinds)


def _lower(key: Any, emit: Callable[[Call], Any], *kinds: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = emit(Call(context, builder, signature, arguments))
        return context.get_dummy_value() if signature.return_type is types.none else result

    lower_builtin(key, *kinds)(generate)
