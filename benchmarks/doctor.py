"""Does the doctor name a planted fault in a real training run, and stay silent on healthy ones?"""

import argparse
from pathlib import Path
from typing import Any

from compare import print_table, sweep, sweep_configs

from sweeper_rl.report.doctor import examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History

# The usual batch from fewer robots, so that more jobs end.
SHORT = {"train.steps": 1_500_000, "train.robots": 128, "train.rollout": 64, "train.scenes": 32}
FAULTS: dict[str, dict[str, Any]] = {
    "stuck_at_zero": {"task.streak_steps": 1000},
    "dominant_term": {"reward.new_cell": 5},
    "heavy_penalties": {"reward.collision": -5},
    "entropy_collapse": {"train.entropy": 0, "train.learning_rate": 0.1},
    "standing_still": {"reward.revisit": -0.2},
    "spinning": {"reward.revisit": 0.1},
    "circling_litter": {"reward.detect": 1, "task.detect_cooldown": 1},
    "farming_coverage": {"task.coverage_goal": 0.3, "reward.new_cell": 0.5},
    "putting_off_the_finish": {"task.progress_as_total": True, "train.start_from": "pretrained"},
    "reward_without_score": {"reward.loiter": 0.1},
}


def found(path: Path) -> list[str]:
    findings = examine(History(RunFolder(path)))
    return ["too early"] if findings is None else list(dict.fromkeys(finding.kind for finding in findings))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument(
        "--healthy", type=Path, nargs="*", help="runs of the preset `map`; without it, five are trained"
    )
    arguments = options.parse_args()
    configs = {name: {"extends": "map"} | SHORT | changes for name, changes in FAULTS.items()}
    sweep_configs(arguments.out, configs, "--seeds", 1, "--train.eval_episodes", 3)
    healthy = arguments.healthy
    if healthy is None:
        sweep(arguments.out, "--configs", "map")
        healthy = sorted(arguments.out.glob("map/seed_*"))
    rows = []
    for name, changes in FAULTS.items():
        kinds = found(arguments.out / name / "seed_0")
        planted = ", ".join(f"{key} {value}" for key, value in changes.items())
        rows.append([planted, name if name in kinds else "missed", ", ".join(kind for kind in kinds if kind != name)])
    rows += [[f"nothing: {path.name}", "", ", ".join(found(path))] for path in healthy]
    print_table(["planted", "named", "also"], rows)


if __name__ == "__main__":
    main()
