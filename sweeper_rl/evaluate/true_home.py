"""The home as it truly is during one simulated job, and what happened in it. The robot is told none of this."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import FRAME, STEP
from sweeper_rl.core.types import Array, Bools, Floats, Pose, Records
from sweeper_rl.maps.floor import CELL, PASSABLE_GAP, measure_clearance, survey
from sweeper_rl.maps.polygons import with_walls
from sweeper_rl.maps.regions import Region, joined_bits
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.inexact import true_walls
from sweeper_rl.worlds.props import SITUATION
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Polygon, Scenario

NOTED = "present", "touched", "carried"  # of each situation, with the movers' places
STRETCH = 5000  # steps that are counted at once, to bound the memory
TOUCHING = 0.002  # m between the body and a mover
CLOSING = 0.05  # m/s toward a mover, above which a touch is the robot's doing


class TrueHome:
    def __init__(self, site: Site, episode: Episode, config: Config, truth: Config, scenario: Scenario | None) -> None:
        """`site` is the robot's map, and `truth` has the walls' noise."""
        self.scenario = scenario or Scenario()
        self._config, self._has_a_scenario = config, scenario is not None
        self._start = episode.start
        self._situations: list[Records] = []
        places = "places", "f8", (len(self.scenario.movers), 2)
        self._noted = np.dtype([*((name, SITUATION[name]) for name in NOTED), places])
        walls = true_walls(episode, site.scene, truth, scenario)
        lasting = self.scenario.lasting_polygons()
        self.site = site  # the walls to simulate, and all the floor that could be reached at some time
        if walls is not site.scene or lasting:
            drawn = site.zones.walled_off(with_walls(walls, lasting) if lasting else walls)
            self.site = replace(site, scene=walls, floor=survey(drawn, config.robot, episode.start[:2]))

    def note(self, situations: Records) -> None:
        """[robot, step], from the start's own onward. Whole ones would take 70 MB in a job of three hours."""
        kept = np.empty(situations.shape[1], self._noted)
        for name in NOTED:
            kept[name] = np.bitwise_or.reduce(situations[name])
        kept["places"] = situations["places"][0, :, : len(self.scenario.movers)]
        self._situations.append(kept)

    @property
    def situations(self) -> Records:
        """One for each row of the path."""
        return np.concatenate(self._situations)

    def polygons_now(self) -> list[Polygon]:
        """Of the drops, and of the obstacles that are there."""
        present = int(self._situations[-1]["present"][-1])
        obstacles = [each.polygon for k, each in enumerate(self.scenario.obstacles.values()) if present >> k & 1]
        return [*obstacles, *self.scenario.drops.values()]

    def count_swept(self, paths: Floats, sweeping: Bools, rooms: Sequence[shapely.Geometry] = ()) -> Task:
        """Sweep the true [robot, step, (x, y, yaw, contact)] over the floor that can be reached now, at the job's end.

        A team's steps count in turn, as one robot's. `sweeping` is [robot, step], and false where the motors stood.
        With `rooms`, the job's figures are of those alone.
        """
        site = replace(self.site, max_steps=sweeping.size)
        if self._has_a_scenario:
            scene = with_walls(site.scene, self.polygons_now())
            allowed = site.zones.walled_off(scene)
            start = _nearest_room(allowed, self._start, self._config.robot.radius)
            site = replace(site, scene=scene, floor=survey(allowed, self._config.robot, start))
        task = Task(changed(self._config, {"task.coverage_goal": 1}), [site], 1)
        earlier = np.concatenate([paths[:, :1], paths[:, :-1]], axis=1)
        befores = np.where(self.situations["carried"][:, None], paths, earlier).swapaxes(0, 1).reshape(-1, 4)
        path, roller_off = paths.swapaxes(0, 1).reshape(-1, 4), ~sweeping.T.ravel()
        task.reset(0, 0, _frames(path[:1], befores[:1], roller_off[:1])[0])
        if rooms:
            chosen = joined_bits((Region.of(shape, site.floor) for shape in rooms), site.floor)
            task.recount(site.floor.bits, chosen)
        for first in range(len(paths), len(path), STRETCH):
            steps = slice(first, first + STRETCH)
            task.update(_frames(path[steps], befores[steps], roller_off[steps])[None], np.ones(1, bool))
        return task

    def mover_columns(self) -> dict[str, Array]:
        """A row for each mover at each step."""
        radii = [mover.radius for mover in self.scenario.movers.values()]
        places = self.situations["places"][:, : len(radii)]
        steps, ids = np.indices(places.shape[:2]).reshape(2, -1)
        x, y = places.reshape(-1, 2).T
        return {"t": STEP * steps, "id": ids, "x": x, "y": y, "radius": np.take(radii, ids)}

    def figures(self, paths: Floats) -> dict[str, int]:
        low = [k for k, obstacle in enumerate(self.scenario.obstacles.values()) if obstacle.low]
        touched = self.situations["touched"]
        return {
            "ran_into_movers": sum(map(self._runs_into_movers, paths)),
            "steps_against_low": max((int(np.count_nonzero(touched >> k & 1)) for k in low), default=0),
        }

    def _runs_into_movers(self, path: Floats) -> int:
        """Touches that begin while the robot drives toward the mover."""
        radii = np.array([mover.radius for mover in self.scenario.movers.values()])
        toward = self.situations["places"][:, : len(radii)] - path[:, None, :2]  # [step, mover, xy]
        distances = np.linalg.norm(toward, axis=2)
        touching = distances <= self._config.robot.radius + radii + TOUCHING
        velocities = np.diff(path[:, :2], axis=0) / STEP
        closing = (velocities[:, None] * toward[1:]).sum(axis=2) > CLOSING * distances[1:]
        return int(np.count_nonzero(touching[1:] & ~touching[:-1] & closing))


def _frames(path: Floats, befores: Floats, roller_off: Bools) -> Records:
    frames = np.zeros(len(path), FRAME)
    for axis, name in enumerate(("x", "y", "yaw")):
        frames[name], frames[f"from_{name}"] = path[:, axis], befores[:, axis]
    frames["bumper"], frames["roller_off"] = path[:, 3], roller_off
    frames["litter_total"] = 1  # a piece that is never removed keeps the count from ending early
    return frames


def _nearest_room(scene: Scene, start: Pose, radius: float) -> tuple[float, float]:
    """The nearest place where the body fits. By the job's end, an obstacle may stand on the start."""
    clearance = measure_clearance(scene)
    places = (np.argwhere(clearance.metres >= radius + PASSABLE_GAP)[:, ::-1] + 0.5) * CELL + clearance.origin
    if not len(places):
        return start[:2]
    x, y = places[np.linalg.norm(places - start[:2], axis=1).argmin()].tolist()
    return x, y
