"""The shipped policy on other bases, in PyBullet rooms: one far off nominal, late and short-sighted ones, profiles."""

import argparse
from pathlib import Path

from compare import Summary, measure, print_table, train
from identification import hidden_base

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.evaluate.calibration import simulate_calibration
from sweeper_rl.identify.robot_file import identify

OFF_NOMINAL = {"left_scale": 0.85, "right_scale": 0.9, "track_scale": 1.15, "friction": 0.2, "delay": 0.2}
PROFILES = "turtlebot3_burger", "turtlebot4", "neato", "roomba"
MORE_TIME = {"task.max_steps": 12_000}  # the suite's limit is for the reference robot's speed
FORMATS = {
    "coverage": ".1%",
    "worst_coverage": ".1%",
    "pace90": ".3f",
    "contacts_per_1000": ".1f",
    "assisted_share": ".1%",
}


def off_nominal(out: Path, episodes: int) -> dict[str, Summary]:
    hidden = hidden_base(OFF_NOMINAL)
    robot = out / "robot.yaml"
    if not robot.exists():
        identify([simulate_calibration(hidden, Config(), 0).log], Config(), robot)
    tuned = train(out / "tuned", "--robot", str(robot)).policy
    truth = changed(hidden, {"noise.wheel_gain": Config().noise.wheel_gain})
    reference = measure("pretrained", "rooms", episodes, out / "reference")

    def on_hidden_base(folder: str, policy: str, told: str | None) -> Summary:
        return measure(policy, "rooms", episodes, out / folder, robot=told, changes=MORE_TIME, truth=truth)

    return {
        "the reference robot": reference,
        "not identified": on_hidden_base("case_0", "pretrained", None),
        "identified": on_hidden_base("case_1", "pretrained", str(robot)),
        "identified, five minutes of training": on_hidden_base("case_2", str(tuned), str(robot)),
    }


def lidars(out: Path, episodes: int) -> dict[str, Summary]:
    results = {}
    for delay in (0, 150, 300):  # ms
        changes = {"robot.lidar_range": 3.5, "robot.lidar_rate": 5, "robot.delay": delay / 1000}
        summary = measure("pretrained", "rooms", episodes, out / str(delay), changes=changes)
        results[f"3.5 m, 5 Hz, {delay} ms"] = summary
    return results


def profiles(out: Path, episodes: int) -> dict[str, Summary]:
    changes = MORE_TIME | {"task.litter_min": 0, "task.litter_max": 0}
    return {
        f"{name}, {policy}": measure(policy, "rooms", episodes, out / name, robot=name, changes=changes)
        for name in PROFILES
        for policy in ("pretrained", "planner")
    }


def main() -> None:
    studies = {study.__name__: study for study in (off_nominal, lidars, profiles)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("study", choices=studies)
    options.add_argument("--out", type=Path, required=True, help="finished work in it is kept, so it resumes")
    options.add_argument("--episodes", type=int, default=100)
    arguments = options.parse_args()
    results = studies[arguments.study](arguments.out / arguments.study, arguments.episodes)
    rows = [[title, *(format(x[key], form) for key, form in FORMATS.items())] for title, x in results.items()]
    print_table(["base", "coverage", "worst", "pace90", "contacts", "assisted"], rows)


if __name__ == "__main__":
    main()
