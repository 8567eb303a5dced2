"""The monitor's coverage, cell for cell, on its way to the nodes that drive by it.

Both topics are latched, and hold named arrays as compressed safetensors. The floor is large and seldom changes.
"""

import zlib
from collections.abc import Mapping

import numpy as np
import safetensors.numpy
from rclpy.node import Node
from std_msgs.msg import UInt8MultiArray

from sweeper_rl.core.types import Array
from sweeper_rl.maps.floor import Floor
from sweeper_rl.mission.coverage import Report, Tally
from sweeper_rl.ros.io.messages import LATCHED


class CoverageSender:
    def __init__(self, node: Node) -> None:
        self._floors = node.create_publisher(UInt8MultiArray, "coverage_floor", LATCHED)
        self._cells = node.create_publisher(UInt8MultiArray, "coverage_cells", LATCHED)
        self._sent: Report | None = None

    def has_retried(self, report: Report) -> bool:
        """Since the last report. A job has to know that at once, or it may give up a room that is worth a look."""
        return self._sent is None or report.retries != self._sent.retries

    def send(self, report: Report, job: float) -> None:
        """`job` is when it began."""
        before, self._sent = self._sent, report
        if before is None or report.floor is not before.floor:
            self._floors.publish(packed(vars(report.floor)))
        cells: dict[str, object] = {"job": job, "until": report.until, "retries": report.retries}
        cells |= {"zones": report.zones, "cut_off": report.cut_off, "untouched": report.untouched}
        self._cells.publish(packed(cells | report.tally._asdict()))


class CoverageReceiver:
    def __init__(self, node: Node) -> None:
        self.report: Report | None = None
        self.job = 0.0  # when the report's job began
        self._node = node
        self._floor: Floor | None = None
        self._cells: dict[str, Array] = {}
        node.create_subscription(UInt8MultiArray, "coverage_floor", self._on_floor, LATCHED)
        self._topic = node.create_subscription(UInt8MultiArray, "coverage_cells", self._on_cells, LATCHED).topic_name

    @property
    def has_sender(self) -> bool:
        return bool(self._node.count_publishers(self._topic))

    def _on_floor(self, message: UInt8MultiArray) -> None:
        arrays = unpacked(message)
        x, y = arrays.pop("origin").tolist()
        self._floor = Floor((x, y), **arrays)
        self._join()

    def _on_cells(self, message: UInt8MultiArray) -> None:
        self._cells = unpacked(message)
        self._join()

    def _join(self) -> None:
        if self._floor and self._cells:
            tally = Tally(**{name: self._cells[name].item() for name in Tally._fields})
            until, retries, zones = (self._cells[name].item() for name in ("until", "retries", "zones"))
            cut_off, untouched = self._cells["cut_off"], self._cells["untouched"]
            self.report = Report(until, self._floor, cut_off, untouched, tally, retries, zones)
            self.job = self._cells["job"].item()


def packed(values: Mapping[str, object]) -> UInt8MultiArray:
    arrays = {name: np.ascontiguousarray(value) for name, value in values.items()}
    message = UInt8MultiArray()
    message.data.frombytes(zlib.compress(safetensors.numpy.save(arrays), level=1))
    return message


def unpacked(message: UInt8MultiArray) -> dict[str, Array]:
    return safetensors.numpy.load(zlib.decompress(message.data))
