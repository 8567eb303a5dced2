"""The suite `homes` or `mowing` on every ROS map under a folder, in PyBullet: a table, and paths.png."""

from pathlib import Path
from typing import Any

import numpy as np
from compare import measure, parser, print_table, save_paths

from sweeper_rl.core.frames import STEP

HEADER = "map,policy,m²,coverage,worst,believed,pace90,contacts,assisted,finished,min to 90 %,min in all".split(",")


def row(title: str, name: str, episodes: list[dict[str, Any]], starts: int) -> list[str]:
    """Areas and minutes are summed over maps and averaged over starts; the rest are means."""

    def column(key: str) -> Any:
        return np.array([episode[key] for episode in episodes])

    to_90 = column("steps_to_90")
    return [
        title,
        name,
        f"{column('area_m2').sum() / starts:.0f}",
        f"{column('coverage').mean():.1%}",
        f"{column('coverage').min():.1%}",
        f"{column('believed_coverage').mean():.1%}",
        f"{column('pace90').mean():.3f}",
        f"{column('contacts_per_1000').mean():.1f}",
        f"{column('assisted_share').mean():.1%}",
        f"{column('finished').sum():.0f} of {len(episodes)}",
        f"{to_90.sum() * STEP / 60 / starts:.1f}" if to_90.all() else "never",
        f"{column('steps').sum() * STEP / 60 / starts:.1f}",
    ]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--suite", choices=("homes", "mowing"), default="homes")
    options.add_argument("--starts", type=int, default=3)
    options.add_argument("--pose", choices=("true", "amcl"), default="true")
    arguments = options.parse_args()
    folder, starts = arguments.folder, arguments.starts
    maps = {"-".join(path.relative_to(folder).with_suffix("").parts): path for path in sorted(folder.rglob("*.yaml"))}
    if not maps:
        options.error(f"{folder} holds no map YAML")
    results = {
        title: [
            measure(policy, arguments.suite, starts, arguments.out / title, path, arguments.pose)
            for policy in arguments.policies
        ]
        for title, path in maps.items()
    }
    rows = [row(title, x["name"], x["episodes"], starts) for title, summaries in results.items() for x in summaries]
    for summaries in zip(*results.values(), strict=True):
        rows.append(row("all", summaries[0]["name"], [one for x in summaries for one in x["episodes"]], starts))
    print_table(HEADER, rows)
    save_paths([(title, summaries, 0) for title, summaries in results.items()], arguments.out / "paths.png")


if __name__ == "__main__":
    main()
