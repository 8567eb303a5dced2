"""People and pets. A thing moves if it stands where beams just passed, or beams pass where it just stood."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.geometry import invert, moved
from sweeper_rl.core.types import Bools, Floats, Ints, Pose
from sweeper_rl.maps.layers import Disc
from sweeper_rl.maps.sight import Sight

RANGE = 2.5  # m
SPLIT = 0.12  # m between neighbouring returns, from which they are of two things
WIDEST = 0.7  # m
LEAST_RADIUS = 0.08  # m
FEWEST_RETURNS = 3
LOOKS_BACK = 2  # scans that each one is compared with
SIGHT_WIDTH, SIGHT_DEPTH = 0.03, 0.08  # m; see Sight.passes
LEAST_SHARE = 0.25  # of a thing's returns, that must have come or gone
SAME_MOVER = 0.45  # m from where one was expected
STANDS_AFTER = 3.5  # s without moving, after which one is an obstacle that routes go round
FURNITURE_AFTER = 20.0  # s of standing
OUT_OF_SIGHT = 1.0  # s, after which one is forgotten
# The robot's care:
FORESIGHT = np.linspace(0, 0.8, 5)  # s
KEEP_OFF = 0.06  # m
HEADWAY = 0.7  # s
NUDGE = 0.04  # m/s; it hurts nobody, and gets the robot past a cat that will not go


class Mover(NamedTuple):
    disc: Disc
    velocity: tuple[float, float]
    seen_at: float
    moved_at: float

    @property
    def standing_for(self) -> float:
        return self.seen_at - self.moved_at

    def is_within(self, metres: float, place: tuple[float, float]) -> bool:
        return math.dist(self.disc[:2], place) - self.disc.radius < metres

    def place_at(self, time: float | Floats) -> Floats:
        return np.asarray(np.multiply.outer(time - self.seen_at, self.velocity) + self.disc[:2])


class Look(NamedTuple):
    sight: Sight
    unmapped: Floats  # [return, xy] on the map


class Movers:
    def __init__(self) -> None:
        self.known: list[Mover] = []
        self._looks: deque[Look] = deque(maxlen=LOOKS_BACK)

    def see(self, sight: Sight, unmapped: Bools, now: float) -> Bools:
        """`unmapped` picks the returns that are of no mapped wall. Returns those that are of something that moves."""
        moving = np.zeros(len(unmapped), bool)
        unmapped = unmapped & (sight.ranges < RANGE)
        unmatched = [mover for mover in self.known if 0 <= now - mover.seen_at < OUT_OF_SIGHT]
        self.known = []
        for rows in _things(sight.returns, unmapped):
            disc = _disc_behind(sight.returns[rows], sight.place)
            before = _take_nearest(unmatched, disc, now)
            if self._has_moved(sight, sight.returns[rows], disc):
                mover = Mover(disc, _velocity(before, disc, now), seen_at=now, moved_at=now)
            elif before and now - before.moved_at < FURNITURE_AFTER:
                mover = Mover(disc, (0.0, 0.0), seen_at=now, moved_at=before.moved_at)
            else:
                continue
            self.known.append(mover)
            moving[rows] = mover.standing_for < STANDS_AFTER
        self.known += unmatched
        self._looks.append(Look(sight, sight.returns[unmapped]))
        return moving

    def speed_limit(self, pose: Pose, radius: float, now: float) -> float:
        """At which a body of this radius can stop short of everyone who is ahead of its axle, or soon will be."""
        gap = math.inf
        for mover in self.known:
            places = moved(invert(pose), mover.place_at(now + FORESIGHT))
            gaps = np.hypot(*places.T) - radius - mover.disc.radius
            gap = gaps[places[:, 0] > 0].min(initial=gap)
        return max(float(gap - KEEP_OFF) / HEADWAY, NUDGE)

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
    """The lidar sees only the near side."""
    face = returns.mean(axis=0)
    away = (face - lidar) / math.dist(face, lidar)
    radius = max(float(np.ptp(returns @ (-away[1], away[0]))) / 2, LEAST_RADIUS)
    x, y = (face + math.pi / 4 * radius * away).tolist()
    return Disc(x, y, radius)


def _take_nearest(movers: list[Mover], disc: Disc, now: float) -> Mover | None:
    misses = [math.dist(mover.place_at(now), disc[:2]) for mover in movers]
    return movers.pop(int(np.argmin(misses))) if misses and min(misses) < SAME_MOVER else None


def _velocity(before: Mover | None, disc: Disc, now: float) -> tuple[float, float]:
    if not before or now <= before.seen_at:
        return 0.0, 0.0
    seconds = now - before.seen_at
    return (disc.x - before.disc.x) / seconds, (disc.y - before.disc.y) / seconds
