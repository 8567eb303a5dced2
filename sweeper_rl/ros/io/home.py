"""The owner's places, laid on the map, and kept up to date when their file changes."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.maps.places_fit import fitted_zones
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import NO_ZONES, Zones

LOOK_EVERY = 0.1  # s
PLACES = "a places file: the home's dock, rooms and keep-out zones"  # the nodes' parameter


class Fitted(NamedTuple):
    places: Places
    zones: Zones
    scene: Scene | None


class Home:
    """An edit that has a mistake is reported, and the places stay as they were."""

    def __init__(self, node: Node, path: str, robot: Robot, on_edit: Callable[[], None] = lambda: None) -> None:
        self.path = Path(path).expanduser() if path else None
        self._node, self._robot, self._on_edit = node, robot, on_edit
        self._stamp = self._file_stamp()
        self.places = load_places(self.path) if self.path else Places()
        self.zones = NO_ZONES
        self.misfit = ""  # why the places do not suit the map
        self.scene: Scene | None = None
        self._start: Dock | None = None
        self._reading: Future[Fitted] | None = None
        if self.path:
            self._reader = ThreadPoolExecutor(1)  # a long file takes a second, and the robot may be driving
            self._has_read = node.create_guard_condition(self._look)
            node.create_timer(LOOK_EVERY, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def lacks_the_map(self) -> bool:
        """Without which the zones cannot be placed."""
        return self.scene is None and bool(self.places.keep_out or self.places.keep_out_mask)

    def use_map(self, scene: Scene) -> None:
        self.scene = scene
        try:
            self.zones, self.misfit = fitted_zones(self.places, scene, self._robot), ""
        except UserError as error:
            self.zones, self.misfit = NO_ZONES, str(error)
            self._node.get_logger().error(self.misfit)

    def look_for_the_dock(self, pose: Pose, is_charging: bool | None) -> None:
        """On a live map, with each pose. A robot that charges where it was put down stands on its dock."""
        x, y, yaw = pose
        self._start = self._start or Dock(x=x, y=y, yaw=yaw)
        if is_charging and not self.places.dock and self._start.holds(pose):
            self.places = self.places.model_copy(update={"dock": self._start})
            self._on_edit()

    def _file_stamp(self) -> tuple[int, ...] | None:
        try:
            facts = self.path.stat() if self.path else None
        except OSError:  # some editors delete a file before they write it anew
            return None
        return facts and (facts.st_ino, facts.st_mtime_ns, facts.st_size)

    def _look(self) -> None:
        if self._reading is None and (stamp := self._file_stamp()) not in (None, self._stamp):
            self._stamp, self._reading = stamp, self._reader.submit(self._read, self.scene)
            self._reading.add_done_callback(lambda _: self._has_read.trigger())
        if self._reading is None or not self._reading.done():
            return
        reading, self._reading = self._reading, None
        try:
            fitted = reading.result()
        except UserError as error:
            self._node.get_logger().error(f"{error}. The places stay as they were")
            return
        if fitted.scene is not self.scene:  # another map came meanwhile
            self._stamp = None
        elif fitted.places != self.places or fitted.places.keep_out_mask:
            self.places, self.zones, self.misfit = fitted.places, fitted.zones, ""
            self._on_edit()

    def _read(self, scene: Scene | None) -> Fitted:
        assert self.path
        places = load_places(self.path)
        return Fitted(places, fitted_zones(places, scene, self._robot) if scene else NO_ZONES, scene)
