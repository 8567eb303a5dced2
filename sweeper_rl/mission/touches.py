"""What the lidar cannot see: low things that the bumper finds, and drops that the cliff sensors find.

Neither sensor says where on the rim it was, nor how large the thing is. So each touch gives a small disc that no longer
counts as floor, and a larger one that the robot keeps off, which spares it from feeling its way round.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import moved, wrap
from sweeper_rl.core.types import Bools, Floats, Pose, Record, Records
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.layers import Detour, Disc, LayeredMap

BEARINGS = np.radians(np.arange(-75, 76, 7.5))  # at which a touch may have been
DIRECTIONS = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])
IN_THE_LANE = DIRECTIONS[np.abs(BEARINGS) < 1]  # those of the rim that the roller follows
SEEN = 0.012  # m from the body, for a return to be what the bumper felt
SEEN_AGAIN = 0.025  # m likewise, where the last bump was explained so
SAME_PLACE = 0.05  # m
DRIVING = 0.02  # m/s; a robot that only turns or reverses has not run into anything ahead
TURNING = 0.1  # rad/s
STOPS_WITHIN = 3  # steps; a base may be at rest by the time that it reports the bump
LIFTED_AFTER = 1.5  # s at rest; a cliff that comes later is no edge
CARRIED = 0.5  # m in one step
SAME_HEADING = 0.1  # rad
SCRAPES = 20  # remembered
PROBE = 0.03  # m beyond the rim, where the thing must be
UNLIKELY = 0.02  # weight of a bearing where the roller has been
NEAR_ANOTHER = 4.0  # more weight for a bearing beside another touch of the same kind
DOUBTED_RADIUS = 0.04  # m
CAREFUL = 0.2  # m/s
CAREFUL_WITHIN = 0.45  # m of a bump
BRAKING = 0.1  # m


class Size(NamedTuple):
    counted: float  # m, the radius that stops being floor
    avoided: float  # m, the radius that the robot keeps off
    joined: float  # m; touches this near each other are of one thing


class Hidden(Enum):
    LOW_THING = Size(counted=0.11, avoided=0.2, joined=0.45)
    DROP = Size(counted=0.2, avoided=0.28, joined=1.0)


class Touch(NamedTuple):
    of: Hidden
    pose: Pose
    is_doubted: bool = False  # its discs stood in the way of other floor, and have been shrunk


class Touches:
    def __init__(self, layers: LayeredMap, radius: float, is_unswept: Callable[[Floats], Bools]) -> None:
        """`is_unswept` tells of each [place, xy] whether the roller has yet to pass it."""
        self._layers, self._radius, self._is_unswept = layers, radius, is_unswept
        self.all: list[Touch] = []
        self.bumps = 0  # of hidden things, the same one again included
        self._scrapes: deque[Disc] = deque(maxlen=SCRAPES)
        self._scraped_at: Pose | None = None
        self._was_over_a_drop = False
        self._speeds: deque[float] = deque(maxlen=STOPS_WITHIN)
        self._moved_at = -math.inf
        self._place: tuple[float, float] | None = None

    def feel(self, frames: Records) -> None:
        """Take [step] frames."""
        for frame in frames:
            self._notice_a_carry(frame)
            self._speeds.append(float(frame["speed"]))
            if abs(frame["speed"]) > DRIVING or abs(frame["turn"]) > TURNING:
                self._moved_at = float(frame["t"])
            if frame["cliff"] and not self._was_over_a_drop and frame["t"] - self._moved_at < LIFTED_AFTER:
                self._add(Touch(Hidden.DROP, pose_of(frame)))
            self._was_over_a_drop = bool(frame["cliff"])
        if frames["bumper"][-1]:  # wheels slip in contact, and only the last frame's pose has been matched to a scan
            self._explain_bump(frames[-1], was_driving=max(self._speeds) > DRIVING)
        under_the_roller = self._layers.cells.around(*pose_of(frames[-1])[:2], self._radius / 2)
        if self._layers.obstacles.felt[under_the_roller].any():
            self.reconsider()

    def doubt(self, is_in_the_way: Callable[[Floats], Bools]) -> bool:
        """Shrink the discs of the touches at such [place, xy]. Returns whether there were any."""
        places = np.array([touch.pose[:2] for touch in self.all]).reshape(-1, 2)
        pairs = zip(self.all, is_in_the_way(places), strict=True)
        revised = [touch._replace(is_doubted=True) if in_the_way else touch for touch, in_the_way in pairs]
        has_changed = revised != self.all
        if has_changed:
            self.all = revised
            self._draw()
        return has_changed

    def take_over(self, earlier: "Touches") -> None:
        """What the same job felt on another grid."""
        self.all, self.bumps = earlier.all, earlier.bumps
        self.reconsider()

    def move(self, corrected: Callable[[Pose], Pose]) -> None:
        """With a live map that has been corrected. They are drawn again when they are taken over."""
        self.all = [touch._replace(pose=corrected(touch.pose)) for touch in self.all]

    def reconsider(self) -> None:
        """Floor that the roller has passed since holds nothing hidden, which also tells where a thing must be."""
        if self.all:
            self._draw()

    def speed_limit(self, pose: Pose) -> float:
        """Slow where the robot may meet a thing again, as a soft bump is over sooner."""
        front = moved(pose, np.array([self._radius, 0.0]))
        bumps = [touch.pose[:2] for touch in self.all if touch.of is Hidden.LOW_THING]
        if not any(math.dist(front, bump) < CAREFUL_WITHIN for bump in bumps):
            return math.inf
        is_new_floor = self._is_unswept(moved(pose, IN_THE_LANE * self._radius + (BRAKING, 0.0))).any()
        return CAREFUL if is_new_floor else math.inf

    def _notice_a_carry(self, frame: Record) -> None:
        """The cliff sensors saw no floor when the robot was picked up, but there is no drop there."""
        before, self._place = self._place, pose_of(frame)[:2]
        if before and math.dist(before, self._place) > CARRIED and self.all:
            last = self.all[-1]
            if last.of is Hidden.DROP and math.dist(last.pose[:2], before) < 2 * SAME_PLACE:
                self.all.pop()
                self._draw()

    def _explain_bump(self, frame: Record, was_driving: bool) -> None:
        pose, ranges = pose_of(frame), frame["ranges"]
        is_at_a_scrape = self._scraped_at is not None and math.dist(pose[:2], self._scraped_at[:2]) < SAME_PLACE
        if is_at_a_scrape and frame["speed"] > DRIVING:  # a wall at its side would not hold the robot back
            ranges = np.where(frame["hits"][:, 0] > math.cos(BEARINGS[-1]) * ranges, ranges, np.inf)
        nearest = ranges.argmin()
        if ranges[nearest] < self._radius + (SEEN_AGAIN if is_at_a_scrape else SEEN):
            x, y = moved(pose, frame["hits"][nearest] * self._radius / frame["ranges"][nearest]).tolist()
            self._scrapes.append(Disc(x, y, 0.0))
            self._scraped_at = pose
            self._layers.set_detours(Detour.SCRAPE, list(self._scrapes))
        elif was_driving:
            self.bumps += 1
            self._add(Touch(Hidden.LOW_THING, pose))

    def _add(self, touch: Touch) -> None:
        def is_the_same(other: Touch) -> bool:
            is_here = math.dist(other.pose[:2], touch.pose[:2]) < 2 * SAME_PLACE
            return other.of is touch.of and is_here and abs(wrap(other.pose[2] - touch.pose[2])) < SAME_HEADING

        if not any(map(is_the_same, self.all)):
            self.all.append(touch)
            self._draw()

    def _draw(self) -> None:
        cells = self._layers.cells
        image = Image.new("1", (cells.shape[1], cells.shape[0]))
        pen, avoided = ImageDraw.Draw(image), []
        outwards = self._likeliest_directions()
        rims = [touch.pose[:2] + self._radius * outward for touch, outward in zip(self.all, outwards, strict=True)]

        def pixels(*places: Floats) -> list[float]:
            return list(((np.array(places) - cells.origin) / CELL - 0.5).ravel())

        for touch, rim, outward in zip(self.all, rims, outwards, strict=True):
            size = Size(DOUBTED_RADIUS, DOUBTED_RADIUS, 0.0) if touch.is_doubted else touch.of.value
            centre = rim + size.counted * outward
            pen.ellipse(pixels(centre - size.counted, centre + size.counted), fill=1)
            x, y = (rim + size.avoided * outward).tolist()
            avoided.append(Disc(x, y, size.avoided))
        for (one, start), (other, end) in itertools.combinations(zip(self.all, rims, strict=True), 2):
            are_near = one.of is other.of and math.dist(start, end) < one.of.value.joined
            if are_near and self._is_unswept(np.linspace(start, end, 12)[2:-2]).all():
                pen.line(pixels(start, end), fill=1)
        felt = np.array(image)
        felt[felt] = self._is_unswept(cells.centres(*np.nonzero(felt)))
        self._layers.obstacles.set_felt(felt)
        self._layers.set_detours(Detour.GUESS, avoided)

    def _likeliest_directions(self) -> list[Floats]:
        """From the body to each thing: ahead, where the roller has not been, and toward other touches."""
        fronts = [moved(touch.pose, np.array([self._radius + PROBE, 0.0])) for touch in self.all]
        directions = []
        for touch in self.all:
            probes = moved(touch.pose, (self._radius + PROBE) * DIRECTIONS)
            weights = np.cos(BEARINGS) * np.where(self._is_unswept(probes), 1.0, UNLIKELY)
            others = [x for other, x in zip(self.all, fronts, strict=True) if other.of is touch.of and other != touch]
            if others:
                apart = np.linalg.norm(probes[:, None] - np.array(others), axis=-1).min(axis=1)
                weights *= 1 + NEAR_ANOTHER * np.maximum(1 - apart / touch.of.value.joined, 0)
            heading = touch.pose[2] + np.average(BEARINGS, weights=weights)
            directions.append(np.array([math.cos(heading), math.sin(heading)]))
        return directions
