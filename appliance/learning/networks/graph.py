"""Writes VGG branches as one ONNX graph, using only operators that TensorRT supports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, load_from_string, numpy_helper

from appliance.core.arrays import Array
from appliance.iris.regions import REGIONS, Preprocessing

Layer = tuple[Array, Array]  # weights, bias
Blocks = Sequence[Sequence[Layer]]

HALVING_KERNEL = 4  # a kernel of this side takes steps of two pixels. VGG's others are 3x3.


def stride_of(shape: Sequence[int]) -> int:
    """The stride of a convolution whose weights have this shape."""
    return 2 if shape[-1] == HALVING_KERNEL else 1


@dataclass(frozen=True)
class BranchWeights:
    """The paper's features are its second dense layer's output.

    Without dense layers they are the means of the last block's channels. Earlier blocks still tell exposure
    and contrast, which a classifier would take as short cuts.
    """

    blocks: Blocks
    dense: Sequence[Layer] = ()

    @property
    def features(self) -> int:
        return len((self.dense or self.blocks[-1])[-1][1])

    @property
    def arrays(self) -> list[Array]:
        return [array for layers in (*self.blocks, self.dense) for layer in layers for array in layer]

    def with_arrays(self, arrays: Iterator[Array]) -> "BranchWeights":
        """The same shape, filled in the order of `arrays`."""
        *blocks, dense = (
            [(next(arrays), next(arrays)) for _ in layers] for layers in (*self.blocks, self.dense)
        )
        return BranchWeights(blocks, dense)


def feature_name(region: str) -> str:
    return f"{region}_features"


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._weights: dict[str, Array] = {}

    def add(self, operator: str, *inputs: str | Array, output: str = "", **attributes: Any) -> str:
        """Appends a node and returns the name of its output. Arrays become stored weights."""
        output = output or f"{operator}_{len(self._nodes)}"
        names = []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}_{index}")
            if not isinstance(value, str):
                self._weights[names[-1]] = np.asarray(value, np.float32)
        self._nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def convolutions(self, source: str, blocks: Blocks) -> list[str]:
        """VGG's convolutions, with pooling between the blocks. Returns each block's output."""
        outputs: list[str] = []
        for block in blocks:
            if outputs:
                source = self.halve(source)
            for weights, bias in block:
                strides = [stride_of(weights.shape)] * 2
                source = self.add(
                    "Relu", self.add("Conv", source, weights, bias, strides=strides, pads=[1] * 4)
                )
            outputs.append(source)
        return outputs

    def halve(self, source: str) -> str:
        """An odd size is rounded up, so that a ring keeps its last row."""
        return self.add("MaxPool", source, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)

    def serialise(self, inputs: Mapping[str, Sequence[int]], outputs: Mapping[str, Sequence[int]]) -> bytes:
        ins, outs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side.items()]
            for side in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "irispad", ins, outs)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        # Last, because each helper copies what it is given, and the paper's weights take 1.7 GB.
        for name, array in self._weights.items():
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model.SerializeToString()


def branches_graph(branches: Mapping[str, BranchWeights], preprocessing: Preprocessing) -> bytes:
    """Input `<region>` gives output `<region>_features`."""
    graph = Graph()
    for region, weights in branches.items():
        end = graph.convolutions(region, weights.blocks)[-1]
        end = graph.halve(end) if weights.dense else graph.add("GlobalAveragePool", end)
        features = graph.add("Flatten", end)
        for layer in weights.dense:
            features = graph.add("Relu", graph.add("Gemm", features, *layer, transB=1))
        graph.add("Concat", features, axis=1, output=feature_name(region))
    return graph.serialise(
        {region: preprocessing.shape(region) for region in branches},
        {feature_name(region): (1, weights.features) for region, weights in branches.items()},
    )


def pooled_branches(network: bytes) -> dict[str, BranchWeights]:
    """The weights that `branches_graph` wrote, for branches without dense layers."""
    graph = load_from_string(network).graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    branches: dict[str, list[list[Layer]]] = {}
    for node in graph.node:
        if node.input[0] in REGIONS:
            blocks = branches[node.input[0]] = [[]]
        if node.op_type == "MaxPool":
            blocks.append([])
        elif node.op_type == "Conv":
            blocks[-1].append((arrays[node.input[1]], arrays[node.input[2]]))
    return {region: BranchWeights(blocks) for region, blocks in branches.items()}
