"""Evaluation: whole jobs on unseen scenes, run as on the real robot."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sweeper_rl.config.schema import Config, Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count, one_thread
from sweeper_rl.core.types import Array, Floats, Pose
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.env.episodes import Stream, evaluation_episode, generator
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.picture import draw_episode_picture, draw_overlap, only_rooms
from sweeper_rl.evaluate.place_figures import describe_places, places_figures
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.files import check_version, replacing
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.leftovers import Leftover, Why, in_words, list_leftovers
from sweeper_rl.mission.status import Ending
from sweeper_rl.task.score import measures
from sweeper_rl.task.task import Task
from sweeper_rl.terminal import counted
from sweeper_rl.worlds.lived_in import draw_scenario
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import save_scenario
from sweeper_rl.worlds.scenario_fit import fitted_episode

EVAL_VERSION = 1
LISTED = 5  # unfinished episodes, in the terminal
MEANS = (
    "score litter coverage believed_coverage pace90 steps contacts_per_1000 assisted_share braked_share finished"
).split()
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


class Staged(NamedTuple):
    site: Site  # as mapped
    episode: Episode
    scenario: Scenario | None


def evaluate(spec: Evaluation, episodes: int) -> dict[str, Any]:
    """Write an eval folder and return its summary. Failed episodes stay in every mean."""
    spec.out.mkdir(parents=True, exist_ok=True)
    results = list(counted(_results(spec, episodes), episodes, "evaluating"))
    summary = {"version": EVAL_VERSION, "suite": spec.suite, "world": spec.world, "seed": spec.seed}
    summary |= {"pose": spec.pose} | ({"rooms": list(spec.rooms)} if spec.rooms else {})
    summary |= {name: _mean(results, name) for name in MEANS}
    summary |= {"worst_coverage": min(result["coverage"] for result in results), "episodes": results}
    with replacing(spec.out / "summary.json") as scratch:
        scratch.write_text(json.dumps(summary, indent=1))
    return summary


def _mean(results: list[dict[str, Any]], name: str) -> float | None:
    """None where no episode has the measure, as with `litter` in a home that had none."""
    values = [result[name] for result in results if result[name] is not None]
    return float(np.mean(values)) if values else None


def read_summary(out: Path) -> dict[str, Any] | None:
    """None if the evaluation has not ended."""
    if not (path := out / "summary.json").exists():
        return None
    try:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        version = summary["version"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is not as the evaluation wrote it; restore or delete it") from None
    check_version(version, EVAL_VERSION, path)
    return summary


def _results(spec: Evaluation, episodes: int) -> Iterator[dict[str, Any]]:
    workers = min(core_count(spec.config.train.threads), episodes)
    if workers == 1:
        yield from (run_episode(spec, index) for index in range(episodes))
        return
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, initializer=_start_worker) as pool:
        try:
            yield from pool.map(run_episode, [spec] * episodes, range(episodes))
        except BaseException:  # on Ctrl-C, do not wait for a long episode to end
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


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


@one_thread()
def run_episode(spec: Evaluation, index: int) -> dict[str, Any]:
    staged = stage(spec, index)
    with closing(start_job(spec, staged)) as run:
        stretches = [run.env.world.truth[0, -1:].copy()]
        while not run.ending:
            stretches.append(run.advance())
    folder = spec.out / f"episode_{index:03d}"
    true_robot = (spec.truth or spec.config).robot
    path = np.concatenate(stretches)
    counted_truly = run.env.task
    if staged.scenario or spec.rooms:
        shapes = [spec.places.room_shape(name) for name in spec.rooms]
        counted_truly = run.home.count_swept(path, run.timeline.sweeping, shapes)
    _save_episode(folder, run, staged, path, counted_truly, true_robot)
    figures = _figures(run, staged.episode, counted_truly, true_robot) | run.home.figures(path)
    return figures | places_figures(run, path, counted_truly) | {"folder": folder.name}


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


def _left_in_words(episode: dict[str, Any]) -> str:
    entries = episode.get("left", [])  # release 1.0.0 listed none
    leftovers = [Leftover(Why(each["why"]), each["area_m2"], each["x"], each["y"]) for each in entries]
    words = f"{episode['area_left_m2']:.1f} m^2 unswept"
    return f"{words}; unswept places: {in_words(leftovers)}" if leftovers else words


def describe(summary: dict[str, Any]) -> str:
    """A summary for the terminal."""
    world = "PyBullet" if summary["world"] == "bullet" else "the twin"
    cleaned = f"  coverage {summary['coverage']:.1%} (worst {summary['worst_coverage']:.1%})"
    cleaned += f", pace90 {summary['pace90']:.2f}"
    if summary["litter"] is not None:
        cleaned += f", litter removed {summary['litter']:.1%}"
    lines = [
        f"{len(summary['episodes'])} episodes of `{summary['suite']}` in {world}: score {summary['score']:.0f}",
        cleaned,
        f"  {summary['steps']:.0f} steps, {summary['contacts_per_1000']:.1f} contacts per 1,000, "
        f"assisted {summary['assisted_share']:.1%}, braked {summary['braked_share']:.1%}",
    ]
    if summary["pose"] != "true" or abs(summary["believed_coverage"] - summary["coverage"]) > 0.001:
        lines.append(f"  the robot believed that it had swept {summary['believed_coverage']:.1%}")
    falls, runs_into = (sum(each.get(name, 0) for each in summary["episodes"]) for name in ("falls", "ran_into_movers"))
    if falls or runs_into:
        lines.append(f"  falls {falls}, runs into a mover {runs_into}")
    for episode in summary["episodes"][:LISTED]:
        prefix = f"{episode['folder']}: " if len(summary["episodes"]) > 1 else ""
        lines += [f"  {prefix}{line}" for line in describe_places(episode, with_rooms="rooms" in summary)]
    unfinished = [episode for episode in summary["episodes"] if episode["reason"] != Ending.FINISHED.value]
    for episode in unfinished[:LISTED]:
        lines.append(f"  {episode['folder']}: {episode['reason']}, {_left_in_words(episode)}")
    if len(unfinished) > LISTED:
        lines.append(f"  and {len(unfinished) - LISTED} more unfinished")
    return "\n".join(lines)
