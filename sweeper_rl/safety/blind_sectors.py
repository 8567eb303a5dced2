"""Whether the lidar can see the way forward.

A sector with no returns is one of three things: open space beyond the lidar's range, something dark, or beams that are
blind. Drivers write all three alike. They are told apart by the map, and by what the same beams gave before.
Bearings are whole degrees about the lidar, with 0 straight ahead of the robot and left positive.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import invert, moved, wrap
from sweeper_rl.core.scan import Mount
from sweeper_rl.core.types import Array, Bools, Floats, Pose
from sweeper_rl.estimate.walls import Walls

DEGREES = np.arange(360)
WAY_FORWARD = (DEGREES <= 45) | (DEGREES >= 315)
NARROWEST = 20  # degrees; a narrower gap is a post's shadow or a few lost beams
FEWEST_BEAMS = 6  # in a gap, for a lidar whose beams are far apart
MATTERS = 10  # degrees of the way forward
VANISHED = 15  # degrees over which returns must vanish; a lidar that turns smears an edge by less
CROPPED = 80  # degrees of NaN in the way forward that are taken for a cropped scan, until they give a return
LOOMING = 60  # degrees; something dark that looks this wide is near
NEAR = 0.4  # m from the body
IN_RANGE = 0.9  # share of the lidar's range within which a wall should give a return
FADED = 0.75  # share of that range beyond which a wall may fade out of sight
LATELY = 0.5  # share of that range that the robot may travel on the word of a beam's last return
RAY_STEP = 0.04  # m
MOST_REMEMBERED = 4000  # returns


class Sector(NamedTuple):
    first: int  # its clockwise edge
    width: int

    @property
    def degrees(self) -> Array:
        return np.arange(self.first, self.first + self.width) % 360

    @property
    def ahead(self) -> Array:
        """Its degrees that lie in the way forward."""
        return np.asarray(self.degrees[WAY_FORWARD[self.degrees]])

    @property
    def is_in_the_way(self) -> bool:
        return len(self.ahead) >= MATTERS

    def __str__(self) -> str:
        start, end = ((edge + 180) % 360 - 180 for edge in (self.first, self.first + self.width - 1))
        return f"from {start} to {end} degrees"


class BlindSector(NamedTuple):
    sector: Sector
    certain: bool  # if not, it may be something dark, and turning will tell


@dataclass(frozen=True)
class View:
    """One scan, by degree."""

    points: Floats  # [return, xy] in the base frame
    origin: Floats  # of the lidar, in the base frame
    reach: float  # m
    ranges: Floats  # [degree] the farthest return, or 0
    scanned: Bools  # [degree] a beam points there
    invalid: Bools  # [degree] a beam there is NaN
    narrowest: int  # degrees

    @classmethod
    def of(cls, message: Any, mount: Mount, points: Floats, robot: Robot) -> "View":
        """From a LaserScan, and its returns in the base frame."""
        origin = np.array(mount.pose[:2])
        ranges = np.zeros(360)
        np.maximum.at(ranges, _degree_of(points - origin), np.hypot(*(points - origin).T))
        angles = message.angle_min + message.angle_increment * np.arange(len(message.ranges))
        beams = _degree_of(mount.to_base(np.column_stack([np.cos(angles), np.sin(angles)])) - origin)
        invalid = np.isin(DEGREES, beams[np.isnan(message.ranges)])
        reach = min(robot.lidar_range, message.range_max)
        narrowest = max(NARROWEST, round(FEWEST_BEAMS * math.degrees(abs(message.angle_increment))))
        return cls(points, origin, reach, ranges, np.isin(DEGREES, beams), invalid, narrowest)

    def gaps(self) -> list[Sector]:
        """The sectors with no return."""
        return _sectors_without(self.ranges > 0, self.narrowest)

    def left_out(self) -> list[Sector]:
        """The sectors with no beam."""
        return _sectors_without(self.scanned, self.narrowest)

    def fades_into(self, gap: Sector) -> bool:
        """Whether the walls on both sides run out of range at the gap, as those of a long hall do."""
        edges = self.ranges[[gap.first - 1, (gap.first + gap.width) % 360]]
        return bool(edges.min() >= FADED * self.reach)

    def looks_cropped(self, gap: Sector) -> bool:
        return len(gap.ahead) >= CROPPED and bool(self.invalid[gap.ahead].any())


class Lookout:
    """Give it every usable scan."""

    def __init__(self, robot: Robot) -> None:
        self._radius = robot.radius
        self._odometry: Pose | None = None
        self._travelled = self._heading = 0.0  # in all; the heading is not wrapped
        self._returned_at = np.full(360, -np.inf)  # [degree] the distance travelled at its last return
        self._failed = np.zeros(360, bool)  # [degree] it lost sight of something, and has given no return since
        self._least_heading, self._most_heading = np.zeros(360), np.zeros(360)  # [degree] while barred and empty
        self._remembered: Floats = np.zeros((0, 2))  # in odometry's frame: the last returns, and older ones in a gap

    def look(self, view: View, odometry: Pose, walls: Walls | None, pose: Pose | None) -> BlindSector | None:
        """The sector that bars the way forward, if there is one. `pose` is on the map of `walls`."""
        self._follow(odometry)
        returned, gaps = view.ranges > 0, view.gaps()
        self._returned_at[returned] = self._travelled
        self._failed[returned] = False
        self._notice_vanishing(view, gaps, odometry, has_map=walls is not None and pose is not None)
        in_the_way = [gap for gap in gaps if gap.is_in_the_way]
        barring = next((gap for gap in in_the_way if not self._is_passable(gap, view, walls, pose)), None)
        self._note_heading(restart=returned | (barring is None))
        if left_out := [sector for sector in view.left_out() if sector.is_in_the_way]:
            return BlindSector(left_out[0], certain=True)
        return BlindSector(barring, self._turns_with_the_robot(barring)) if barring else None

    def _follow(self, odometry: Pose) -> None:
        before = self._odometry or odometry
        self._travelled += math.dist(before[:2], odometry[:2])
        self._heading += wrap(odometry[2] - before[2])
        self._odometry = odometry

    def _notice_vanishing(self, view: View, gaps: list[Sector], odometry: Pose, has_map: bool) -> None:
        """A gap that lies over things seen a moment ago is not open space."""
        offsets = moved(invert(odometry), self._remembered) - view.origin
        degrees = _degree_of(offsets)
        expected = (np.hypot(*offsets.T) < IN_RANGE * view.reach) & np.isfinite(self._returned_at[degrees])
        kept = np.zeros(len(degrees), bool)
        for gap in gaps:
            inside = np.isin(degrees, gap.degrees)
            if _spread(degrees[inside & expected], view) >= VANISHED:
                self._failed[gap.degrees] = True  # and they are forgotten, as they may have walked away
            elif not has_map:  # odometry drifts, and would soon put them in the wrong place; a map does not
                kept |= inside
        self._remembered = np.concatenate([moved(odometry, view.points), self._remembered[kept]])[:MOST_REMEMBERED]

    def _is_passable(self, gap: Sector, view: View, walls: Walls | None, pose: Pose | None) -> bool:
        if self._failed[gap.ahead].sum() >= MATTERS:
            return False
        since_return = self._travelled - self._returned_at[gap.ahead]
        if view.looks_cropped(gap) and _spread(gap.ahead[np.isfinite(since_return)], view) < len(gap.ahead) / 2:
            return False
        works = _spread(gap.ahead[since_return < LATELY * view.reach], view) > len(gap.ahead) - MATTERS
        if walls is None or pose is None:
            return works or view.fades_into(gap)
        mapped = _mapped_ranges(gap, view, walls, pose)
        mapped_ahead = mapped[WAY_FORWARD[gap.degrees]]
        if np.isfinite(mapped_ahead).sum() < MATTERS:
            return True
        # The map has a wall that the lidar misses. If the beams work, something dark is there: keep well away.
        is_near = np.isfinite(mapped).sum() >= LOOMING or mapped_ahead.min() < self._radius + NEAR
        return works and not is_near

    def _note_heading(self, restart: Bools) -> None:
        self._least_heading = np.where(restart, self._heading, np.minimum(self._least_heading, self._heading))
        self._most_heading = np.where(restart, self._heading, np.maximum(self._most_heading, self._heading))

    def _turns_with_the_robot(self, gap: Sector) -> bool:
        """A dark thing stays where it is, so a turn wider than the gap would have shown something else."""
        turned = np.degrees(self._most_heading - self._least_heading)[gap.ahead]
        return bool((turned > gap.width + NARROWEST).all())


def _degree_of(offsets: Floats) -> Array:
    return np.asarray(np.round(np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0]))).astype(int) % 360)


def _spread(degrees: Array, view: View) -> float:
    """How many degrees the beams at these bearings stand for. Each stands for several if they are far apart."""
    scanned_sectors = 360 - sum(sector.width for sector in view.left_out())
    return len(np.unique(degrees)) * scanned_sectors / max(int(view.scanned.sum()), 1)


def _sectors_without(present: Bools, narrowest: int) -> list[Sector]:
    marks = np.flatnonzero(present)
    if not marks.size:
        return [Sector(180, 360)]
    widths = np.diff(marks, append=marks[0] + 360) - 1
    return [Sector(int(marks[k] + 1) % 360, int(widths[k])) for k in np.flatnonzero(widths >= narrowest)]


def _mapped_ranges(gap: Sector, view: View, walls: Walls, pose: Pose) -> Floats:
    """[degree of the gap] the distance to the map's wall, or infinity where the lidar could not reach it."""
    along, bearings = np.arange(RAY_STEP, IN_RANGE * view.reach, RAY_STEP), np.radians(gap.degrees)
    rays = along[:, None, None] * np.column_stack([np.cos(bearings), np.sin(bearings)]) + view.origin
    x, y = np.moveaxis(moved(pose, rays), -1, 0)
    return np.asarray(np.where(walls.distance(x, y) < 0, along[:, None], np.inf).min(axis=0, initial=np.inf))
