"""An episode's folder: the true map, each robot's true path, and pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Array, Floats
from sweeper_rl.evaluate.episode_figures import Simulation, litter_left
from sweeper_rl.evaluate.picture import Track, draw_episode_picture, draw_overlap, only_rooms
from sweeper_rl.maps.built_home import BuiltHome
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import save_scenario

COLUMN_FORMATS = {"t": "%.1f", "id": "%d", "contact": "%d", "carried": "%d"}


def save_episode(
    folder: Path, run: Simulation, paths: Floats, task: Task, robot: Robot, litter: Floats, scenario: Scenario | None
) -> None:
    """`paths` is the true [robot, step, (x, y, yaw, contact)]. `task` has the true floor and what was swept of it."""
    folder.mkdir(exist_ok=True)
    site, job = task.sites[0], run.robots[0].job
    save_map(site.scene, folder / "map.yaml")
    carried = run.home.situations["carried"]
    tracks = [Track(path, carried, each.timeline.sweeping) for path, each in zip(paths, run.robots, strict=True)]
    _save_paths(folder, tracks, with_carried=bool(scenario and scenario.carry))
    if job.places.dock or job.rooms:
        for slot, each in enumerate(run.robots):
            each.timeline.save(folder / _file_name("states", slot))
    if scenario:
        save_scenario(scenario, folder / "scenario.yaml")
    if scenario and scenario.movers:
        _save_table(folder / "movers.csv", run.home.mover_columns())
    if isinstance(coverage := run.robots[0].coverage, GrowingCoverage):
        BuiltHome(folder, robot, prefix="built_").save(coverage.live, coverage.start)

    unswept, shown = task.tiles(task.grids.bits, 0), only_rooms(site, job.places, job.rooms)
    picture = draw_episode_picture(shown, unswept, tracks, litter, litter_left(run), scenario, job.places)
    picture.save(folder / "picture.png")
    draw_overlap(shown, robot, unswept, tracks).save(folder / "overlap.png")


def _file_name(stem: str, slot: int) -> str:
    return f"{stem}_{slot}.csv" if slot else f"{stem}.csv"


def _save_paths(folder: Path, tracks: Sequence[Track], with_carried: bool) -> None:
    for slot, (path, carried, _) in enumerate(tracks):
        columns = {"t": STEP * np.arange(len(path))} | dict(zip(("x", "y", "yaw", "contact"), path.T, strict=True))
        if with_carried and carried is not None:
            columns["carried"] = carried
        _save_table(folder / _file_name("path", slot), columns)


def _save_table(path: Path, columns: dict[str, Array]) -> None:
    formats = [COLUMN_FORMATS.get(name, "%.5f") for name in columns]
    np.savetxt(path, np.column_stack(list(columns.values())), formats, ",", header=",".join(columns), comments="")
