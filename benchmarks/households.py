"""The daily job in robot vacuums' own maps, in PyBullet with a coarse pose.

Each household is a folder with map.yaml and places.yaml.

rooms: the whole home at once, against all its rooms in the file's order.
returns: from random places to the dock.
battery: whole jobs on a battery of 20 minutes.
split: the rooms of `sweeper rooms`, against the vacuum's own.
"""

import math
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from compare import measure, parser, print_table, site_of
from scipy.optimize import linear_sum_assignment

from sweeper_rl.config.load import load_config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import one_thread
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.env.episodes import evaluation_episode
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.maps.mapfile import read_map_file
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.maps.places_fit import require_reachable
from sweeper_rl.maps.room_outlines import room_labels, with_found_rooms
from sweeper_rl.mission.status import Request

DOCKED = 0.03, 0.15  # m and rad
SMALL_BATTERY = {"robot.battery_minutes": 20}


def reachable_rooms(home: Path, places: Places) -> tuple[str, ...]:
    config = load_config()
    site, rooms = site_of(config, home / "map.yaml", places), []
    for name in places.rooms:
        try:
            require_reachable(places, [name], site, config.robot)
            rooms.append(name)
        except UserError as error:
            print(f"{home.name}: {error}")
    return tuple(rooms)


def jobs(home: Path, policy: str, title: str, options: Namespace, **job: Any) -> list[dict[str, Any]]:
    out, places = options.out / home.name / title, load_places(home / "places.yaml")
    summary = measure(policy, "households", options.count, out, home / "map.yaml", "coarse", places=places, **job)
    return list(summary["episodes"])


def mean(episodes: list[dict[str, Any]], key: str) -> float:
    return float(np.mean([episode[key] for episode in episodes]))


def rooms(options: Namespace) -> None:
    rows = []
    for home in options.homes:
        chosen = reachable_rooms(home, load_places(home / "places.yaml"))
        for policy in options.policies:
            whole, by_room = jobs(home, policy, "whole", options), jobs(home, policy, "rooms", options, rooms=chosen)
            worst = min(room["coverage"] for episode in by_room for room in episode["rooms"].values())
            minutes = mean(whole, "driving_minutes"), mean(by_room, "driving_minutes")
            intrusion = max(episode.get("intrusion_m", 0) for episode in whole + by_room)
            docked = sum(episode["docked"] for episode in whole + by_room)
            figures = f"{minutes[0]:.1f}", f"{minutes[1]:.1f}", f"{minutes[1] / minutes[0]:.2f}", f"{worst:.1%}"
            rows.append([home.name, policy, *figures, f"{intrusion:.3f}", f"{docked} of {2 * options.count}"])
    print_table("home,policy,min at once,min by room,ratio,worst room,intrusion m,docked".split(","), rows)


def battery(options: Namespace) -> None:
    rows = []
    for home in options.homes:
        for policy in options.policies:
            done = jobs(home, policy, "battery", options, changes=SMALL_BATTERY)
            good = sum(episode["finished"] and episode["docked"] for episode in done)
            lowest = min(episode["lowest_battery"] for episode in done)
            figures = f"{lowest:.0%}", f"{mean(done, 'recharges'):.1f}", f"{mean(done, 'driving_minutes'):.1f}"
            rows.append([home.name, policy, f"{good} of {len(done)}", *figures])
    print_table("home,policy,finished and docked,lowest battery,recharges,min of driving".split(","), rows)


@one_thread()
def returns(options: Namespace) -> None:
    config, rows = load_config(robot=options.robot, changes={"noise.walls": options.walls}), []
    for home in options.homes:
        places = load_places(home / "places.yaml")
        assert places.dock
        site, errors, seconds = site_of(config, home / "map.yaml", places), [], []
        for index in range(options.count):
            _, episode = evaluation_episode(config, 0, index, site=site)
            with closing(SimulatedJob(config, PlannerDriver(), site, episode, pose="coarse", places=places)) as run:
                while not (run.job.outing or run.ending):
                    run.advance()
                run.job.request(Request.DOCK)
                while not run.ending:
                    run.advance()
                past, aside, turned = places.dock.offset(tuple(run.env.world.truth[0, -1, :3].tolist()))
                errors.append((math.hypot(past, aside), abs(turned)))
                seconds.append(len(run.timeline.charges) * STEP)
                if not run.is_on_contacts:
                    print(f"{home.name}, start {index}: {run.job.status.reason}", flush=True)
        docked = (np.array(errors) <= DOCKED).all(axis=1)
        metres, radians = np.array(errors)[docked].max(axis=0)
        figures = f"{100 * metres:.1f}", f"{radians:.2f}", f"{np.mean(seconds):.0f}", f"{max(seconds):.0f}"
        rows.append([home.name, f"{docked.sum()} of {len(errors)}", *figures])
    print_table("home,docked,worst cm,worst rad,mean s,longest s".split(","), rows)


def split(options: Namespace) -> None:
    """Rooms are matched one to one. One of the vacuum's that is left over counts as no overlap."""
    rows = []
    for home in options.homes:
        scene, theirs = read_map_file(home / "map.yaml").scene(), load_places(home / "places.yaml")
        ours = with_found_rooms(Places(), scene)
        shared = np.zeros((len(theirs.rooms) + 1, len(ours.rooms) + 1))
        np.add.at(shared, (room_labels(theirs, scene)[scene.free], room_labels(ours, scene)[scene.free]), 1)
        their_areas, our_areas, shared = shared.sum(axis=1)[1:, None], shared.sum(axis=0)[1:], shared[1:, 1:]
        weighted = their_areas * shared / np.maximum(their_areas + our_areas - shared, 1)
        overlap = weighted[linear_sum_assignment(-weighted)].sum() / their_areas.sum()
        rows.append([home.name, str(len(theirs.rooms)), str(len(ours.rooms)), f"{overlap:.2f}"])
    print_table("home,the vacuum's rooms,ours,overlap over union".split(","), rows)


def main() -> None:
    studies = {study.__name__: study for study in (rooms, returns, battery, split)}
    options = parser(__doc__)
    options.add_argument("study", choices=studies)
    options.add_argument("homes", nargs="+", type=Path, metavar="FOLDER")
    options.add_argument("--count", type=int, default=1, help="of jobs or returns in each home")
    options.add_argument("--walls", type=float, default=0.0, metavar="METRES", help="for returns: the key noise.walls")
    options.add_argument("--robot", help="for returns: a profile")
    arguments = options.parse_args()
    studies[arguments.study](arguments)


if __name__ == "__main__":
    main()
