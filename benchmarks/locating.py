"""How soon the robot finds itself from a random start, and how it copes with being carried. In PyBullet.

Trials take the maps in turn, and every third round of the maps has a scenario of the suite `lived_in`.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from compare import print_table

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.env.episodes import draw_episode, home_site
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.evaluate.evaluation import Evaluation, Staged, stage, start_job
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.mission.status import Ending
from sweeper_rl.worlds.scenario import Carry, Scenario
from sweeper_rl.worlds.scenario_fit import ScenarioFit

IN_TIME, STOPS_IN_TIME = 20.0, 2.0  # s
WRONG = 0.25  # m or rad
CARRIED_AT = 10.0, 40.0  # s
WATCHED_DECISIONS = 20
STILL = 0.005  # m or rad
SUITES = "homes", "homes", "lived_in"


class Finding(NamedTuple):
    seconds: float  # infinite if it never was sure
    error: float


def trials(arguments: argparse.Namespace, count: int, pose: str) -> Iterator[tuple[str, Evaluation, Staged]]:
    drivers = [load_driver(name) for name in arguments.policies]
    sites = {}
    for index in range(count):
        round_, place = divmod(index, len(arguments.maps))
        path, suite, policy = arguments.maps[place], SUITES[round_ % len(SUITES)], (round_ + place) % len(drivers)
        config = suite_config(suite, drivers[policy])
        if (path, suite) not in sites:
            sites[path, suite] = home_site(config, load_map(path, quiet=True))
        spec = Evaluation(config, drivers[policy], Path(), suite=suite, site=sites[path, suite], pose=pose)
        spec = replace(spec, seed=arguments.seed)
        yield f"{index} {Path(path).parent.name} {suite} {arguments.policies[policy]}", spec, stage(spec, index)


def now(run: SimulatedJob) -> float:
    return float(run.frames["t"][0, -1])


def until_found(run: SimulatedJob) -> Finding:
    began = now(run)
    while not (run.is_located or run.ending):
        run.advance()
    if not run.is_located:
        return Finding(math.inf, 0.0)
    believed = run.frames[["x", "y", "yaw"]][0, -1].tolist()
    return Finding(now(run) - began, apart(believed, run.env.world.truth[0, -1, :3].tolist()))


def measure_starts(arguments: argparse.Namespace) -> None:
    findings = []
    for name, spec, staged in trials(arguments, arguments.starts, "lost"):
        with closing(start_job(spec, staged)) as run:
            findings.append(until_found(run))
        print(f"start {name}: {findings[-1].seconds:.1f} s, off by {findings[-1].error:.3f}", flush=True)
    seconds, errors = np.array(findings).T
    found, wrong = np.sum((seconds <= IN_TIME) & (errors <= WRONG)), np.sum(errors > WRONG)
    row = [str(len(findings)), str(found), str(wrong), f"{np.median(seconds):.1f}", str(np.isinf(seconds).sum())]
    print_table(["starts", "found within 20 s", "sure but wrong", "median s", "never found"], [row])


def with_a_carry(spec: Evaluation, staged: Staged) -> Staged:
    """To a random place where the robot fits."""
    rng, scenario = np.random.default_rng(staged.episode.seed), staged.scenario or Scenario()
    while True:
        to = draw_episode(spec.config, [staged.site], rng).start
        carried = scenario.model_copy(update={"carry": Carry(at=round(rng.uniform(*CARRIED_AT), 1), to=to)})
        try:
            ScenarioFit(carried, staged.site.scene, spec.config.robot).require()
        except UserError:
            continue
        return staged._replace(scenario=carried)


def until_painting_stops(run: SimulatedJob) -> float:
    """Seconds from the carry, for which the robot went on counting floor from a wrong pose."""
    while not (run.ending or run.home.situations["carried"].any()):
        run.advance()
    lifted_at = STEP * int(run.home.situations["carried"].argmax())
    painted_until = lifted_at
    while run.is_located and not run.ending and until_found(run).error > WRONG:
        painted_until = now(run)
        run.advance()
    return painted_until - lifted_at


def measure_carries(arguments: argparse.Namespace) -> None:
    stopped = found = wrong = finished = 0
    for name, spec, staged in trials(arguments, arguments.carries, "coarse"):
        with closing(start_job(spec, with_a_carry(spec, staged))) as run:
            painting, finding = until_painting_stops(run), until_found(run)
            while not (arguments.short or run.ending):
                run.advance()
        was_carried = bool(run.home.situations["carried"].any())
        stopped += was_carried and painting <= STOPS_IN_TIME
        found += was_carried and finding.seconds <= IN_TIME and finding.error <= WRONG
        wrong += finding.error > WRONG
        finished += was_carried and run.ending == Ending.FINISHED.value
        outcome = f"{run.ending or 'cut short'} at {run.tally.share:.1%}, {run.doubted_steps} steps in doubt"
        print(f"carry {name}: painted {painting:.1f} s, found in {finding.seconds:.1f} s, {outcome}", flush=True)
    row = [arguments.carries, stopped, found, wrong, "-" if arguments.short else finished]
    header = ["carries", "stopped painting within 2 s", "found within 20 s", "sure but wrong", "finished"]
    print_table(header, [list(map(str, row))])


def measure_wrong_maps(arguments: argparse.Namespace) -> None:
    """The robot is given the next map in the list, and not that of the home it is in."""
    sure = standing = 0
    for index, (name, spec, staged) in enumerate(trials(arguments, arguments.wrong_maps, "lost")):
        path = arguments.maps[(index + 1) % len(arguments.maps)]
        other = home_site(spec.config, load_map(path, quiet=True))
        home, episode, scenario, _ = staged
        run = SimulatedJob(spec.config, spec.driver, other, episode, pose="lost", true_site=home, scenario=scenario)
        with closing(run):
            until_found(run)
            sure += run.is_located
            standing += run.job.is_lost and stands_still(run)
        print(f"wrong map {name}: {run.job.status.state.value}, {run.job.status.reason}", flush=True)
    header = ["wrong maps", "sure of a place", "says that it is lost, and stands"]
    print_table(header, [list(map(str, [arguments.wrong_maps, sure, standing]))])


def stands_still(run: SimulatedJob) -> bool:
    """Once it has had time to brake."""
    path = np.concatenate([run.advance() for _ in range(WATCHED_DECISIONS)])
    return bool(np.ptp(path[len(path) // 2 :, :3], axis=0).max() < STILL)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("maps", nargs="+", metavar="YAML")
    options.add_argument("--policies", nargs="+", default=["planner", "guided"])
    options.add_argument("--starts", type=int, default=100)
    options.add_argument("--carries", type=int, default=20)
    options.add_argument("--wrong-maps", type=int, default=0, help="starts on the map of another home")
    options.add_argument("--short", action="store_true", help="end a carried job once the robot has found itself")
    options.add_argument("--seed", type=int, default=0)
    given = options.parse_args()
    use_threads(1)
    if given.starts:
        measure_starts(given)
    if given.carries:
        measure_carries(given)
    if given.wrong_maps:
        measure_wrong_maps(given)
