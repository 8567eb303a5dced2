"""The drive that tells two places apart. With no map, it steers by the lidar alone, to where it has not been."""

import math

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import invert, moved, wrap
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Floats, Records
from sweeper_rl.safety.gate import Command

PATIENCE = 60.0  # s
SPEED = 0.25  # m/s, slow enough to stop at an edge
BEARINGS = np.linspace(-math.pi, math.pi, 72, endpoint=False)
AHEAD = len(BEARINGS) // 2
MARGIN = 0.04  # m beside the body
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
BARRED_AT = 0.3  # m before the body


class Scout:
    """Make a new one for each search."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._steps = 0
        # All in odometry's frame.
        self._heading: float | None = None
        self._crumbs: Floats = np.zeros((0, 2))
        self._unseen: Floats = np.zeros((0, 2))  # obstacles that the lidar does not show

    @property
    def has_given_up(self) -> bool:
        return self._steps * STEP >= PATIENCE

    def count(self, frames: Records) -> None:
        """Every step of the search, driven or not."""
        self._steps += frames.shape[1]

    def command(self, scan: PlacedScan, frames: Records, may_advance: bool) -> Command:
        """`may_advance` is false while the gate lets the robot only turn."""
        has_felt = bool(frames["bumper"].any() or frames["cliff"].any())
        if not self._is_turning_away(scan):
            if has_felt:
                self._remember(scan, FELT * (self._robot.radius + MARGIN))
            elif not may_advance:
                self._remember(scan, np.array([self._robot.radius + BARRED_AT + 0j]))
        self._drop_crumb(scan)

        obstacles = np.concatenate([scan.points, moved(invert(scan.pose), self._unseen)])
        lanes = self._lanes(obstacles)
        bearing = self._choose(scan, lanes)
        self._heading = scan.pose[2] + bearing
        turn = float(np.clip(bearing / (TURN_SECONDS + self._robot.delay), -self._robot.max_turn, self._robot.max_turn))
        if abs(bearing) > FACING:
            return Command(0.0, turn)
        if lanes.max() < SHORTEST or not may_advance:
            return Command(0.0, self._robot.max_turn / 2)
        speed = min(SPEED, self._robot.max_speed, lanes[AHEAD] / (HEADWAY + self._robot.delay))
        return Command(0.0 if has_felt else float(speed), turn)

    def _is_turning_away(self, scan: PlacedScan) -> bool:
        """The bumper stays pressed as the body turns, which is no news."""
        return self._heading is not None and abs(wrap(self._heading - scan.pose[2])) > FACING

    def _remember(self, scan: PlacedScan, places: Array) -> None:
        self._unseen = np.concatenate([self._unseen, moved(scan.pose, np.column_stack([places.real, places.imag]))])

    def _drop_crumb(self, scan: PlacedScan) -> None:
        if not len(self._crumbs) or math.dist(self._crumbs[-1], scan.pose[:2]) >= CRUMB_SPACING:
            self._crumbs = np.concatenate([self._crumbs, [scan.pose[:2]]])

    def _lanes(self, obstacles: Floats) -> Floats:
        """[bearing] how far the body could drive straight."""
        radius = self._robot.radius
        near = obstacles[np.hypot(*obstacles.T) < LOOK + radius + KEEP_OFF] @ (1, 1j)
        turned = near * np.exp(-1j * BEARINGS)[:, None]
        # What is within the margin already may be passed, as long as the body draws no nearer to it.
        half_width = np.minimum(radius + MARGIN, np.abs(near) - 0.005)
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
