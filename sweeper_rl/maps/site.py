"""A place to clean."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sweeper_rl.maps.floor import Floor, fine_grid
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import NO_ZONES, Zones


@dataclass(frozen=True, eq=False)
class Site:
    """A scene with its reachable floor and the rules of a job there."""

    scene: Scene
    floor: Floor
    max_steps: int
    littered: bool
    furnished: Scene | None = None  # in training: the scene with all that a scenario adds to it
    zones: Zones = NO_ZONES  # which `floor` leaves out

    @property
    def known(self) -> Scene:
        """The walls and furniture that the robot steers by."""
        return self.furnished or self.scene

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.scene)


def fingerprint(scene: Scene) -> str:
    """Of the free space and its place, so that a map which is moved or saved again is still the same."""
    free, origin = fine_grid(scene)
    place = np.rint([*free.shape, 1000 * origin[0], 1000 * origin[1]]).astype("<i8")
    return hashlib.sha256(place.tobytes() + np.packbits(free).tobytes()).hexdigest()[:16]
