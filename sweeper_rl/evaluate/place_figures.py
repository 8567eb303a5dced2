"""The figures of a job that has places: its rooms, its zones and its dock."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats
from sweeper_rl.evaluate.simulated_robot import SimulatedRobot
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.regions import Region
from sweeper_rl.mission.status import State
from sweeper_rl.task.task import Task


def places_figures(robots: Sequence[SimulatedRobot], paths: Floats, task: Task) -> dict[str, Any]:
    """`paths` is the true [robot, step, (x, y, yaw, contact)], and `task` has the true floor and what was swept of it.

    A team has docked if one of its robots has.
    """
    slot = max(range(len(robots)), key=lambda slot: robots[slot].is_on_contacts)
    run, path, job, site = robots[slot], paths[slot], robots[slot].job, task.sites[0]
    recharges = sum(each.job.outing.recharges for each in robots if each.job.outing)
    figures: dict[str, Any] = {"docked": run.is_on_contacts, "recharges": recharges}
    if job.places.rooms:
        figures["rooms"] = _room_figures(run, task)
    if site.zones:
        radius = task.config.robot.radius
        figures["intrusion_m"] = radius - float(site.zones.clearance(paths[..., :2].reshape(-1, 2), radius).min())
    if dock := job.places.dock:
        past, aside, turned = dock.offset(tuple(path[-1, :3].tolist()))
        figures |= {
            "from_dock_m": math.hypot(past, aside),
            "from_dock_rad": abs(turned),
            "lowest_battery": min(float(each.timeline.charges.min()) for each in robots),
        }
    if dock and len(robots) == 1:  # a team's robots also wait for each other
        figures["driving_minutes"] = (len(path) - 1 - run.timeline.steps_in(State.CHARGING)) * STEP / 60
    if job.status.state in (State.PAUSED, State.LOCATING) and (job.places.dock or job.rooms):
        figures["stands_because"] = job.status.reason
    return figures


def _room_figures(run: SimulatedRobot, task: Task) -> dict[str, dict[str, float]]:
    """Of the chosen rooms, or of all that the robot can reach."""
    places, floor = run.job.places, task.sites[0].floor
    unswept = np.ascontiguousarray(task.tiles(task.grids.bits, 0))
    figures = {}
    for name in run.job.rooms or places.rooms:
        region = Region.of(places.room_shape(name), floor)
        cells = region.count(floor.bits)
        if cells or run.job.rooms:
            figures[name] = {"coverage": (cells - region.count(unswept)) / max(cells, 1), "area_m2": cells * CELL**2}
    return figures


def describe_places(episode: dict[str, Any], with_rooms: bool) -> list[str]:
    """Lines for the terminal."""
    lines = []
    if with_rooms:
        rooms = episode["rooms"].items()
        lines += [f"{name}: {room['coverage']:.1%} of {room['area_m2']:.1f} m^2" for name, room in rooms]
    if "lowest_battery" in episode:
        docked = "docked" if episode["docked"] else "NOT docked"
        if "driving_minutes" in episode:
            docked += f" after {episode['driving_minutes']:.1f} min of driving"
        lines.append(f"{docked}; recharges {episode['recharges']}, lowest battery {episode['lowest_battery']:.0%}")
    if "stands_because" in episode:
        lines.append(f"the robot stands, and says: {episode['stands_because']}")
    return lines
