"""Evaluation: whole jobs on unseen scenes, run as on the real robot."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sweeper_rl.config.load import changed, keys
from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import core_count, one_thread
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.outside import OutsideDriver
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.env.episodes import Stream, evaluation_episode, generator
from sweeper_rl.env.team_starts import fitted_team
from sweeper_rl.evaluate.episode_figures import Simulation, episode_figures
from sweeper_rl.evaluate.episode_files import save_episode
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.evaluate.simulated_team import SimulatedTeam
from sweeper_rl.evaluate.summary import ALONE, EVAL_VERSION, MEANS, WITH_RECOVERY, Figures, by_map, summed_up
from sweeper_rl.files import replacing
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.site import Site
from sweeper_rl.terminal import counted
from sweeper_rl.worlds.lived_in import draw_scenario
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_fit import fitted_episode

CONDITIONS = "robot.", "noise.", "task."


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
    robots: int = 1
    unmapped: bool = False  # the robot is not given the map, and the pose `amcl` is its own mapper's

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
    teammates: Sequence[Episode] = ()  # the episodes of a team's other robots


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
    summary |= {"robots": spec.robots} if spec.robots > 1 else {}
    summary |= {"unmapped": True} if spec.unmapped else {}
    summary |= {"conditions": _conditions(spec)} | summed_up(results) | more | {"episodes": results}
    with replacing(spec.out / "summary.json") as scratch:
        scratch.write_text(json.dumps(summary, indent=1))
    return summary


def _conditions(spec: Evaluation) -> Figures:
    """The keys of the simulated robot and of the job's rules that are not at their defaults."""
    defaults, stated = keys(Config()), keys(spec.truth or spec.config)
    conditions = {name: x for name, x in stated.items() if name.startswith(CONDITIONS) and x != defaults[name]}
    conditions |= {"robots": spec.robots} if spec.robots > 1 else {}
    conditions |= {"unmapped": True} if spec.unmapped else {}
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
    if spec.both_ways and spec.has_a_trained_policy and spec.robots == 1:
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
    staged = _stage_one_robot(spec, index)
    if spec.robots == 1:
        return staged
    robot = (spec.truth or spec.config).robot
    return staged._replace(teammates=fitted_team(staged.episode, staged.site, robot, spec.robots, staged.scenario)[1:])


def _stage_one_robot(spec: Evaluation, index: int) -> Staged:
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
    site, episode, scenario, _ = staged
    return SimulatedJob(
        spec.config, spec.driver, site, episode, spec.world, spec.pose, spec.truth,
        scenario=scenario, places=spec.places, rooms=spec.rooms, unmapped=spec.unmapped,
    )  # fmt: skip


def start_simulation(spec: Evaluation, staged: Staged) -> Simulation:
    if not staged.teammates:
        return start_job(spec, staged)
    return SimulatedTeam(
        spec.config, spec.driver, staged.site, [staged.episode, *staged.teammates], spec.world, spec.pose, spec.truth,
        staged.scenario, spec.places, spec.rooms,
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
    with closing(start_simulation(spec, staged)) as run:
        paths = run_to_the_end(run)
    return conclude(spec, staged, run, paths, folder) | {"index": index}


def run_to_the_end(run: Simulation, meanwhile: Callable[[], object] = lambda: None) -> Floats:
    """Returns the true [robot, step, (x, y, yaw, contact)]. `meanwhile` is called before each decision is held."""
    stretches = [run.env.world.truth[:, -1:].copy()]
    while not run.ending:
        meanwhile()
        stretches.append(run.advance().reshape(len(run.robots), -1, 4))
    return np.concatenate(stretches, axis=1)


def conclude(spec: Evaluation, staged: Staged, run: Simulation, paths: Floats, folder: Path | None) -> Figures:
    """The figures of a job that is over. With a `folder`, it is saved there."""
    true_robot, counted_truly = (spec.truth or spec.config).robot, run.env.task
    if staged.scenario or staged.teammates or spec.rooms:
        sweeping = np.array([each.timeline.sweeping for each in run.robots])
        counted_truly = run.home.count_swept(paths, sweeping, [spec.places.room_shape(name) for name in spec.rooms])
    figures = episode_figures(run, paths, counted_truly, true_robot, len(staged.episode.litter))
    figures["scene"] = staged.site.fingerprint
    if folder:
        save_episode(folder, run, paths, counted_truly, true_robot, staged.episode.litter, staged.scenario)
        figures["folder"] = folder.name
    return figures
