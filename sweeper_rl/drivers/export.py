"""A network as an ONNX model: [robot, feature] observations in, and [robot, 2] actions out."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sweeper_rl.core.onnx_graph import IR_VERSION, OPSET
from sweeper_rl.core.types import Array
from sweeper_rl.drivers.policy_file import POLICY, Network, describing_metadata
from sweeper_rl.files import replacing
from sweeper_rl.task.observation import feature_names, observation_size

INPUT, OUTPUT = "observations", "actions"
ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}


class _Chain:
    """Adds operators to a graph, each of which reads the result of the last."""

    def __init__(self, graph: onnx.GraphProto, start: str) -> None:
        self._graph = graph
        self.result = start

    def constant(self, array: Array) -> str:
        name = f"policy/constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(array, np.float32), name))
        return name

    def add(self, operator: str, inputs: list[str], output: str = "", **attributes: Any) -> None:
        self.result = output or f"policy/{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, inputs, [self.result], **attributes))


def export_onnx(network: Network, path: Path) -> None:
    model = _trunk_or_nothing(network)
    chain = _Chain(model.graph, model.graph.output[0].name)
    for number, (weight, bias) in enumerate(network.layers):
        if number:
            chain.add(ACTIVATIONS[network.activation], [chain.result])
        chain.add("Gemm", [chain.result, chain.constant(weight), chain.constant(bias)], transB=1)
    if network.menu is None:
        chain.add("Clip", [chain.result, chain.constant(np.array(-1)), chain.constant(np.array(1))], OUTPUT)
    else:
        chain.add("ArgMax", [chain.result], axis=1, keepdims=0)
        chain.add("Gather", [chain.constant(network.menu), chain.result], OUTPUT)
    model.graph.output[0].CopyFrom(_table(OUTPUT, 2))

    model.producer_name = "sweeper_rl"
    names = {"observation_names": json.dumps(feature_names(network.settings)), "action_names": '["speed", "turn"]'}
    marks = {"kind": POLICY.kind, "version": str(POLICY.version)}
    helper.set_model_props(model, describing_metadata(network) | names | marks)
    onnx.checker.check_model(model)
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def _trunk_or_nothing(network: Network) -> onnx.ModelProto:
    """A model whose output is what the network's first layer reads."""
    if network.own_trunk:
        return onnx.load_from_string(network.own_trunk.model)
    observations = _table(INPUT, observation_size(network.settings))
    graph = helper.make_graph([], "policy", [observations], [observations])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _table(name: str, columns: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["robot", columns])
