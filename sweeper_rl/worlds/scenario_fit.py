"""Whether a scenario suits a home, a robot and its start."""

import math
from dataclasses import replace

import numpy as np
import shapely

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import CELL, PASSABLE_GAP, Floor, find_reach
from sweeper_rl.maps.polygons import is_free, with_walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Mover, Scenario


def fitted_episode(episode: Episode, scenario: Scenario, site: Site, robot: Robot, start_is_given: bool) -> Episode:
    """An episode that was drawn on the map alone, made to suit a scenario. Raises UserError where it cannot be."""
    fit = ScenarioFit(scenario, site.scene, robot)
    fit.require(episode.start if start_is_given else None)
    return fit.with_reachable_litter(episode if start_is_given else fit.cleared(episode, site.floor))


class ScenarioFit:
    def __init__(self, scenario: Scenario, mapped: Scene, robot: Robot) -> None:
        self._scenario, self._robot = scenario, robot
        self._scene = scenario.true_map or mapped
        self._walls = shapely.multilinestrings(self._scene.walls)
        self._a_wall = "a wall of true_map" if scenario.true_map else "a wall"

    def require(self, start: Pose | None = None) -> None:
        """Refuse what could not happen in this home."""
        for name, mover in self._scenario.movers.items():
            if obstruction := self._across_path(mover):
                raise UserError(f"scenario: movers.{name} walks inside {obstruction}; keep its path on free floor")
        carry = self._scenario.carry
        if carry and (obstruction := self._under_body(carry.to, carry.at)):
            raise UserError(f"scenario: the robot does not fit at carry.to, for {obstruction}; choose open floor")
        if start and (obstruction := self._on_start(start)):
            raise UserError(f"scenario: the robot does not fit at its start, for {obstruction}; move one of the two")

    def has_room_at(self, start: Pose) -> bool:
        return not self._on_start(start, PASSABLE_GAP / 2)

    def cleared(self, episode: Episode, floor: Floor) -> Episode:
        """With another random start on the map's floor, if the scenario leaves no room at the episode's."""
        lasting = with_walls(self._scene, self._scenario.lasting_polygons())
        reach = find_reach(lasting, self._robot)
        drivable = Scene(reach.drivable, CELL, reach.origin)  # the largest region, so not a pocket behind a box
        starts = floor.nodes[floor.room > 0].astype(float)
        starts = np.vstack([episode.start[:2], np.random.default_rng(episode.seed).permutation(starts)])
        for x, y in starts[is_free(drivable, starts)].tolist():
            if self.has_room_at((x, y, 0.0)):
                return replace(episode, start=(x, y, episode.start[2]))
        raise UserError("scenario: it leaves the robot no room to start on the map's floor; check its coordinates")

    def with_reachable_litter(self, episode: Episode) -> Episode:
        """A piece under a box could never be picked up."""
        if not len(episode.litter):
            return episode
        lasting = with_walls(self._scene, self._scenario.lasting_polygons())
        reach = find_reach(lasting, self._robot, episode.start[:2])
        return replace(episode, litter=episode.litter[is_free(Scene(reach.floor, CELL, reach.origin), episode.litter)])

    def _across_path(self, mover: Mover) -> str | None:
        """A mover may brush a chair's leg. Only its centre has to stay on free floor."""
        path = shapely.LineString([mover.path[0], *mover.path])
        if not is_free(self._scene, np.array(mover.path)).all() or path.crosses(self._walls):
            return self._a_wall
        for name, obstacle in self._scenario.obstacles.items():
            if obstacle.is_permanent and not obstacle.low and not path.distance(shapely.Polygon(obstacle.polygon)):
                return f"obstacles.{name}"
        return None

    def _on_start(self, start: Pose, gap: float = 0.0) -> str | None:
        for name, mover in self._scenario.movers.items():
            if math.dist(mover.path[0], start[:2]) < mover.radius + self._robot.radius + gap:
                return f"movers.{name}"
        return self._under_body(start, 0.0, gap)

    def _under_body(self, pose: Pose, seconds: float, gap: float = 0.0) -> str | None:
        centre, radius = shapely.Point(pose[:2]), self._robot.radius + gap
        if not is_free(self._scene, np.array([pose[:2]]))[0] or centre.distance(self._walls) < radius:
            return self._a_wall
        obstacles = self._scenario.obstacles.items()
        polygons = {f"obstacles.{name}": obstacle.polygon for name, obstacle in obstacles if obstacle.is_due(seconds)}
        polygons |= {f"drops.{name}": polygon for name, polygon in self._scenario.drops.items()}
        for entry, polygon in polygons.items():
            if centre.distance(shapely.Polygon(polygon)) < radius:
                return entry
        return None
