"""The monitor's coverage, cell for cell, on its way to the nodes that drive by it.

Both topics are latched, and hold named arrays as compressed safetensors. The floor is large and seldom changes.
"""

import zlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray

from sweeper_rl.core.types import Array
from sweeper_rl.maps.floor import Floor
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.ros.io.messages import LATCHED

FLOOR_TOPIC, CELLS_TOPIC = "coverage_floor", "coverage_cells"


class Swept(NamedTuple):
    untouched: Array
    until: float  # the stamp of the last step that it holds
    job: float  # when the monitor began it


class CoverageSender:
    def __init__(self, node: Node) -> None:
        self._floors = node.create_publisher(UInt8MultiArray, FLOOR_TOPIC, LATCHED)
        self._cells = node.create_publisher(UInt8MultiArray, CELLS_TOPIC, LATCHED)
        self._sent_floor: Floor | None = None

    def send(self, coverage: Coverage, until: float, job: float) -> None:
        if coverage.floor is not self._sent_floor:
            self._sent_floor = coverage.floor
            self._floors.publish(_packed(asdict(coverage.floor)))
        self._cells.publish(_packed(Swept(coverage.untouched, until, job)._asdict()))


class CoverageReceiver:
    def __init__(self, node: Node) -> None:
        self.floor: Floor | None = None
        self.swept: Swept | None = None
        node.create_subscription(UInt8MultiArray, FLOOR_TOPIC, self._on_floor, LATCHED)
        node.create_subscription(UInt8MultiArray, CELLS_TOPIC, self._on_cells, LATCHED)

    def _on_floor(self, message: UInt8MultiArray) -> None:
        arrays = _unpacked(message)
        x, y = arrays.pop("origin").tolist()
        self.floor = Floor((x, y), **arrays)

    def _on_cells(self, message: UInt8MultiArray) -> None:
        arrays = _unpacked(message)
        self.swept = Swept(arrays["untouched"], arrays["until"].item(), arrays["job"].item())

    def is_of(self, own: Floor) -> bool:
        """Whether both have come, and have the tiles of this floor's map."""
        if not (self.floor and self.swept):
            return False
        same_shape = own.bits.shape == self.floor.bits.shape == self.swept.untouched.shape
        return same_shape and bool(np.allclose(own.origin, self.floor.origin, atol=1e-3))


def _packed(values: Mapping[str, object]) -> UInt8MultiArray:
    arrays = {name: np.ascontiguousarray(value) for name, value in values.items()}
    message = UInt8MultiArray()
    message.data.frombytes(zlib.compress(safetensors.numpy.save(arrays), level=1))
    return message


def _unpacked(message: UInt8MultiArray) -> dict[str, Array]:
    return safetensors.numpy.load(zlib.decompress(message.data))
