"""Evaluation: whole jobs on unseen scenes, run as on the real robot."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sweeper_rl.config.schema import Config, Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count, use_threads
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.env.episodes import evaluation_episode
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.picture import draw_episode_picture, draw_overlap
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.files import check_version, replacing
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.status import Ending
from sweeper_rl.task.score import measures
from sweeper_rl.terminal import counted
from sweeper_rl.worlds.protocol import Episode

EVAL_VERSION = 1
LISTED = 5  # unfinished episodes, in the terminal
MEANS = (
    "score litter coverage believed_coverage pace90 steps contacts_per_1000 assisted_share braked_share finished"
).split()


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
    pose: str = "true"  # or, in PyBullet, `amcl` or `coarse`
    truth: Config | None = None  # what to simulate, where that is not what the robot is told


def evaluate(spec: Evaluation, episodes: int) -> dict[str, Any]:
    """Write an eval folder and return its summary. Failed episodes stay in every mean."""
    spec.out.mkdir(parents=True, exist_ok=True)
    results = list(counted(_results(spec, episodes), episodes, "evaluating"))
    summary = {"version": EVAL_VERSION, "suite": spec.suite, "world": spec.world, "seed": spec.seed}
    summary |= {"pose": spec.pose}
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
    use_threads(1)
    threadpool_limits(1, "blas")
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would wait for ever after a SIGKILL."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def stage(spec: Evaluation, index: int) -> tuple[Site, Episode]:
    return evaluation_episode(spec.config, spec.seed, index, spec.suite, spec.site, spec.start)


def start_job(spec: Evaluation, site: Site, episode: Episode) -> SimulatedJob:
    return SimulatedJob(spec.config, spec.driver, site, episode, spec.world, spec.pose, spec.truth)


def run_episode(spec: Evaluation, index: int) -> dict[str, Any]:
    site, episode = stage(spec, index)
    with closing(start_job(spec, site, episode)) as run:
        stretches = [run.env.world.truth[0, -1:].copy()]
        while not run.ending:
            stretches.append(run.advance())
    folder = spec.out / f"episode_{index:03d}"
    true_robot = (spec.truth or spec.config).robot
    _save_episode(folder, run, episode, np.concatenate(stretches), true_robot)
    return _figures(run, episode, true_robot) | {"folder": folder.name}


def _litter_left(run: SimulatedJob) -> Floats:
    body = run.env.world.bodies[0]
    return np.asarray(body["litter"][: body["litter_left"]])


def _save_episode(folder: Path, run: SimulatedJob, episode: Episode, path: Floats, robot: Robot) -> None:
    """`path` is the true [step, (x, y, yaw, contact)]."""
    folder.mkdir(exist_ok=True)
    save_map(run.true_site.scene, folder / "map.yaml")
    rows = np.column_stack([STEP * np.arange(len(path)), path])
    np.savetxt(folder / "path.csv", rows, "%.1f,%.5f,%.5f,%.5f,%d", header="t,x,y,yaw,contact", comments="")
    unswept = run.env.task.tiles(run.env.task.grids.bits, 0)
    draw_episode_picture(run.true_site, unswept, path, episode.litter, _litter_left(run)).save(folder / "picture.png")
    draw_overlap(run.true_site, robot, unswept, path).save(folder / "overlap.png")


def _figures(run: SimulatedJob, episode: Episode, robot: Robot) -> dict[str, Any]:
    true_job, pieces = run.env.jobs.copy(), len(episode.litter)
    true_job["litter_total"] = pieces  # a robot with no pickup sensor has not counted them
    true_job["removed"] = pieces - len(_litter_left(run))
    figures = {name: float(values[0]) for name, values in measures(true_job, robot).items()}
    believed, steps = run.coverage.tally, max(figures["steps"], 1)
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
        "area_m2": run.true_site.floor.area,
        "area_left_m2": believed.area_left,
    }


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
    unfinished = [episode for episode in summary["episodes"] if episode["reason"] != Ending.FINISHED.value]
    for episode in unfinished[:LISTED]:
        lines.append(f"  {episode['folder']}: {episode['reason']}, {episode['area_left_m2']:.1f} m^2 unswept")
    if len(unfinished) > LISTED:
        lines.append(f"  and {len(unfinished) - LISTED} more unfinished")
    return "\n".join(lines)
