"""The drive that tells two places apart. With no map, it steers by the lidar alone, to where it has not been."""

import math

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import invert, moved, wrap
from sweeper_rl.core.scan import PlacedScan, smoothed
from sweeper_rl.core.types import Array, Floats, Record, Records
from sweeper_rl.mission.manoeuvres import BackOff
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.safety.gate import STOP, Command

PATIENCE = 60.0  # s
SPEED = 0.25  # m/s, slow enough to stop at an edge
BEARINGS = np.linspace(-math.pi, math.pi, 72, endpoint=False)
AHEAD = len(BEARINGS) // 2
MARGIN, SQUEEZE = 0.04, 0.015  # m beside the body: as a rule, and to get out from between a chair's legs
HEMMED_IN = 0.5  # m; with no longer lane than this, it squeezes
KEEP_OFF = 0.1  # m before it
HEADWAY = 0.8  # s
LOOK = 1.5  # m along a lane
SHORTEST = 0.05  # m of lane that is worth driving
FACING = 0.35  # rad off the lane, beyond which it turns on the spot
TURN_SECONDS = 0.5  # in which a heading error would be closed
TURNING_COSTS = 0.25  # m of lane for each radian away from the heading last chosen
CRUMB_SPACING = 0.2  # m
FRESH = 0.8  # m from the way that it came, from which a place is wholly new
FELT = np.exp(1j * np.linspace(-1.2, 1.2, 9))  # the front of the body, where a bump or an edge may have been
BACK_OFF = 0.06  # m
BARRED_AT = 0.3  # m before the body


class Scout:
    """Make a new one for each search."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._steps = 0
        self._last_command = STOP
        self._backing_off: BackOff | None = None
        # All in odometry's frame.
        self._heading: float | None = None
        self._trail = Trail()  # the way back
        self._crumbs: Floats = np.zeros((0, 2))  # everywhere that it has been
        self._unseen: Floats = np.zeros((0, 2))  # obstacles that the lidar does not show

    @property
    def has_given_up(self) -> bool:
        return self._steps * STEP >= PATIENCE

    def count(self, frames: Records) -> None:
        """Every step of the search, driven or not."""
        self._steps += frames.shape[1]

    def command(self, scan: PlacedScan, frames: Records, may_advance: bool) -> Command:
        """`may_advance` is false while the gate lets the robot only turn."""
        frame = _placed(frames, scan)
        self._trail.extend(Place.of(frame))
        self._drop_crumb(scan)
        self._last_command = self._back_off(scan, frame) or self._explore(scan, may_advance, bool(frame["cliff"]))
        return self._last_command

    def _back_off(self, scan: PlacedScan, frame: Record) -> Command | None:
        """From a bump or an edge. One that is felt while the body turns away is no news."""
        has_bumped = frame["bumper"] and self._last_command.speed > 0
        has_met_an_edge = frame["cliff"] and (self._last_command.speed > 0 or not self._is_turning(scan))
        if not self._backing_off and (has_bumped or has_met_an_edge):
            self._remember(scan, FELT * (self._robot.radius + MARGIN))
            self._backing_off = BackOff(BACK_OFF, self._trail, frame, self._robot)
        if self._backing_off and (command := self._backing_off.command(frame)):
            return command
        self._backing_off = None
        return None

    def _explore(self, scan: PlacedScan, may_advance: bool, is_at_an_edge: bool) -> Command:
        if not (may_advance or self._is_turning(scan)):
            self._remember(scan, np.array([self._robot.radius + BARRED_AT + 0j]))
        obstacles = np.concatenate([smoothed(scan.points), moved(invert(scan.pose), self._unseen)])
        lanes = self._lanes(obstacles, MARGIN)
        if lanes.max() < HEMMED_IN:
            lanes = self._lanes(obstacles, SQUEEZE)
        bearing = self._choose(scan, lanes)
        self._heading = scan.pose[2] + bearing

        turn = float(np.clip(bearing / (TURN_SECONDS + self._robot.delay), -self._robot.max_turn, self._robot.max_turn))
        if abs(bearing) > FACING or is_at_an_edge:
            return Command(0.0, turn)
        if lanes.max() < SHORTEST or not may_advance:
            return Command(0.0, self._robot.max_turn / 2)
        speed = min(SPEED, self._robot.max_speed, lanes[AHEAD] / (HEADWAY + self._robot.delay))
        return Command(float(speed), turn)

    def _is_turning(self, scan: PlacedScan) -> bool:
        """On the spot, toward the heading that it has chosen."""
        return self._heading is not None and abs(wrap(self._heading - scan.pose[2])) > FACING

    def _remember(self, scan: PlacedScan, places: Array) -> None:
        self._unseen = np.concatenate([self._unseen, moved(scan.pose, np.column_stack([places.real, places.imag]))])

    def _drop_crumb(self, scan: PlacedScan) -> None:
        if not len(self._crumbs) or math.dist(self._crumbs[-1], scan.pose[:2]) >= CRUMB_SPACING:
            self._crumbs = np.concatenate([self._crumbs, [scan.pose[:2]]])

    def _lanes(self, obstacles: Floats, margin: float) -> Floats:
        """[bearing] how far the body could drive straight."""
        radius = self._robot.radius
        near = obstacles[np.hypot(*obstacles.T) < LOOK + radius + KEEP_OFF] @ (1, 1j)
        turned = near * np.exp(-1j * BEARINGS)[:, None]
        # What is within the margin already may be passed, as long as the body draws no nearer to it.
        half_width = np.minimum(radius + margin, np.abs(near) - 0.005)
        in_lane = (turned.real > 0) & (np.abs(turned.imag) < half_width)
        gaps = turned.real - np.sqrt(np.maximum(radius**2 - turned.imag**2, 0)) - KEEP_OFF
        return np.asarray(np.where(in_lane, gaps, LOOK).min(axis=1, initial=LOOK).clip(0))

    def _choose(self, scan: PlacedScan, lanes: Floats) -> float:
        """The bearing of a long lane that ends somewhere new, and needs little turning."""
        ends = lanes * np.exp(1j * BEARINGS)
        crumbs = moved(invert(scan.pose), self._crumbs) @ (1, 1j)
        novelty = np.abs(ends[:, None] - crumbs).min(axis=1).clip(max=FRESH)
        chosen = 0.0 if self._heading is None else self._heading - scan.pose[2]
        turning = np.abs(np.angle(np.exp(1j * (BEARINGS - chosen))))
        worth = lanes / 2 + novelty - TURNING_COSTS * turning
        return float(BEARINGS[np.argmax(np.where(lanes < SHORTEST, worth - LOOK, worth))])


def _placed(frames: Records, scan: PlacedScan) -> Record:
    """The last frame, placed by odometry, with whatever was felt in any of them."""
    frame: Record = frames[0, -1].copy()
    frame["x"], frame["y"], frame["yaw"] = scan.pose
    frame["bumper"], frame["cliff"] = frames["bumper"].any(), frames["cliff"].any()
    return frame
