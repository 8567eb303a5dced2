"""Teams: how much sooner they finish, meetings at doorways, lost robots and networks, and the twin's cost."""

import argparse
import json
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from sweeper_rl.config.load import changed, load_config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import home_site, training_sites
from sweeper_rl.env.teams import TeamEnv
from sweeper_rl.evaluate.evaluation import Evaluation, conclude, run_to_the_end, stage, start_simulation
from sweeper_rl.evaluate.meetings import Doorway, meet
from sweeper_rl.evaluate.simulated_team import SimulatedTeam
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.evaluate.true_home import TOUCHING
from sweeper_rl.maps.mapfile import load_map

NETWORK_DOWN = 120.0  # s
PACE = 0.6  # about that of any team, to tell when a job is half done


def one_job(arguments: argparse.Namespace, path: Path, robots: int, index: int, fault: str = "") -> dict[str, Any]:
    """It is kept under --out, and read from there if it has been run."""
    words = path.parent.name, Path(arguments.policy).stem, arguments.world, robots, arguments.split, fault, index
    folder = arguments.out / "-".join(map(str, words))
    if not (folder / "figures.json").exists():
        driver = load_driver(arguments.policy)
        config = suite_config("homes", driver, None, None, {"team.split": arguments.split == "split"})
        site = home_site(config, load_map(path, quiet=True))
        spec = Evaluation(config, driver, arguments.out, arguments.world, "homes", site, robots=robots)
        staged, midway = stage(spec, index), site.floor.ideal_seconds(config.robot) / PACE / robots / 2
        with closing(start_simulation(spec, staged)) as run:
            paths = run_to_the_end(run, lambda: cause(fault, run, midway, index % robots))
        arguments.out.mkdir(parents=True, exist_ok=True)
        (folder / "figures.json").write_text(json.dumps(conclude(spec, staged, run, paths, folder)))
    figures: dict[str, Any] = json.loads((folder / "figures.json").read_text())
    return figures


def cause(fault: str, team: Any, midway: float, victim: int) -> None:
    now = team.env.world.bodies["t"][0]
    if fault == "kill" and now >= midway and isinstance(team, SimulatedTeam):
        team.kill(victim)
    if fault == "network":  # no one hears anyone
        is_down = abs(now - midway) < NETWORK_DOWN / 2
        team.reaches = lambda _speaker, _listener: not is_down


def describe(title: str, jobs: list[dict[str, Any]]) -> None:
    minutes = [job["steps"] * STEP / 60 for job in jobs]
    traffic = max((robot["bytes_per_second"] for job in jobs for robot in job.get("team", [])), default=0)
    print(
        f"{title}: {np.mean(minutes):.2f} min {np.round(minutes, 1)}, "
        f"worst coverage {min(job['coverage'] for job in jobs):.1%}, "
        f"contacts between robots {sum(job.get('robot_contacts', 0) for job in jobs)}, "
        f"closest {min(job.get('closest_robots_m', np.inf) for job in jobs):.2f} m, {traffic} B/s at the most"
    )


def speed(arguments: argparse.Namespace) -> None:
    for path in arguments.maps:
        for robots in arguments.robots:
            jobs = [one_job(arguments, path, robots, index) for index in range(arguments.starts)]
            describe(f"{path.parent.name}, {robots} x {Path(arguments.policy).stem}, {arguments.split}", jobs)


def faults(arguments: argparse.Namespace) -> None:
    for path in arguments.maps:
        for fault in ("kill", "network"):
            jobs = [one_job(arguments, path, 3, index, fault) for index in range(arguments.starts)]
            describe(f"{path.parent.name}, {fault}", jobs)


def doorways(arguments: argparse.Namespace) -> None:
    driver = load_driver(arguments.policy)
    config = suite_config("homes", driver, None, None, {})
    for robots in arguments.robots:
        seconds, closest = np.zeros((2, arguments.starts))
        for seed in range(arguments.starts):
            rng = np.random.default_rng(seed)
            doorway = Doorway.draw(rng)
            seconds[seed], paths = meet(config, driver, doorway, doorway.starts(robots, rng), arguments.world, seed)
            closest[seed] = min(pdist(places).min() for places in paths[..., :2].swapaxes(0, 1))
        print(
            f"{robots} x {arguments.policy}: deadlocks {np.flatnonzero(np.isinf(seconds))}, "
            f"contacts {np.flatnonzero(closest <= 2 * config.robot.radius + TOUCHING)}, closest {closest.min():.2f} m, "
            f"through in a median of {np.median(seconds):.0f} s, {seconds.max():.0f} s in meeting {seconds.argmax()}"
        )


def twin(arguments: argparse.Namespace) -> None:
    """With the task and its observation, which for a team has the teammates too."""
    config = changed(load_config("team"), {"train.scenes": 16})
    sites, random = training_sites(config), np.random.default_rng(0)
    for size in arguments.robots:
        alone = changed(config, {"policy.observation": "fine"})
        env = TeamEnv(config, sites, 512 // size, size) if size > 1 else SimEnv(alone, sites, "twin", 512)
        env.reset(np.arange(len(env.active)))
        costs = []
        for _ in range(300):
            actions, began = random.uniform((0, -1), 1, (len(env.active), 2)), time.perf_counter()
            outcome = env.step(actions)
            env.reset(np.flatnonzero(outcome.finished | outcome.timed_out))
            env.task.complete_observations()
            costs.append((time.perf_counter() - began) / len(actions))
        print(f"teams of {size}: {1e6 * np.median(costs):.1f} microseconds for each robot and decision")


def main() -> None:
    trials = {trial.__name__: trial for trial in (speed, doorways, faults, twin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("maps", nargs="*", type=Path)
    parser.add_argument("--robots", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--policy", default="pretrained")
    parser.add_argument("--split", choices=("split", "unsplit"), default="split")
    parser.add_argument("--world", choices=("bullet", "twin"), default="bullet")
    parser.add_argument("--starts", type=int, default=3, help="on each map, or the number of meetings")
    parser.add_argument("--out", type=Path, default=Path("runs/teams"))
    arguments = parser.parse_args()
    use_threads(1)
    trials[arguments.trial](arguments)


if __name__ == "__main__":
    main()
