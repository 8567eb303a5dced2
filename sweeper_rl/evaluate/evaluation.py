"""Evaluation: whole jobs on unseen scenes, through the pilot that drives the real robot."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count, use_threads
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.drivers.catalogue import Driver
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import evaluation_episode
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.estimated import Belief
from sweeper_rl.evaluate.picture import draw_episode_picture, draw_overlap
from sweeper_rl.files import check_version, replacing
from sweeper_rl.maps.floor import survey
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.task.score import measures
from sweeper_rl.terminal import counted
from sweeper_rl.worlds.inexact import built_around
from sweeper_rl.worlds.protocol import Episode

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


def run_episode(spec: Evaluation, index: int) -> dict[str, Any]:
    config, (site, episode) = spec.config, stage(spec, index)
    true_site, robot = _true_site(spec, site, episode), (spec.truth or config).robot
    believes = spec.pose != "true" or true_site is not site
    # Where the robot only believes, the true task just keeps count, and must not end the job.
    judged = changed(config, {"task.coverage_goal": 1}) if believes else config
    simulated = changed(spec.truth or config, {"noise.walls": 0})  # they have been moved already
    with closing(SimEnv(judged, [true_site], spec.world, 1, truth=simulated)) as env:
        env.start(0, episode)
        belief = Belief(config, site, episode, env.world, spec.pose) if believes else None
        task = belief.coverage.task if belief else env.task
        pilot = Pilot(task, spec.driver, episode.seed, belief.coverage.walls if belief else None)
        path, reason = _drive(env, pilot, belief)

    folder = spec.out / f"episode_{index:03d}"
    folder.mkdir(exist_ok=True)
    save_map(true_site.scene, folder / "map.yaml")
    rows = np.column_stack([STEP * np.arange(len(path)), path])
    np.savetxt(folder / "path.csv", rows, "%.1f,%.5f,%.5f,%.5f,%d", header="t,x,y,yaw,contact", comments="")
    body = env.world.bodies[0]
    unswept, missed = env.task.tiles(env.task.grids.bits, 0), body["litter"][: body["litter_left"]]
    draw_episode_picture(true_site, unswept, path, episode.litter, missed).save(folder / "picture.png")
    draw_overlap(true_site, robot, unswept, path).save(folder / "overlap.png")

    if not config.robot.pickup_sensor:
        env.jobs["litter_total"], env.jobs["removed"] = len(episode.litter), len(episode.litter) - len(missed)
    result, believed = {name: float(values[0]) for name, values in measures(env.jobs, robot).items()}, task.jobs[0]
    return result | {
        "litter": result["litter"] if len(episode.litter) else None,
        "litter_pieces": len(episode.litter),
        "believed_coverage": float(believed["swept"] / believed["floor"]),
        "finished": float(believed["finished"]),
        "assisted_share": min(pilot.assisted_steps / max(result["steps"], 1), 1.0),
        "braked_share": min(pilot.braked_steps / max(result["steps"], 1), 1.0),
        "doubted_steps": belief.doubted_steps if belief else 0,
        "steps_to_90": int(env.jobs["steps_to_90"][0]),  # 0 if never
        "reason": reason,
        "area_m2": true_site.floor.area,
        "area_left_m2": pilot.area_left,
        "folder": folder.name,
    }


def _true_site(spec: Evaluation, site: Site, episode: Episode) -> Site:
    """Where the walls are off the map, the floor that counts is what can truly be reached."""
    scene = built_around(episode, site.scene, spec.truth or spec.config)
    if scene is site.scene:
        return site
    return replace(site, scene=scene, floor=survey(scene, spec.config.robot, episode.start[:2]))


def _drive(env: SimEnv, pilot: Pilot, belief: Belief | None) -> tuple[Floats, str]:
    """To the job's end. Returns the true [step, (x, y, yaw, contact)], and why it ended."""
    world = env.world
    poses = [world.truth[0, -1:].copy()]
    while not (reason := pilot.ending() or _cut_short(env, belief)):
        if belief and belief.doubts:
            command: Floats = np.zeros((1, 2))
        else:
            command = pilot.command(belief.frames if belief else world.frames)
        steps = env.drive(command).steps
        poses.append(world.truth[0, :steps].copy())
        if belief:
            belief.update()
    return np.concatenate(poses), reason


def _cut_short(env: SimEnv, belief: Belief | None) -> str | None:
    """The endings that the pilot cannot see."""
    if belief and belief.lost:
        return "lost"
    return "out of time" if env.jobs["timed_out"][0] else None


def describe(summary: dict[str, Any]) -> str:
    """A summary for the terminal."""
    world = "PyBullet" if summary["world"] == "bullet" else "the twin"
    lines = [
        f"{len(summary['episodes'])} episodes of `{summary['suite']}` in {world}: score {summary['score']:.0f}",
        f"  coverage {summary['coverage']:.1%} (worst {summary['worst_coverage']:.1%}), pace90 {summary['pace90']:.2f}"
        + (f", litter removed {summary['litter']:.1%}" if summary["litter"] is not None else ""),
        f"  {summary['steps']:.0f} steps, {summary['contacts_per_1000']:.1f} contacts per 1,000, "
        f"assisted {summary['assisted_share']:.1%}, braked {summary['braked_share']:.1%}",
    ]
    if summary["believed_coverage"] != summary["coverage"]:
        lines.append(f"  the robot believed that it had swept {summary['believed_coverage']:.1%}")
    unfinished = [episode for episode in summary["episodes"] if episode["reason"] != "finished"]
    lines += [f"  {one['folder']}: {one['reason']}, {one['area_left_m2']:.1f} m^2 unswept" for one in unfinished[:5]]
    return "\n".join(lines + [f"  and {len(unfinished) - 5} more unfinished"] * (len(unfinished) > 5))
