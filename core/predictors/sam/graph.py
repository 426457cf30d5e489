"""Building an ONNX graph from a checkpoint's weights, and opening it in ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from ...arrays import Pixels, Reals
from ...workers import worker_count

Tensor = str  # a value in a graph is known by its name
Operand = Tensor | Pixels | Sequence[int]  # arrays and lists become constants

CPU = "CPUExecutionProvider"
_GPUS = "CUDA", "ROCM", "MIGraphX", "Dml"
_CONTRIBUTED = "DynamicQuantizeMatMul", "MultiHeadAttention"
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9
_MOST_THREADS = 8  # a strip or a query is too little work for more
# Without VNNI, x86 adds two products of an activation (up to 255) and a weight in 16 bits.
LARGEST_WEIGHT = 64


def providers() -> list[str]:
    """Return where graphs run: on a GPU if this build of ONNX Runtime has one, else on the CPU."""
    available = onnxruntime.get_available_providers()
    return [name for gpu in _GPUS if (name := f"{gpu}ExecutionProvider") in available] + [CPU]


def on_cpu() -> bool:
    """Tell whether graphs run on the CPU, which alone gains from quantised products."""
    return providers() == [CPU]


def quantise(matrix: Reals) -> tuple[NDArray[np.int8], Reals]:
    """Return a matrix as int8 within ±LARGEST_WEIGHT, and the scale of each of its columns."""
    scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / LARGEST_WEIGHT
    return np.rint(matrix / scale).astype(np.int8), scale


class Graph:
    """Each method appends nodes and returns the name of their result."""

    def __init__(self) -> None:
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        empty = helper.make_graph([], "sam", [], [])
        self._model = helper.make_model(empty, opset_imports=opsets, ir_version=_IR_VERSION)
        self._graph = self._model.graph

    def input(self, name: str, *shape: int | str, integer: bool = False) -> Tensor:
        """Add an input to the graph. A string in `shape` names a size that may vary by run."""
        kind = TensorProto.INT64 if integer else TensorProto.FLOAT
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> Tensor:
        name = f"{operator}{len(self._graph.node)}"
        domain = "com.microsoft" if operator in _CONTRIBUTED else ""
        inputs = [self._named(operand) for operand in operands]
        self._graph.node.append(
            helper.make_node(operator, inputs, [name], name, domain=domain, **attributes)
        )
        return name

    def reshape(self, values: Tensor, *shape: int) -> Tensor:
        """Give a tensor another shape, in which 0 keeps a size and -1 stands for what is left."""
        return self("Reshape", values, shape)

    def linear(
        self, values: Tensor, matrix: Reals, bias: Reals, *, quantised: bool = False
    ) -> Tensor:
        """Return `values @ matrix + bias`, which if `quantised` is worked out in 8-bit integers."""
        if quantised:
            return self("DynamicQuantizeMatMul", values, *quantise(matrix), "", bias)
        return self("Add", self("MatMul", values, matrix), bias)

    def layer_norm(self, values: Tensor, scale: Reals, bias: Reals, epsilon: float) -> Tensor:
        return self("LayerNormalization", values, scale, bias, epsilon=epsilon)

    def session(self, outputs: Sequence[Tensor], threads: int) -> onnxruntime.InferenceSession:
        """Return the finished graph, ready to run on `threads` threads, or for 0 on one a core."""
        for name in outputs:
            self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        onnxruntime.disable_telemetry_events()  # for Windows builds that ignore the variable
        options = onnxruntime.SessionOptions()
        # Left to choose, ONNX Runtime would also pin its threads to cores, busy or not.
        options.intra_op_num_threads = threads or worker_count(_MOST_THREADS)
        options.log_severity_level = 4  # failures are raised, and need not be printed too
        options.enable_mem_pattern = False  # it would keep a block for every shape of input
        # Threads that spin after a run would take the cores from the window.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        return onnxruntime.InferenceSession(self._model.SerializeToString(), options, providers())

    def _named(self, operand: Operand) -> Tensor:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name
