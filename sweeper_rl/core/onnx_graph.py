"""An ONNX model with one input and one output. It is data, so running it runs none of its author's code."""

import os
from typing import Any

import numpy as np

from sweeper_rl.core.types import Floats

OPSET = 17
IR_VERSION = 8  # with that opset, ONNX Runtime reads it from release 1.13 on
NUMBER_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


class OnnxGraph:
    def __init__(self, source: bytes | str) -> None:
        """From bytes, or from a path, beside which the weights may lie. A bad model raises ValueError."""
        self.source = source
        self._session = _open_session(source)
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        if len(inputs) != 1 or len(outputs) != 1:
            raise ValueError(f"it has {len(inputs)} inputs and {len(outputs)} outputs, and not one of each")
        (self._input,) = inputs
        if len(self._input.shape) != 2 or self._input.type not in NUMBER_TYPES:
            raise ValueError(f"its input is a {self._input.type} of shape {self._input.shape}, not [robot, feature]")
        if isinstance(rows := self._input.shape[0], int) and rows != 1:
            raise ValueError(f"its input has {rows} rows, and a job has one robot")

    def __reduce__(self) -> tuple[type["OnnxGraph"], tuple[bytes | str]]:
        return OnnxGraph, (self.source,)

    @property
    def features(self) -> int | None:
        """None if the model leaves it open."""
        width = self._input.shape[1]
        return width if isinstance(width, int) else None

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, rows: Floats) -> Floats:
        feed = {self._input.name: np.asarray(rows, NUMBER_TYPES[self._input.type])}
        return np.asarray(self._session.run(None, feed)[0])


def _open_session(source: bytes | str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # a robot needs it only for such policies

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # idle threads spin, and the nodes share the cores
    options.log_severity_level = 4  # its errors come as exceptions too
    try:
        return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its exceptions have no narrower base in common
        raise ValueError(f"ONNX Runtime cannot load it: {str(error).rpartition(' : ')[2]:.200}") from None
