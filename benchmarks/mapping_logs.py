"""Our mapper on a real lidar's scans and a real base's odometry, from bags. It saves each map, to be looked at.

There is no true pose. The reference comes from the scan matcher of `sweeper identify`, which drifts too.
"""

import argparse
import math
from pathlib import Path

from compare import print_table
from locating_logs import CONFIG, read_moments

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.estimate.mapper import Mapper
from sweeper_rl.maps.mapfile import save_live_map

HEADER = ["bag", "scans", "lost", "furthest from the reference, cm", "the same for odometry alone, cm"]


def row(bag: Path, out: Path) -> list[str]:
    moments = read_moments(bag)
    first = moments[0]
    mapper = Mapper(CONFIG.robot, first.reference, first.odometry)
    wheels_frame = compose(first.reference, invert(first.odometry))
    lost, by_mapper, by_wheels = 0, 0.0, 0.0
    for moment in moments:
        pose = mapper.update(moment.stamp, moment.odometry, moment.points)
        lost += pose is None
        by_mapper = max(by_mapper, math.dist(pose[:2], moment.reference[:2]) if pose else 0.0)
        by_wheels = max(by_wheels, math.dist(compose(wheels_frame, moment.odometry)[:2], moment.reference[:2]))
    built = mapper.live_map().without_islands(*first.reference[:2])
    save_live_map(built, out / f"{bag.stem}.yaml", out / f"{bag.stem}.png")
    return [bag.stem, str(len(moments)), str(lost), f"{100 * by_mapper:.0f}", f"{100 * by_wheels:.0f}"]


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("bags", nargs="+", type=Path)
    options.add_argument("--out", type=Path, required=True)
    arguments = options.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    print_table(HEADER, [row(bag, arguments.out) for bag in arguments.bags])
