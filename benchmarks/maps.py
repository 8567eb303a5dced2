"""The suite `homes` or `mowing` on every ROS map under a folder, in PyBullet: a table, and paths.png.

A map with a places.yaml beside it is cleaned from its dock and back, around its keep-out zones.
The policy `practised` is `guided` after five minutes of practice on that map.
"""

from pathlib import Path
from typing import Any

import numpy as np
from compare import PathRow, Summary, measure, parser, practise, print_table, save_paths

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places_file import load_places

PLACES = "places.yaml"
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


def table(results: dict[str, list[Summary]], starts: int) -> list[list[str]]:
    """A row for each map and policy, and then one for each policy over all maps."""
    rows = []
    for title, summaries in results.items():
        rows += [row(title, summary["name"], summary["episodes"], starts) for summary in summaries]
    for of_one_policy in zip(*results.values(), strict=True):
        episodes = [episode for summary in of_one_policy for episode in summary["episodes"]]
        rows.append(row("all", of_one_policy[0]["name"], episodes, starts))
    return rows


def find_maps(folder: Path) -> dict[str, Path]:
    """By a title such as `flat-map` for flat/map.yaml."""
    paths = [path for path in sorted(folder.rglob("*.yaml")) if path.name != PLACES]
    return {"-".join(path.relative_to(folder).with_suffix("").parts): path for path in paths}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--suite", choices=("homes", "mowing"), default="homes")
    options.add_argument("--starts", type=int, default=3)
    options.add_argument("--pose", choices=("true", "amcl", "coarse"), default="true")
    options.add_argument("--unmapped", action="store_true", help="the robot is not given the map")
    walls = "how far the simulated walls may stand off the map's: the key noise.walls"
    options.add_argument("--walls", type=float, default=0.0, metavar="METRES", help=walls)
    options.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="such as planner.width=250")
    options.add_argument("--skip", nargs="+", default=[], metavar="TITLE", help="maps to leave out")
    arguments = options.parse_args()
    changes = {"noise.walls": arguments.walls} | dict(pair.partition("=")[::2] for pair in arguments.set)
    try:
        changed(Config(), changes)
    except UserError as error:
        options.error(str(error))
    maps = {title: path for title, path in find_maps(arguments.folder).items() if title not in arguments.skip}
    if not maps:
        options.error(f"{arguments.folder} holds no map YAML")

    # Each case has its own folder, or a resumed run would show another case's figures.
    out = arguments.out
    if arguments.pose != "true" or arguments.walls:
        out = out / f"pose_{arguments.pose}_walls_{arguments.walls:g}"
    out = out.joinpath(*arguments.set, "unmapped" * arguments.unmapped)
    results: dict[str, list[Summary]] = {}
    for title, path in maps.items():
        places = load_places(path.with_name(PLACES)) if path.with_name(PLACES).exists() else None
        results[title] = []
        for name in arguments.policies:
            policy = practise(path, arguments.out / "practice" / title / name) if name == "practised" else name
            job = {"map_file": path, "pose": arguments.pose, "changes": changes, "places": places}
            job["unmapped"] = arguments.unmapped
            results[title].append(measure(policy, arguments.suite, arguments.starts, out / title, **job))
    print_table(HEADER, table(results, arguments.starts))
    save_paths([PathRow(title, summaries, episode=0) for title, summaries in results.items()], out / "paths.png")


if __name__ == "__main__":
    main()
