"""A first job with no map on every ROS map under a folder, the same job with the map, and a second on the built map.

All three run in PyBullet on an estimated pose. A map with a places.yaml beside it is cleaned from its dock.
"""

import json
import shutil
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from compare import Summary, measure, parser, print_table, site_of
from maps import PLACES, find_maps

from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.maps.mapfile import load_map, read_mask_file
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.worlds.scenario import Scenario

ON_A_WALL = 0.07  # m
HEADER = "map,policy,coverage,worst,pace90,with the map,share of that,walls within 7 cm,second job".split(",")


class Result(NamedTuple):
    """Each list has a number for each start, but the second job is done on the first start's map alone."""

    coverage: list[float]
    pace: list[float]
    mapped_pace: list[float]
    walls: list[float]
    second_coverage: list[float]

    def row(self) -> list[str]:
        coverage, pace, mapped_pace, walls, second_coverage = map(np.mean, self)
        shares = [f"{share:.1%}" for share in (coverage, min(self.coverage))]
        paces = [f"{pace:.3f}", f"{mapped_pace:.3f}", f"{pace / mapped_pace:.0%}"]
        return [*shares, *paces, f"{walls:.1%}", f"{second_coverage:.1%}"]


def share_on_true_walls(episode: Path) -> float:
    built = read_mask_file(episode / "built_map.yaml")
    centres = (np.argwhere(built.occupied)[:, ::-1] + 0.5) * built.resolution + built.origin[:2]
    walls = shapely.STRtree(shapely.linestrings(load_map(episode / "map.yaml").walls))
    _, distances = walls.query_nearest(shapely.points(centres), return_distance=True, all_matches=False)
    return float(np.mean(distances <= ON_A_WALL))


def second_job(policy: str, first: Path, owners: Places, out: Path) -> Summary:
    """In the true home, from where the first job started. The owner's zones are drawn on the built map too."""
    if not (out / "summary.json").exists():
        shutil.rmtree(out, ignore_errors=True)
        driver = load_driver(policy)
        config = suite_config("homes", driver)
        places = load_places(first / "built_places.yaml").model_copy(update={"keep_out": owners.keep_out})
        site = site_of(config, first / "built_map.yaml", places)
        x, y, yaw = np.loadtxt(first / "path.csv", delimiter=",", skiprows=1, max_rows=1)[1:4].tolist()
        spec = Evaluation(config, driver, out, suite="homes", site=site, pose="amcl", places=places)
        start = places.dock.pose if places.dock else (x, y, yaw)
        evaluate(replace(spec, start=start, scenario=Scenario(true_map=load_map(first / "map.yaml"))), 1)
    return dict(json.loads((out / "summary.json").read_text()))


def run_home(policy: str, path: Path, starts: int, out: Path) -> Result:
    places = load_places(path.with_name(PLACES)) if path.with_name(PLACES).exists() else Places()
    starts = 1 if places.dock else starts
    first = measure(policy, "homes", starts, out / "first", path, "amcl", places=places, unmapped=True)
    mapped = measure(policy, "homes", starts, out / "mapped", path, "amcl", places=places)
    folders = [first["path"] / episode["folder"] for episode in first["episodes"]]
    second = second_job(policy, folders[0], places, out / "second" / Path(policy).stem)
    return Result(
        coverage=[episode["coverage"] for episode in first["episodes"]],
        pace=[episode["pace90"] for episode in first["episodes"]],
        mapped_pace=[episode["pace90"] for episode in mapped["episodes"]],
        walls=list(map(share_on_true_walls, folders)),
        second_coverage=[second["episodes"][0]["coverage"]],
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--starts", type=int, default=3)
    options.add_argument("--skip", nargs="+", default=[], metavar="TITLE", help="maps to leave out")
    arguments = options.parse_args()
    maps = {title: path for title, path in find_maps(arguments.folder).items() if title not in arguments.skip}
    rows = []
    for policy in arguments.policies:
        results = {name: run_home(policy, path, arguments.starts, arguments.out / name) for name, path in maps.items()}
        results["all"] = Result(*(list(chain(*column)) for column in zip(*results.values(), strict=True)))
        rows += [[title, policy, *result.row()] for title, result in results.items()]
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
