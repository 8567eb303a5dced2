"""Generated homes with gaps barely wider than the body, and chair legs: one job in each, in PyBullet."""

from pathlib import Path

import numpy as np
from compare import measure, parser, print_table

from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.worlds.tight_homes import random_tight_home

HEADER = "policy,homes,coverage,worst,under 93 %,contacts,pace90,finished".split(",")
GOOD_ENOUGH = 0.93


def home(out: Path, number: int) -> Path:
    path = out / f"home_{number:03d}" / "map.yaml"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        save_map(random_tight_home(np.random.default_rng(number), Robot()), path)
    return path


def row(policy: str, maps: list[Path]) -> list[str]:
    jobs = [measure(policy, "homes", 1, path.parent, path, "coarse") for path in maps]
    coverage, contacts, pace, finished = (
        np.array([job[key] for job in jobs]) for key in ("coverage", "contacts_per_1000", "pace90", "finished")
    )
    return [
        policy,
        f"{len(jobs)}",
        f"{coverage.mean():.1%}",
        f"{coverage.min():.1%}",
        f"{np.count_nonzero(coverage < GOOD_ENOUGH)}",
        f"{contacts.mean():.1f}",
        f"{pace.mean():.3f}",
        f"{finished.sum():.0f}",
    ]


def main() -> None:
    options = parser(__doc__)
    options.set_defaults(policies=["guided", "planner"])
    options.add_argument("--homes", type=int, default=200)
    arguments = options.parse_args()
    maps = [home(arguments.out, number) for number in range(arguments.homes)]
    print_table(HEADER, [row(policy, maps) for policy in arguments.policies])


if __name__ == "__main__":
    main()
