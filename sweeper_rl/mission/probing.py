"""Feeling for a way past something hidden. A touch only roughly places a thing, so its mark may shut an open gap."""

import math

import numpy as np

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.types import Bools, Record
from sweeper_rl.maps.floor import CELL, SIDE
from sweeper_rl.maps.layers import Detour
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.findings import worthwhile_beyond
from sweeper_rl.mission.local_ways import LocalWays
from sweeper_rl.mission.trail import Place

TRIES = 8  # in a row that lead to no new floor
NEW_FLOOR = 0.5  # m²
PAST = 0.12  # m from the body to every mark, where a way ends
WELL_PAST = 1.2  # m from every mark; a nearer place may be inside the thing itself
NEARNESS_TOLL = 60.0  # m of driving for each metre short of that
FURTHEST = 6.0  # m to that place, as the crow flies; the search takes time in proportion to the area
DETOUR = 2.5  # m more that the way may stray


class Prober:
    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        self._tries = 0
        self._swept_then = 0.0

    def way_past_the_touches(self, frame: Record) -> list[Place]:
        """To floor that only their marks, or ways given up, keep the robot from. It crosses few of the marks."""
        coverage = self._coverage
        swept = coverage.tally.swept * CELL**2
        if swept > self._swept_then + NEW_FLOOR:
            self._tries, self._swept_then = 0, swept
        if self._tries >= TRIES or not (coverage.surroundings.touches.all or coverage.map.closed_ways):
            return []
        beyond = worthwhile_beyond(coverage)
        places = coverage.map.cells.coarser(SIDE).centres(*np.nonzero(beyond))
        distance = np.hypot(*(places - Place.of(frame)).T).min(initial=math.inf)
        if distance > FURTHEST:
            return []
        way = self._search(frame, beyond, distance)
        self._tries = self._tries + 1 if way else TRIES
        return way

    def _search(self, frame: Record, beyond: Bools, distance: float) -> list[Place]:
        layers, radius = self._coverage.map, self._coverage.task.config.robot.radius
        ways = LocalWays(layers, pose_of(frame), radius, reach=distance + DETOUR, crosses_touches=True)
        tiles = layers.cells.coarser(SIDE).holding(ways.places.reshape(-1, 2))
        is_an_end = beyond[tiles].reshape(ways.costs.shape) & (ways.from_touches > radius + PAST)
        is_an_end &= ~ways.touches_any(layers.detours[Detour.TRAP])
        return ways.to_the_best(
            np.where(is_an_end, NEARNESS_TOLL * np.maximum(WELL_PAST - ways.from_touches, 0), np.inf)
        )
