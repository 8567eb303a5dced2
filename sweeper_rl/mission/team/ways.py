"""The next few metres that a robot means to drive, and where two such ways cannot be driven at once."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.team.messages import WAYPOINTS
from sweeper_rl.task.route import NO_TARGET

SPACING = 0.2  # m between waypoints
ACROSS = np.arange(0, 1.01, 0.05)  # m to each side of a way, at which its width is probed
TO_PASS = 0.35  # m of width beyond that of two bodies
SAME_DIRECTION = 0.3  # the cosine of the angle within which one robot merely follows the other
LEAST_TRIP = 3  # waypoints; a shorter way is sweeping on the spot, and has no direction


class Way(NamedTuple):
    places: Floats  # [waypoint, xy], from the robot's own

    @classmethod
    def through(cls, places: Floats) -> "Way":
        """Evenly spaced, and cut to the length that a beacon holds."""
        along = np.concatenate([[0], np.hypot(*np.diff(places, axis=0).T).cumsum()])
        wanted = np.append(np.arange(0, along[-1], SPACING), along[-1])[:WAYPOINTS]
        return cls(np.column_stack([np.interp(wanted, along, axis) for axis in places.T]))

    @classmethod
    def of_route(cls, coverage: Coverage) -> "Way":
        route = coverage.task.routes[0]
        tiles = route["tiles"][route["at"] + 1 : route["count"] if route["target"] != NO_TARGET else 0]
        nodes = coverage.floor.nodes.reshape(-1, 2)[tiles]
        return cls.through(np.vstack([coverage.place, nodes[np.isfinite(nodes[:, 0])]]))

    @property
    def headings(self) -> Floats:
        """[waypoint, xy] unit vectors, or zeros."""
        if len(self.places) < LEAST_TRIP:
            return np.zeros_like(self.places)
        steps = np.gradient(self.places, axis=0)
        return np.asarray(steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None])

    def distances(self, places: Floats) -> Floats:
        return np.asarray(cdist(places, self.places).min(axis=1))

    def narrows(self, layers: LayeredMap, radius: float) -> Bools:
        """[waypoint]: where two robots could not pass each other."""
        sideways = self.headings @ ((0, 1), (-1, 0))
        width = np.zeros(len(self.places))
        for side in (sideways, -sideways):
            probes = self.places[:, None] + ACROSS[:, None] * side[:, None]
            is_free = layers.allowed_room_in(layers.cells.holding(probes.reshape(-1, 2))) > ACROSS[1]
            width += ACROSS[1] * np.logical_and.accumulate(is_free.reshape(probes.shape[:2]), axis=1).sum(axis=1)
        return np.asarray(width < 4 * radius + TO_PASS)

    def meets(self, other: "Way", apart: float) -> Bools:
        """[waypoint]: where the other way comes nearer than `apart`, and does not lead the same way."""
        distances = cdist(self.places, other.places)
        alike = (self.headings * other.headings[distances.argmin(axis=1)]).sum(axis=1)
        return np.asarray((distances.min(axis=1) < apart) & (alike < SAME_DIRECTION))
