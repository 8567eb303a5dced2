"""The classic recipe stage by stage, two of its known faults, and the preset `map` at equal steps and at equal time."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from compare import print_table, sweep_configs

from sweeper_rl.evaluate.summary import read_summary
from sweeper_rl.report.doctor import examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History, late

Configs = dict[str, dict[str, Any]]
STEPS = {"sparse": 40_000, "dense": 120_000, "classic": 450_000}
STAGES: Configs = {name: {"extends": name, "train.steps": steps} for name, steps in STEPS.items()}
EQUAL_STEPS: Configs = {
    f"map_steps_of_{name}": {"extends": "map", "train.steps": steps} for name, steps in STEPS.items()
}
FAULTS: Configs = {
    "collision_-1": STAGES["classic"] | {"reward.collision": -1},
    "running_total": STAGES["classic"] | {"task.progress_as_total": True},
}
COLUMNS = {
    "score": ".0f",
    "finished": ".0%",
    "litter": ".0%",
    "coverage": ".0%",
    "steps": ",.0f",
    "contacts_per_1000": ".0f",
}


def runs(home: Path) -> list[RunFolder]:
    return [folder for folder in map(RunFolder, sorted(home.glob("seed_*"))) if read_summary(folder.evaluation)]


def row(home: Path) -> list[str]:
    summaries = list(filter(None, (read_summary(folder.evaluation) for folder in runs(home))))
    histories = [History(folder) for folder in runs(home)]
    kinds = [kind for history in histories for kind in {finding.kind for finding in examine(history) or ()}]
    cells = [
        home.name,
        str(len(summaries)),
        f"{np.median([x['seconds'][-1] for x in histories]):.0f}",
        f"{min(x['score'] for x in summaries):.0f}",
    ]
    cells += [format(np.median([x[name] for x in summaries]), form) for name, form in COLUMNS.items()]
    cells += [
        f"{np.median([x.mean(name, late(slice(0, x.rows))) for x in histories]):.2f}" for name in ("entropy", "speed")
    ]
    return [*cells, ", ".join(f"{kind} {kinds.count(kind)}" for kind in sorted(set(kinds)))]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument("--seeds", type=int, default=5)
    options.add_argument("--fault-seeds", type=int, default=1)
    options.add_argument("--equal-time", nargs="+", choices=STEPS, default=list(STEPS), help="stages to match")
    options.add_argument("--jobs", help="trials at once")
    arguments = options.parse_args()
    out = arguments.out
    jobs = ["--jobs", arguments.jobs] if arguments.jobs else []
    sweep_configs(out, STAGES | EQUAL_STEPS, "--seeds", arguments.seeds, *jobs)
    sweep_configs(out, FAULTS, "--seeds", arguments.fault_seeds, *jobs)
    seconds = {name: float(History(runs(out / name)[0])["seconds"][-1]) for name in arguments.equal_time}
    equal_time = {f"map_time_of_{name}": {"extends": "map", "train.minutes": x / 60} for name, x in seconds.items()}
    sweep_configs(out, equal_time, "--seeds", arguments.seeds, *jobs)
    header = ["median", "seeds", "seconds", "worst score", *COLUMNS, "entropy", "speed", "findings, in so many seeds"]
    print_table(header, [row(out / name) for name in STAGES | FAULTS | EQUAL_STEPS | equal_time])


if __name__ == "__main__":
    main()
