"""Evaluation: whole jobs on unseen scenes, through the pilot that drives the real robot."""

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

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.control.drivers import Driver
from sweeper_rl.control.pilot import Pilot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count, use_threads
from sweeper_rl.core.mapfile import save_map
from sweeper_rl.core.types import Floats, Pose, Record
from sweeper_rl.core.world import Episode, Site
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import evaluation_episode
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing
from sweeper_rl.study.estimated import Belief
from sweeper_rl.study.picture import draw_episode_picture, draw_overlap
from sweeper_rl.task.score import measures
from sweeper_rl.terminal import counted

EVAL_VERSION = 1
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
    pose: str = "true"  # or `amcl`, in PyBullet
    truth: Config | None = None  # what to simulate, where that is not what the robot is told


def evaluate(spec: Evaluation, episodes: int) -> dict[str, Any]:
    """Write an eval folder and return its summary. Failed episodes stay in every mean."""
    spec.out.mkdir(parents=True, exist_ok=True)
    results = list(counted(_results(spec, episodes), episodes, "evaluating"))
    summary = {"version": EVAL_VERSION, "suite": spec.suite, "world": spec.world, "seed": spec.seed}
    summary |= {"pose": spec.pose}
    summary |= {name: float(np.mean([result[name] for result in results])) for name in MEANS}
    summary |= {"worst_coverage": min(result["coverage"] for result in results), "episodes": results}
    with replacing(spec.out / "summary.json") as scratch:
        scratch.write_text(json.dumps(summary, indent=1))
    return summary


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


def run_episode(spec: Evaluation, index: int) -> dict[str, Any]:
    config, (site, episode) = spec.config, stage(spec, index)
    # Where the robot only believes, the true task just keeps count, and must not end the job.
    judged = changed(config, {"task.coverage_goal": 1}) if spec.pose == "amcl" else config
    with closing(SimEnv(judged, [site], spec.world, 1, truth=spec.truth)) as env:
        env.start(0, episode)
        pilot, believed, path = _drive(spec, env, episode)

    folder = spec.out / f"episode_{index:03d}"
    folder.mkdir(exist_ok=True)
    save_map(site.scene, folder / "map.yaml")
    rows = np.column_stack([STEP * np.arange(len(path)), path])
    np.savetxt(folder / "path.csv", rows, "%.1f,%.5f,%.5f,%.5f,%d", header="t,x,y,yaw,contact", comments="")
    body = env.world.bodies[0]
    unswept, missed = env.task.tiles(env.task.grids.bits, 0), body["litter"][: body["litter_left"]]
    draw_episode_picture(site, unswept, path, episode.litter, missed).save(folder / "picture.png")
    draw_overlap(site, (spec.truth or config).robot, unswept, path).save(folder / "overlap.png")

    if not config.robot.pickup_sensor:
        env.jobs["litter_total"], env.jobs["removed"] = len(episode.litter), len(episode.litter) - len(missed)
    result = {name: float(values[0]) for name, values in measures(env.jobs, (spec.truth or config).robot).items()}
    return result | {
        "believed_coverage": float(believed["swept"] / believed["floor"]),
        "finished": float(believed["finished"]),
        "assisted_share": min(pilot.assisted_steps / max(result["steps"], 1), 1.0),
        "braked_share": min(pilot.braked_steps / max(result["steps"], 1), 1.0),
        "steps_to_90": int(env.jobs["steps_to_90"][0]),  # 0 if never
        "reason": pilot.ending(),
        "area_m2": site.floor.area,
        "area_left_m2": pilot.area_left,
        "folder": folder.name,
    }


def _drive(spec: Evaluation, env: SimEnv, episode: Episode) -> tuple[Pilot, Record, Floats]:
    """To the job's end. Returns the job as the robot sees it, and the true [step, (x, y, yaw, contact)]."""
    world: Any = env.world
    belief = Belief(spec.config, env.sites[0], episode, world.frames, world.points[0]) if spec.pose == "amcl" else None
    task, frames = (belief.task, belief.frames) if belief else (env.task, world.frames)
    pilot, poses = Pilot(task, spec.driver, episode.seed), [world.truth[0, -1:].copy()]
    while not pilot.ending():
        steps = env.drive(pilot.command(frames)).steps
        poses.append(world.truth[0, :steps].copy())
        if belief:
            belief.update(world.frames, world.points[0])
    return pilot, task.jobs[0], np.concatenate(poses)


def describe(summary: dict[str, Any]) -> str:
    """A summary for the terminal."""
    world = "PyBullet" if summary["world"] == "bullet" else "the twin"
    lines = [
        f"{len(summary['episodes'])} episodes of `{summary['suite']}` in {world}: score {summary['score']:.0f}",
        f"  coverage {summary['coverage']:.1%} (worst {summary['worst_coverage']:.1%}), pace90 {summary['pace90']:.2f}"
        + (f", litter removed {summary['litter']:.1%}" if summary["suite"] == "rooms" else ""),
        f"  {summary['steps']:.0f} steps, {summary['contacts_per_1000']:.1f} contacts per 1,000, "
        f"assisted {summary['assisted_share']:.1%}, braked {summary['braked_share']:.1%}",
    ]
    if summary["pose"] == "amcl":
        lines.append(
            f"  on the estimated pose, the robot believed that it had swept {summary['believed_coverage']:.1%}"
        )
    unfinished = [episode for episode in summary["episodes"] if episode["reason"] != "finished"]
    lines += [f"  {one['folder']}: {one['reason']}, {one['area_left_m2']:.1f} m^2 unswept" for one in unfinished[:5]]
    return "\n".join(lines + [f"  and {len(unfinished) - 5} more unfinished"] * (len(unfinished) > 5))
