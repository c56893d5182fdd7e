"""Writes VGG branches as one ONNX graph, using only operators that TensorRT supports."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from appliance.iris.regions import Preprocessing
from appliance.wire.frame import Array

Layer = tuple[Array, Array]  # weights, bias
Blocks = Sequence[Sequence[Layer]]


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._weights: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, output: str = "", **attributes: Any) -> str:
        """Appends a node and returns the name of its output. Arrays become stored weights."""
        output = output or f"{operator}_{len(self._nodes)}"
        names = []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{output}_{index}")
            if not isinstance(value, str):
                self._weights.append(numpy_helper.from_array(np.asarray(value, np.float32), names[-1]))
        self._nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def convolutions(self, source: str, blocks: Blocks) -> list[str]:
        """VGG's 3x3 convolutions, with pooling between the blocks. Returns each block's output."""
        outputs: list[str] = []
        for block in blocks:
            if outputs:
                source = self.halve(source)
            for layer in block:
                source = self.add("Relu", self.add("Conv", source, *layer, kernel_shape=[3, 3], pads=[1] * 4))
            outputs.append(source)
        return outputs

    def halve(self, source: str) -> str:
        return self.add("MaxPool", source, kernel_shape=[2, 2], strides=[2, 2])

    def serialise(self, inputs: Mapping[str, Sequence[int]], outputs: Mapping[str, Sequence[int]]) -> bytes:
        ins, outs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in side.items()]
            for side in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "irispad", ins, outs, self._weights)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        ).SerializeToString()


def branches_graph(branches: Mapping[str, Blocks], preprocessing: Preprocessing) -> bytes:
    """Input `<region>` gives output `<region>_features`: the mean of every channel of every block.

    Early blocks are kept because halftone dots and lens screens are only a few pixels wide.
    """
    graph = Graph()
    outputs = {}
    for region, blocks in branches.items():
        means = [
            graph.add("Flatten", graph.add("GlobalAveragePool", end))
            for end in graph.convolutions(region, blocks)
        ]
        name = graph.add("Concat", *means, axis=1, output=f"{region}_features")
        outputs[name] = (1, sum(len(block[-1][1]) for block in blocks))
    return graph.serialise({region: preprocessing.shape(region) for region in branches}, outputs)
