"""A place to clean."""

from dataclasses import dataclass

from sweeper_rl.maps.floor import Floor
from sweeper_rl.maps.scene import Scene


@dataclass(frozen=True, eq=False)
class Site:
    """A scene with its reachable floor and the rules of a job there."""

    scene: Scene
    floor: Floor
    max_steps: int
    littered: bool
