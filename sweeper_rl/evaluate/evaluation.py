"""Evaluation: whole jobs on unseen scenes, run as on the real robot."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sweeper_rl.config.load import changed, keys
from sweeper_rl.config.schema import Config, Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count, one_thread
from sweeper_rl.core.types import Array, Floats, Pose
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.outside import OutsideDriver
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.env.episodes import Stream, evaluation_episode, generator
from sweeper_rl.evaluate.picture import draw_episode_picture, draw_overlap, only_rooms
from sweeper_rl.evaluate.place_figures import places_figures
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.evaluate.summary import ALONE, EVAL_VERSION, MEANS, WITH_RECOVERY, Figures, by_map, summed_up
from sweeper_rl.files import replacing
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.leftovers import Leftover, list_leftovers
from sweeper_rl.mission.status import Ending
from sweeper_rl.task.score import measures
from sweeper_rl.task.task import Task
from sweeper_rl.terminal import counted
from sweeper_rl.worlds.lived_in import draw_scenario
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import save_scenario
from sweeper_rl.worlds.scenario_fit import fitted_episode

CONDITIONS = "robot.", "noise.", "task."
COLUMN_FORMATS = {"t": "%.1f", "id": "%d", "contact": "%d", "carried": "%d"}


@dataclass(frozen=True)
class Evaluation:
    """What all the episodes of one evaluation share."""

    config: Config
    driver: Driver
    out: Path
    world: str = "bullet"
    suite: str = "rooms"
    site: Site | None = None  # None for a generated scene per episode
    start: Pose | None = None
    seed: int = 0
    pose: str = "true"  # or, in PyBullet, `amcl`, `coarse` or `lost`
    truth: Config | None = None  # what to simulate, where that is not what the robot is told
    scenario: Scenario | None = None  # without one, the suite `lived_in` draws its own for each episode
    places: Places = field(default_factory=Places)  # whose zones `site` has already
    rooms: tuple[str, ...] = ()  # to clean, in order; none for the whole home
    both_ways: bool = False  # score a trained policy alone and with recovery, which may take a second job

    def alone(self) -> "Evaluation":
        """With no recovery, and no search."""
        driver = NetworkDriver(self.driver.network) if isinstance(self.driver, GuidedDriver) else self.driver
        return replace(self, config=changed(self.config, {"recovery.enabled": False}), driver=driver)

    def with_recovery(self) -> "Evaluation":
        return replace(self, config=changed(self.config, {"recovery.enabled": True}))

    @property
    def has_a_trained_policy(self) -> bool:
        return self.driver.network is not None or isinstance(self.driver, OutsideDriver)


class Numbered(NamedTuple):
    """One episode to run."""

    spec: Evaluation
    index_on_map: int  # which seeds it, so a map's episodes are the same in a folder as by itself
    number: int  # in the eval folder


class Staged(NamedTuple):
    site: Site  # as mapped
    episode: Episode
    scenario: Scenario | None


def evaluate(spec: Evaluation, episodes: int) -> Figures:
    """Write an eval folder and return its summary."""
    results = _run_all([Numbered(spec, index, index) for index in range(episodes)])
    return _save_summary(spec, results, {})


def evaluate_maps(specs: Mapping[str, Evaluation], episodes: int) -> Figures:
    """The same, with so many episodes on each of these named maps. They differ only in their homes."""
    order = [(name, index) for name in specs for index in range(episodes)]
    results = _run_all([Numbered(specs[name], index, number) for number, (name, index) in enumerate(order)])
    results = [{"map": name} | result for (name, _), result in zip(order, results, strict=True)]
    return _save_summary(next(iter(specs.values())), results, {"maps": by_map(results)})


def _save_summary(spec: Evaluation, results: list[Figures], more: Figures) -> Figures:
    summary: Figures = {"version": EVAL_VERSION, "suite": spec.suite, "world": spec.world, "seed": spec.seed}
    summary |= {"pose": spec.pose} | ({"rooms": list(spec.rooms)} if spec.rooms else {})
    summary |= {"conditions": _conditions(spec)} | summed_up(results) | more | {"episodes": results}
    with replacing(spec.out / "summary.json") as scratch:
        scratch.write_text(json.dumps(summary, indent=1))
    return summary


def _conditions(spec: Evaluation) -> Figures:
    """The keys of the simulated robot and of the job's rules that are not at their defaults."""
    defaults, stated = keys(Config()), keys(spec.truth or spec.config)
    conditions = {name: x for name, x in stated.items() if name.startswith(CONDITIONS) and x != defaults[name]}
    return conditions | ({"scenario": True} if spec.scenario else {})


def _run_all(episodes: list[Numbered]) -> list[Figures]:
    episodes[0].spec.out.mkdir(parents=True, exist_ok=True)
    return list(counted(_results(episodes), len(episodes), "evaluating"))


def _results(episodes: list[Numbered]) -> Iterator[Figures]:
    workers = min(core_count(episodes[0].spec.config.train.threads), len(episodes))
    if workers == 1:
        yield from map(_run_numbered, episodes)
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, initializer=_start_worker) as pool:
        try:
            yield from pool.map(_run_numbered, episodes)
        except BaseException:  # on Ctrl-C, do not wait for a long episode to end
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _run_numbered(episode: Numbered) -> Figures:
    spec, index, number = episode
    figures = run_episode(spec, index, number)
    if spec.both_ways and spec.has_a_trained_policy:
        figures |= _both_ways(spec, index, figures)
    return figures


def _both_ways(spec: Evaluation, index: int, figures: Figures) -> Figures:
    """`figures` are of the job as it was configured, which stands for whichever way is the same."""
    has_recovery = spec.config.recovery.enabled
    is_searching = isinstance(spec.driver, GuidedDriver)
    was_alone = not is_searching and (not has_recovery or _needed_no_help(spec, figures))
    ways = {
        ALONE: figures if was_alone else score_episode(spec.alone(), index),
        WITH_RECOVERY: figures if has_recovery else score_episode(spec.with_recovery(), index),
    }
    return {key: {name: way[name] for name in (*MEANS, "reason")} for key, way in ways.items()}


def _needed_no_help(spec: Evaluation, figures: Figures) -> bool:
    """After a contact, and in a scenario, recovery may change the robot's map without taking a step itself."""
    is_plain_home = not (spec.scenario or spec.suite == "lived_in")
    return bool(
        is_plain_home and figures["finished"] and not figures["assisted_share"] and not figures["contacts_per_1000"]
    )


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1, "blas")
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would wait for ever after a SIGKILL."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def stage(spec: Evaluation, index: int) -> Staged:
    """A drawn scenario has a random stream of its own, so an episode of `lived_in` starts as that of `homes` does."""
    site, episode = evaluation_episode(spec.config, spec.seed, index, spec.suite, spec.site, spec.start)
    robot = (spec.truth or spec.config).robot
    if spec.scenario:
        return Staged(site, fitted_episode(episode, spec.scenario, site, robot, bool(spec.start)), spec.scenario)
    if spec.suite != "lived_in":
        return Staged(site, episode, None)
    rng = generator(Stream.EVALUATION_SCENARIOS, spec.seed, index)
    return Staged(site, episode, draw_scenario(site.scene, robot, episode.start, site.floor.ideal_seconds(robot), rng))


def start_job(spec: Evaluation, staged: Staged) -> SimulatedJob:
    site, episode, scenario = staged
    return SimulatedJob(
        spec.config, spec.driver, site, episode, spec.world, spec.pose, spec.truth,
        scenario=scenario, places=spec.places, rooms=spec.rooms,
    )  # fmt: skip


def run_episode(spec: Evaluation, index: int, number: int | None = None) -> Figures:
    """And save it, under its `number` in the eval folder if that is not its index."""
    return _run_job(spec, index, spec.out / f"episode_{index if number is None else number:03d}")


def score_episode(spec: Evaluation, index: int) -> Figures:
    """The same, with nothing saved."""
    return _run_job(spec, index, None)


@one_thread()
def _run_job(spec: Evaluation, index: int, folder: Path | None) -> Figures:
    staged = stage(spec, index)
    with closing(start_job(spec, staged)) as run:
        stretches = [run.env.world.truth[0, -1:].copy()]
        while not run.ending:
            stretches.append(run.advance())
    true_robot = (spec.truth or spec.config).robot
    path = np.concatenate(stretches)
    counted_truly = run.env.task
    if staged.scenario or spec.rooms:
        shapes = [spec.places.room_shape(name) for name in spec.rooms]
        counted_truly = run.home.count_swept(path, run.timeline.sweeping, shapes)
    figures = _figures(run, staged.episode, counted_truly, true_robot) | run.home.figures(path)
    figures |= places_figures(run, path, counted_truly) | {"scene": staged.site.fingerprint, "index": index}
    if folder:
        _save_episode(folder, run, staged, path, counted_truly, true_robot)
        figures["folder"] = folder.name
    return figures


def _litter_left(run: SimulatedJob) -> Floats:
    body = run.env.world.bodies[0]
    return np.asarray(body["litter"][: body["litter_left"]])


def _save_episode(folder: Path, run: SimulatedJob, staged: Staged, path: Floats, task: Task, robot: Robot) -> None:
    """`path` is the true [step, (x, y, yaw, contact)], and `task` has the true floor and what was swept of it."""
    folder.mkdir(exist_ok=True)
    site, scenario = task.sites[0], staged.scenario
    save_map(site.scene, folder / "map.yaml")
    carried = run.home.situations["carried"]
    columns = {"t": STEP * np.arange(len(path))} | dict(zip(("x", "y", "yaw", "contact"), path.T, strict=True))
    if scenario and scenario.carry:
        columns["carried"] = carried
    _save_table(folder / "path.csv", columns)
    if run.job.places.dock or run.job.rooms:
        run.timeline.save(folder / "states.csv")
    if scenario:
        save_scenario(scenario, folder / "scenario.yaml")
    if scenario and scenario.movers:
        _save_table(folder / "movers.csv", run.home.mover_columns())
    unswept, places, sweeping = task.tiles(task.grids.bits, 0), run.job.places, run.timeline.sweeping
    shown = only_rooms(site, places, run.job.rooms)
    litter = staged.episode.litter, _litter_left(run)
    picture = draw_episode_picture(shown, unswept, path, *litter, scenario, carried, places, sweeping)
    picture.save(folder / "picture.png")
    draw_overlap(shown, robot, unswept, path, carried, sweeping).save(folder / "overlap.png")


def _save_table(path: Path, columns: dict[str, Array]) -> None:
    formats = [COLUMN_FORMATS.get(name, "%.5f") for name in columns]
    np.savetxt(path, np.column_stack(list(columns.values())), formats, ",", header=",".join(columns), comments="")


def _figures(run: SimulatedJob, episode: Episode, task: Task, robot: Robot) -> dict[str, Any]:
    true_job, pieces = task.jobs.copy(), len(episode.litter)
    true_job["litter_total"] = pieces  # a robot with no pickup sensor has not counted them
    true_job["removed"] = pieces - len(_litter_left(run))
    figures = {name: float(values[0]) for name, values in measures(true_job, robot).items()}
    believed, steps = run.tally, max(figures["steps"], 1)
    leftovers = run.job.leftovers if run.job.outing and run.job.outing.ending else list_leftovers(run.coverage)
    return figures | {
        "litter": figures["litter"] if pieces else None,
        "litter_pieces": pieces,
        "believed_coverage": believed.share,
        "finished": float(run.ending == Ending.FINISHED.value),
        "assisted_share": min(run.pilot.assisted_steps / steps, 1.0) if run.pilot else 0.0,
        "braked_share": min(run.pilot.braked_steps / steps, 1.0) if run.pilot else 0.0,
        "doubted_steps": run.doubted_steps,
        "steps_to_90": int(true_job["steps_to_90"][0]),  # 0 if never
        "reason": run.ending,
        "area_m2": int(true_job["floor"][0]) * CELL**2,
        "area_left_m2": believed.area_left,
        "left": [_as_entry(leftover) for leftover in leftovers],
    }


def _as_entry(leftover: Leftover) -> dict[str, Any]:
    figures = {"area_m2": leftover.area, "x": leftover.x, "y": leftover.y}
    return {"why": leftover.why.value} | {name: round(value, 2) for name, value in figures.items()}
