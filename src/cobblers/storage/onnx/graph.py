"""Build an ONNX graph one operator at a time. Only this module imports `onnx`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import AttributeProto, ModelProto, helper, numpy_helper

_ML = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsembleRegressor")
# The oldest sets that have every operator in float64, so that older runtimes open the file too.
_OPERATOR_SETS = {"": 17, _ML: 4}
_IR_VERSION = 9


class Graph:
    """Values are known by name. An operand that is not a name becomes a constant."""

    def __init__(self) -> None:
        self._model = helper.make_model(
            helper.make_graph([], "cobblers", [], []),
            opset_imports=[helper.make_opsetid(*each) for each in _OPERATOR_SETS.items()],
            ir_version=_IR_VERSION,
            producer_name="cobblers",
        )
        self._graph = self._model.graph
        self._names: set[str] = set()
        self.shared: dict[Any, Any] = {}  # values that several parts of a model need

    def input(self, name: str, dtype: Any, *shape: int) -> str:
        """Declare the inputs first, so that they get the names that they ask for."""
        name = self._unused(name)
        self._graph.input.append(_declaration(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: Any, *shape: int) -> None:
        name = self._unused(name)
        self._graph.node.add(name=name, op_type="Identity", input=[value], output=[name])
        self._graph.output.append(_declaration(name, dtype, shape))

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.apply_many(operator, 1, *operands, **attributes)[0]

    def apply_many(
        self, operator: str, n_results: int, *operands: Any, **attributes: Any
    ) -> list[str]:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        results = [self._unused(f"{operator}_{len(self._names)}") for _ in range(n_results)]
        domain = _ML if operator in _ML_OPERATORS else ""
        # ONNX Runtime names a fused node after its parts, and nameless ones would then clash.
        node = self._graph.node.add(
            name=results[0], op_type=operator, domain=domain, input=inputs, output=results
        )
        for name, value in attributes.items():
            if not isinstance(value, np.ndarray):
                node.attribute.append(helper.make_attribute(name, value))
            elif name.endswith("tensor"):
                node.attribute.append(helper.make_attribute(name, numpy_helper.from_array(value)))
            else:
                _fill_list(node.attribute.add(name=name), value)
        return results

    def cast(self, value: str, dtype: Any) -> str:
        return self.apply("Cast", value, to=_element_type(dtype))

    def for_each_row(self, values: NDArray[np.float64]) -> str:
        """[row, value]"""
        n_rows = self.apply("Shape", self._graph.input[0].name, end=1)
        return self.apply("Expand", values, self.apply("Concat", n_rows, [1], axis=0))

    def finish(self) -> ModelProto:
        return self._model

    def _constant(self, value: Any) -> str:
        name = self._unused(f"constant_{len(self._names)}")
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _unused(self, name: str) -> str:
        while not name or name in self._names:
            name += "_"
        self._names.add(name)
        return name


def _element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _declaration(name: str, dtype: Any, shape: tuple[int, ...]) -> Any:
    return helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *shape])


def _fill_list(attribute: AttributeProto, values: NDArray[Any]) -> None:
    """`make_attribute` checks each entry in Python, which is too slow for millions of nodes."""
    if values.dtype.kind == "f":
        attribute.type = AttributeProto.FLOATS
        attribute.floats.extend(values.tolist())
    elif values.dtype.kind == "i":
        attribute.type = AttributeProto.INTS
        attribute.ints.extend(values.tolist())
    else:
        attribute.type = AttributeProto.STRINGS
        attribute.strings.extend(values.tolist())
