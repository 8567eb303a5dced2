"""The search and the tracker on a real lidar's scans, from bags that have no map.

Every fourth scan makes the map, and the robot is looked for with the others. So this tests a real lidar's noise, gaps
and smear, but not a home that has changed. The reference poses come from the scan matcher of `sweeper identify`.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from compare import print_table
from locating import IN_TIME, WRONG

from sweeper_rl.config.load import load_config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.mounts import Mounts
from sweeper_rl.core.scan import PlacedScan, beyond_body, lidar_mount, read_scan
from sweeper_rl.core.stamped import read_pose, seconds
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.estimate.finder import Finder
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.estimate.searcher import SLICES
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.identify.bag_file import open_bag
from sweeper_rl.identify.log import as_track
from sweeper_rl.identify.scan_match import match_scans
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.scene import Scene

CONFIG = load_config()
PIXEL = 0.05  # m
OCCUPIED = 0.25  # share of the beams that reach a pixel and end in it, from which it is a wall
MAPPED_EVERY = 4  # scans
STARTS = 10  # in the first half of each bag, so that there are scans left to search with


class Moment(NamedTuple):
    stamp: float
    points: Floats  # [return, xy] in the base frame
    odometry: Pose
    reference: Pose


def read_moments(path: Path) -> list[Moment]:
    """Those of the longest stretch in which the reference does not break."""
    with open_bag(path) as bag:
        mounts = Mounts(CONFIG.base.frame)
        for _, message in bag.messages("/tf"):
            mounts.add(message)
        wheels = [(seconds(each.header.stamp), *read_pose(each.pose.pose)) for _, each in bag.messages("/odom")]
        scans = {}
        for _, scan in bag.messages("/scan"):
            mount = mounts.find(scan.header.frame_id) or lidar_mount(CONFIG.robot)
            scans[seconds(scan.header.stamp)] = beyond_body(mount.to_base(read_scan(scan)), CONFIG.robot.radius)
    odometry = as_track(np.array(wheels))
    track = match_scans(scans.items(), odometry)
    parts = track[:, 4].astype(int)
    moments = []
    for stamp, x, y, yaw, _ in track[parts == np.bincount(parts).argmax()].tolist():
        wheels_x, wheels_y, wheels_yaw = (float(np.interp(stamp, odometry[:, 0], axis)) for axis in odometry.T[1:4])
        moments.append(Moment(stamp, scans[stamp], (wheels_x, wheels_y, wheels_yaw), (x, y, yaw)))
    return moments


def map_of(moments: list[Moment]) -> Scene:
    """Floor is where most beams pass through. What no beam reached is wall, as on a map from SLAM."""
    ends = [moved(moment.reference, moment.points) for moment in moments]
    low, high = np.concatenate(ends).min(axis=0) - 2 * PIXEL, np.concatenate(ends).max(axis=0) + 2 * PIXEL
    hits, reached = np.zeros((2, *np.ceil((high - low) / PIXEL).astype(int)[::-1]))

    def pixels(places: Floats) -> tuple[np.ndarray, ...]:
        return tuple(((places.reshape(-1, 2) - low) / PIXEL).astype(int).T[::-1])

    for moment, returns in zip(moments, ends, strict=True):
        hits[pixels(returns)] += 1
        reached[pixels(np.linspace(np.broadcast_to(moment.reference[:2], returns.shape), returns, 200))] += 1
    return Scene.from_grid(hits < OCCUPIED * reached, PIXEL, tuple(low))


def search_error(walls: Walls, moments: list[Moment]) -> float | None:
    """How far off the finder is once it is sure. None if it is not sure in time."""
    finder, last = Finder(walls), moments[0].stamp
    for moment in moments:
        if moment.stamp - moments[0].stamp > IN_TIME:
            break
        finder.see(moment.stamp, PlacedScan(moment.odometry, moment.points))
        for _ in range(SLICES * round((moment.stamp - last) / STEP)):
            finder.think()
        last = moment.stamp
        if pose := finder.found():
            return apart(pose, moment.reference)
    return None


def search_errors(walls: Walls, moments: list[Moment]) -> list[float]:
    """Of the searches that became sure."""
    starts = np.linspace(0, len(moments) / 2, STARTS, dtype=int)
    errors = (search_error(walls, moments[start:]) for start in starts)
    return [error for error in errors if error is not None]


def scans_in_doubt(walls: Walls, moments: list[Moment]) -> int:
    """For a tracker that is told its start, and has no localiser."""
    tracker, doubted = PoseTracker(walls), 0
    tracker.add_pose(moments[0].stamp, moments[0].reference)
    for moment in moments:
        tracker.add_odometry(moment.stamp, moment.odometry)
        tracker.add_scan(moment.stamp, moment.points)
        tracker.check(CONFIG.safety.lost_share, steps=1)
        doubted += tracker.doubts > 0
    return doubted


def measure(path: Path, other_homes: list[Walls]) -> list[str]:
    moments = read_moments(path)
    walls = Walls(map_of(moments[::MAPPED_EVERY]))
    others = [moment for index, moment in enumerate(moments) if index % MAPPED_EVERY]
    errors = search_errors(walls, others)
    wrong = sum(error > WRONG for error in errors)
    elsewhere = sum(len(search_errors(home, others)) for home in other_homes)
    return [
        path.stem,
        f"{len(errors) - wrong} of {STARTS}",
        str(wrong),
        f"{elsewhere} of {STARTS * len(other_homes)}",
        f"{scans_in_doubt(walls, others)} of {len(others)}",
    ]


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("bags", nargs="+", type=Path, metavar="BAG", help="with /scan, /odom and /tf")
    options.add_argument("--other-maps", nargs="+", default=[], metavar="YAML", help="of homes that are not the bags'")
    given = options.parse_args()
    homes = [Walls(load_map(path, quiet=True)) for path in given.other_maps]
    header = ["bag", "found within 20 s", "sure but wrong", "sure on another home's map", "scans in doubt"]
    print_table(header, [measure(path, homes) for path in given.bags])
