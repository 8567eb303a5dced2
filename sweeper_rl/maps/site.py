"""A place to clean."""

from dataclasses import dataclass

from sweeper_rl.maps.floor import Floor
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
