"""People and pets. A thing moves if it stands where beams just passed, or beams pass where it just stood."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import invert, moved
from sweeper_rl.core.types import Bools, Floats, Ints, Pose
from sweeper_rl.maps.layers import Disc
from sweeper_rl.maps.sight import Sight

RANGE = 2.5  # m
SPLIT = 0.12  # m between neighbouring returns, from which they are of two things
WIDEST = 0.9  # m
RADII = 0.08, 0.35  # m
FEWEST_RETURNS = 3
LOOKS_BACK = 2  # scans that each one is compared with
SIGHT_WIDTH, SIGHT_DEPTH = 0.03, 0.08  # m; see Sight.passes
LEAST_SHARE = 0.25  # of a thing's returns, that must have come or gone
SAME_MOVER = 0.45  # m from where one was expected
SAME_STANDER = 0.25  # m likewise, for a thing that does not move now
FUZZ = 0.05  # m around a mover's disc, within which a return is of it
FOOTSTEPS = 400  # remembered
STANDS_AFTER = 3.5  # s without moving, after which one is an obstacle that routes go round
FURNITURE_AFTER = 20.0  # s of standing
OUT_OF_SIGHT = 1.0  # s, after which one is forgotten
STRIDE = 0.12  # m over which its heading is taken
TURNED_BACK = 0.7  # the cosine of the angle off straight back, at least
HELD_WITHIN = 0.1  # m from the robot's body; one who stands there is waiting for the robot
HELD_AT_MOST = 60.0  # s
# The robot's care:
FORESIGHT = np.linspace(0, 0.8, 5)  # s
KEEP_OFF = 0.06  # m
HEADWAY = 0.7  # s
NUDGE = 0.04  # m/s toward one; it hurts nobody, and gets the robot past a cat that will not go
A_STEP = 0.45  # m from the body; someone this near may turn into the robot's way before it notices
BESIDE_ONE = 0.3  # m/s
GLANCING = 0.25  # the least share of the robot's speed that counts as toward one


class Mover(NamedTuple):
    disc: Disc
    velocity: tuple[float, float]
    heading: tuple[float, float]  # a unit vector: the way that it last walked
    came_from: tuple[float, float]  # where that was last taken
    seen_at: float
    moved_at: float
    held_at: float = -math.inf  # when it last stood waiting for the robot
    strides: int = 0  # that it has been seen to take

    @property
    def is_held(self) -> bool:
        return self.held_at == self.seen_at

    @property
    def standing_for(self) -> float:
        """Of its own will."""
        return self.seen_at - max(self.moved_at, self.held_at)

    def is_within(self, metres: float, place: tuple[float, float]) -> bool:
        return math.dist(self.disc[:2], place) - self.disc.radius < metres

    def place_at(self, time: float | Floats) -> Floats:
        return np.asarray(np.multiply.outer(time - self.seen_at, self.velocity) + self.disc[:2])


class Turn(NamedTuple):
    """Where a mover turned back."""

    disc: Disc
    heading: tuple[float, float]  # on its way there


class Look(NamedTuple):
    sight: Sight
    unmapped: Floats  # [return, xy] on the map


class Movers:
    def __init__(self, radius: float) -> None:
        """`radius` is the robot's."""
        self._radius = radius
        self.known: list[Mover] = []
        self.turns: list[Turn] = []  # that the last scan showed
        self._looks: deque[Look] = deque(maxlen=LOOKS_BACK)
        self._footsteps: deque[tuple[float, float]] = deque(maxlen=FOOTSTEPS)

    @property
    def footsteps(self) -> Floats:
        """[step, xy] where movers have been seen walking. People and pets keep to their ways."""
        return np.array(self._footsteps).reshape(-1, 2)

    def see(self, sight: Sight, unmapped: Bools, of_furniture: Bools, now: float) -> Bools:
        """Returns the returns that are of something that moves.

        `unmapped` picks those that are of no mapped wall, and `of_furniture` those on an obstacle that is marked.
        """
        moving = np.zeros(len(unmapped), bool)
        unmatched = [mover for mover in self.known if 0 <= now - mover.seen_at < OUT_OF_SIGHT]
        for x, y, radius in (mover.disc for mover in unmatched):
            of_furniture = of_furniture & (np.hypot(*(sight.returns - (x, y)).T) > radius + FUZZ)
        unmapped = unmapped & ~of_furniture & (sight.ranges < RANGE)
        self.known, self.turns = [], []
        for rows in _things(sight.returns, unmapped):
            disc = _disc_behind(sight.returns[rows], sight.place)
            has_moved = self._has_moved(sight, sight.returns[rows], disc)
            before = _take_nearest(unmatched, disc, now, SAME_MOVER if has_moved else SAME_STANDER)
            if has_moved:
                mover = _walked_on(before, disc, now) if before else _first_seen(disc, sight.robot_at, now)
            elif before and before.standing_for < FURNITURE_AFTER:
                mover = before._replace(disc=disc, velocity=(0.0, 0.0), seen_at=now)
            else:
                continue
            if mover.is_within(self._radius + HELD_WITHIN, sight.robot_at) and now - mover.moved_at < HELD_AT_MOST:
                mover = mover._replace(held_at=now)
            if before and mover.strides > before.strides:
                self._note_stride(before, mover)
            self.known.append(mover)
            moving[rows] = mover.standing_for < STANDS_AFTER
        self.known += unmatched
        self._looks.append(Look(sight, sight.returns[unmapped]))
        return moving

    def speed_limit(self, pose: Pose, now: float) -> float:
        """At which the robot can stop short of everyone who is ahead of its axle, or soon will be."""
        limit = math.inf
        for mover in self.known:
            ahead, aside = moved(invert(pose), mover.place_at(now + FORESIGHT)).T
            distances = np.hypot(ahead, aside)
            closing = np.maximum((distances - self._radius - mover.disc.radius - KEEP_OFF) / HEADWAY, NUDGE)
            speeds = closing * distances / np.maximum(ahead, GLANCING * distances)
            limit = float(speeds[ahead > 0].min(initial=limit))
            may_step_in = ahead[0] > -self._radius and mover.is_within(self._radius + A_STEP, pose[:2])
            if may_step_in and mover.standing_for < STANDS_AFTER:
                limit = min(limit, BESIDE_ONE)
        return limit

    def _note_stride(self, before: Mover, mover: Mover) -> None:
        self._footsteps.append(mover.came_from)
        if before.strides and np.dot(before.heading, mover.heading) < -TURNED_BACK:
            x, y = (np.array(before.came_from) + np.array(before.heading) * STRIDE / 2).tolist()
            self.turns.append(Turn(Disc(x, y, mover.disc.radius), before.heading))

    def _has_moved(self, sight: Sight, returns: Floats, disc: Disc) -> bool:
        enough = max(FEWEST_RETURNS, LEAST_SHARE * len(returns))
        for look in self._looks:
            came = look.sight.passes(returns, SIGHT_WIDTH, SIGHT_DEPTH, trust_silence=False)
            were_near = look.unmapped[np.hypot(*(look.unmapped - disc[:2]).T) < disc.radius + SAME_MOVER / 2]
            went = sight.passes(were_near, SIGHT_WIDTH, SIGHT_DEPTH)
            if came.sum() + went.sum() >= enough:
                return True
        return False


def _things(returns: Floats, unmapped: Bools) -> Iterator[Ints]:
    """The rows of each run of returns that could be one person or pet."""
    rows = np.flatnonzero(unmapped)
    steps = np.hypot(*(returns[rows] - returns[np.roll(rows, 1)]).T)
    starts = np.flatnonzero(steps > SPLIT)
    if len(starts):  # a run may go on across the end of the scan
        rows, starts = np.roll(rows, -starts[0]), starts - starts[0]
    for run in np.split(rows, starts[1:]):
        if len(run) >= FEWEST_RETURNS and math.hypot(*np.ptp(returns[run], axis=0)) < WIDEST:
            yield run


def _disc_behind(returns: Floats, lidar: tuple[float, float]) -> Disc:
    """The lidar sees only the near side: the disc fills the same angle, and is as near."""
    beams = (returns - lidar) @ (1, 1j)
    bearings = np.angle(beams / beams.mean())
    nearest = float(np.quantile(np.abs(beams), 0.1))
    sine = math.sin(min(float(np.ptp(bearings)) / 2, 1.0))
    radius = float(np.clip(nearest * sine / (1 - sine), *RADII))
    middle = np.angle(beams.mean()) + (bearings.min() + bearings.max()) / 2
    return Disc(
        lidar[0] + (nearest + radius) * math.cos(middle), lidar[1] + (nearest + radius) * math.sin(middle), radius
    )


def _take_nearest(movers: list[Mover], disc: Disc, now: float, within: float) -> Mover | None:
    """Each may have walked on, or stopped."""
    misses = [min(math.dist(mover.place_at(now), disc[:2]), math.dist(mover.disc[:2], disc[:2])) for mover in movers]
    return movers.pop(int(np.argmin(misses))) if misses and min(misses) < within else None


def _first_seen(disc: Disc, robot_at: tuple[float, float], now: float) -> Mover:
    """Until it is known better, it is taken to be coming."""
    return Mover(disc, (0.0, 0.0), direction(disc[:2], robot_at), disc[:2], seen_at=now, moved_at=now)


def _walked_on(before: Mover, disc: Disc, now: float) -> Mover:
    seconds = max(now - before.seen_at, STEP)
    velocity = (disc.x - before.disc.x) / seconds, (disc.y - before.disc.y) / seconds
    mover = before._replace(disc=disc, velocity=velocity, seen_at=now, moved_at=now)
    if math.dist(before.came_from, disc[:2]) < STRIDE:
        return mover
    heading = direction(before.came_from, disc[:2])
    return mover._replace(heading=heading, came_from=disc[:2], strides=before.strides + 1)


def direction(start: tuple[float, float], end: tuple[float, float]) -> tuple[float, float]:
    bearing = math.atan2(end[1] - start[1], end[0] - start[0])
    return math.cos(bearing), math.sin(bearing)
