"""An ONNX graph, taken apart without copying its weights.

The paper's weights take 1.7 GB, and protobuf copies everything that it parses or writes. So protobuf gets
only the nodes, and the weights are views of the file's bytes.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper

from appliance.core.arrays import Array
from appliance.runtime.onnx_runtime import OnnxRunner

_GRAPH, _WEIGHTS, _RAW = (
    ModelProto.GRAPH_FIELD_NUMBER,
    GraphProto.INITIALIZER_FIELD_NUMBER,
    TensorProto.RAW_DATA_FIELD_NUMBER,
)
# Protobuf's wire types. A model, a graph and a tensor use no others at their top level.
_VARINT, _SIZED = 0, 2
_Chunks = Sequence[bytes | memoryview]

WHOLE_UP_TO = 256 << 20  # bytes of weights. The builder needs several times as much.
# Weights of more bytes than this, such as the paper's fully connected layers, are fed as inputs.
FED_ABOVE = 32 << 20


@dataclass(frozen=True)
class Network:
    model: ModelProto  # without its weights
    weights: dict[str, Array]

    @classmethod
    def read(cls, content: bytes) -> "Network":
        rest, graphs = _take(memoryview(content), _GRAPH)
        network = cls(ModelProto.FromString(rest), {})
        for nodes, tensors in (_take(graph, _WEIGHTS) for graph in graphs):
            network.model.graph.MergeFromString(nodes)
            network.weights.update(map(_read_tensor, tensors))
        return network

    def serialise(self) -> bytes:
        """Appends the weights as a second `graph` field, which protobuf merges into the first."""
        tensors = [chunk for item in self.weights.items() for chunk in _field(_WEIGHTS, _tensor(*item))]
        return b"".join([self.model.SerializeToString(), *_field(_GRAPH, tensors)])

    def parts(self) -> list["Network"]:
        """The whole network or, if it is too large to build at once, one branch for each output."""
        if sum(array.nbytes for array in self.weights.values()) <= WHOLE_UP_TO:
            return [self]
        return [self._branch(output.name) for output in self.model.graph.output]

    def _branch(self, output: str) -> "Network":
        graph, needed = self.model.graph, {output}
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(filter(None, node.input))
        branch = helper.make_graph(
            [node for node in graph.node if needed.intersection(node.output)],
            graph.name,
            [tensor for tensor in graph.input if tensor.name in needed],
            [tensor for tensor in graph.output if tensor.name == output],
        )
        return self.with_graph(
            branch, {name: array for name, array in self.weights.items() if name in needed}
        )

    def with_graph(self, graph: GraphProto, weights: dict[str, Array]) -> "Network":
        model = helper.make_model(
            graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version
        )
        return Network(model, weights)


class InPlaceRunner(OnnxRunner):
    """Saves memory by feeding the largest weights as inputs.

    ONNX Runtime holds three copies of a stored weight while it loads, but reads an input in place. `run`
    ignores inputs that this network does not take.
    """

    def __init__(self, network: Network, threads: int = 1, optimise: bool = True) -> None:
        self._names = [tensor.name for tensor in network.model.graph.input]
        self._fed = {name: array for name, array in network.weights.items() if array.nbytes > FED_ABOVE}
        model = deepcopy(network.model)
        model.graph.input.extend(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self._fed.items()
        )
        stored = {name: array for name, array in network.weights.items() if name not in self._fed}
        super().__init__(Network(model, stored).serialise(), threads, optimise)

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return super().run({name: inputs[name] for name in self._names} | self._fed)


def _read_tensor(message: memoryview) -> tuple[str, Array]:
    rest, raw = _take(message, _RAW)
    tensor = TensorProto.FromString(rest)
    if not raw:
        return tensor.name, numpy_helper.to_array(tensor)
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    return tensor.name, np.frombuffer(raw[0], dtype).reshape(tuple(tensor.dims))


def _tensor(name: str, array: Array) -> _Chunks:
    about = TensorProto(name=name, dims=array.shape, data_type=helper.np_dtype_to_tensor_dtype(array.dtype))
    return [about.SerializeToString(), *_field(_RAW, [array.reshape(-1).view(np.uint8).data])]


def _take(message: memoryview, number: int) -> tuple[bytes, list[memoryview]]:
    """The message without the field of that number, and that field's values."""
    rest, taken, at = [], [], 0
    while (start := at) < len(message):
        key, at = _read_varint(message, at)
        value, at = _read_varint(message, at)
        if key & 7 not in (_VARINT, _SIZED):
            raise ValueError("this is not an ONNX graph")
        size = value if key & 7 == _SIZED else 0
        at += size
        if key >> 3 == number:
            taken.append(message[at - size : at])
        else:
            rest.append(message[start:at])
    return b"".join(rest), taken


def _field(number: int, chunks: _Chunks) -> _Chunks:
    return [bytes([*_varint(number << 3 | _SIZED), *_varint(sum(map(len, chunks)))]), *chunks]


def _read_varint(message: memoryview, at: int) -> tuple[int, int]:
    end = next(end for end in range(at, len(message)) if message[end] < 128) + 1
    return sum((byte & 127) << 7 * place for place, byte in enumerate(message[at:end])), end


def _varint(value: int) -> Iterator[int]:
    while value > 127:
        yield value & 127 | 128
        value >>= 7
    yield value
