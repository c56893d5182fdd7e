"""Puts a precision into the ONNX graph itself, since TensorRT 11 has no flags for it."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from copy import deepcopy
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from appliance.core.arrays import Array
from appliance.runtime.network import InPlaceRunner, Network
from appliance.runtime.runner import Precision

FP16_MAX = 65504.0

_WEIGHTED = ("Conv", "Gemm")
_TRANSPARENT = ("Relu", "MaxPool", "Flatten", "DepthToSpace")  # exact in any precision


def with_precision(
    network: Network, precision: Precision, samples: Iterable[Mapping[str, Array]] = ()
) -> Network:
    """Inputs and outputs stay float32. `samples` calibrate INT8."""
    if precision == "fp32":
        return network
    rewrite = _Rewrite(network)
    return rewrite.to_fp16() if precision == "fp16" else rewrite.to_int8(activation_peaks(network, samples))


def activation_peaks(network: Network, samples: Iterable[Mapping[str, Array]]) -> dict[str, float]:
    """The largest magnitude that each tensor of the float32 graph takes."""
    model = deepcopy(network.model)
    exposed = {output.name for output in model.graph.output}
    hidden = [name for node in model.graph.node for name in node.output if name not in exposed]
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in hidden)
    peaks: dict[str, float] = {}
    with closing(InPlaceRunner(Network(model, network.weights))) as runner:
        for inputs in samples:
            for name, tensor in {**inputs, **runner.run(inputs)}.items():
                peaks[name] = max(peaks.get(name, 0.0), float(np.abs(tensor).max()))
    return peaks


class _Rewrite:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._model = deepcopy(network.model)
        self._weights = dict(network.weights)
        self._nodes: list[NodeProto] = []

    def to_fp16(self) -> Network:
        """Averages stay in float32: they sum thousands of values, and the classifier z-scores them."""
        halves: dict[str, str] = {}  # the float16 twin of a tensor
        singles = {tensor.name for tensor in self._model.graph.input} | set(self._weights)

        def half(name: str) -> str:
            if name in self._weights:
                self._weights[name] = self._weights[name].astype(np.float16)
                return name
            if name not in halves:
                halves[name] = self._add("Cast", [name], f"{name}_fp16", to=TensorProto.FLOAT16)
            return halves[name]

        def single(name: str) -> str:
            if name not in singles:
                singles.add(self._add("Cast", [halves[name]], name, to=TensorProto.FLOAT))
            return name

        for node in self._model.graph.node:
            if node.op_type in _WEIGHTED or (node.op_type in _TRANSPARENT and node.input[0] not in singles):
                node.input[:] = [half(name) for name in node.input]
                halves[node.output[0]] = node.output[0] = f"{node.output[0]}_fp16"
            else:
                node.input[:] = [single(name) for name in node.input]
                singles.update(node.output)
            self._nodes.append(node)
        for output in self._model.graph.output:
            single(output.name)
        return self._finish()

    def to_int8(self, peaks: Mapping[str, float]) -> Network:
        """Quantises symmetrically, as TensorRT requires, with one scale for each activation and each filter.

        The first layers stay in float32. A glint sets their range, so INT8 would leave only a few levels for
        the iris's texture.
        """
        inputs = {tensor.name for tensor in self._model.graph.input}
        for node in self._model.graph.node:
            if node.op_type in _WEIGHTED and node.input[0] not in inputs:
                source, weights = node.input[:2]
                filters = np.abs(self._weights[weights]).reshape(len(self._weights[weights]), -1)
                node.input[0] = self._quantised(source, f"{node.output[0]}_input", np.array(peaks[source]))
                node.input[1] = self._quantised(weights, weights, filters.max(axis=1), axis=0)
            self._nodes.append(node)
        return self._finish()

    def _quantised(self, source: str, prefix: str, peak: Array, **attributes: Any) -> str:
        scale, zero = f"{prefix}_scale", f"{prefix}_zero"
        self._weights[scale] = np.asarray(np.maximum(peak, 1e-6) / 127, np.float32)
        self._weights[zero] = np.zeros(peak.shape, np.int8)
        steps = self._add("QuantizeLinear", [source, scale, zero], f"{prefix}_int8", **attributes)
        return self._add("DequantizeLinear", [steps, scale, zero], f"{prefix}_rounded", **attributes)

    def _add(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self._nodes.append(
            helper.make_node(operator, inputs, [output], name=f"{operator}_{output}", **attributes)
        )
        return output

    def _finish(self) -> Network:
        graph = self._model.graph
        rewritten = helper.make_graph(self._nodes, graph.name, graph.input, graph.output)
        return self._network.with_graph(rewritten, self._weights)
