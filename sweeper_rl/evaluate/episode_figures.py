"""An episode's entry in summary.json. A team's pace and contacts are for each robot, and its steps are those of one."""

from itertools import combinations
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.teams import robot_name
from sweeper_rl.core.types import Floats
from sweeper_rl.evaluate.place_figures import places_figures
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.evaluate.simulated_team import SimulatedTeam
from sweeper_rl.evaluate.true_home import TOUCHING
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.leftovers import Leftover, list_leftovers
from sweeper_rl.mission.status import Ending
from sweeper_rl.task.score import measures
from sweeper_rl.task.task import Task

Simulation = SimulatedJob | SimulatedTeam


def litter_left(run: Simulation) -> Floats:
    body = run.env.world.bodies[0]
    return np.asarray(body["litter"][: body["litter_left"]])


def episode_figures(run: Simulation, paths: Floats, task: Task, robot: Robot, pieces: int) -> dict[str, Any]:
    """`paths` is the true [robot, step, (x, y, yaw, contact)]. `task` has counted all of them as one robot's."""
    true_job = task.jobs.copy()
    true_job["litter_total"] = pieces  # a robot with no pickup sensor has not counted them
    true_job["removed"] = pieces - len(litter_left(run))
    figures = {name: float(values[0]) for name, values in measures(true_job, robot).items()}
    best_informed = max(run.robots, key=lambda each: each.tally.swept)
    job, believed, steps = best_informed.job, best_informed.tally, max(figures["steps"], 1)
    leftovers = job.leftovers if job.outing and job.outing.ending else list_leftovers(best_informed.coverage)
    pilots = [each.pilot for each in run.robots if each.pilot]
    entry = figures | {
        "steps": figures["steps"] / len(paths),
        "litter": figures["litter"] if pieces else None,
        "litter_pieces": pieces,
        "believed_coverage": believed.share,
        "finished": float(run.ending == Ending.FINISHED.value),
        "assisted_share": min(sum(pilot.assisted_steps for pilot in pilots) / steps, 1.0),
        "braked_share": min(sum(pilot.braked_steps for pilot in pilots) / steps, 1.0),
        "doubted_steps": sum(each.doubted_steps for each in run.robots),
        "steps_to_90": -(-int(true_job["steps_to_90"][0]) // len(paths)),  # 0 if never
        "reason": run.ending,
        "area_m2": int(true_job["floor"][0]) * CELL**2,
        "area_left_m2": believed.area_left,
        "left": [_as_entry(leftover) for leftover in leftovers],
    }
    entry |= run.home.figures(paths) | {"falls": int(run.env.world.situations["fell"][:, -1].sum())}
    entry |= places_figures(run.robots, paths, task)
    return entry | _team_figures(run, paths, robot) if isinstance(run, SimulatedTeam) else entry


def _team_figures(run: SimulatedTeam, paths: Floats, robot: Robot) -> dict[str, Any]:
    apart = np.array([np.hypot(*(one - other)[:, :2].T) for one, other in combinations(paths, 2)])  # [pair, step]
    touching = apart <= 2 * robot.radius + TOUCHING
    seconds = max(paths.shape[1] - 1, 1) * STEP
    members = [
        {
            "name": robot_name(slot),
            "reason": run.endings[slot],
            "path_m": round(float(np.hypot(*np.diff(paths[slot, :, :2], axis=0).T).sum()), 2),
            "docked": each.is_on_contacts,
            "bytes_per_second": round(run.bytes_sent[slot] / seconds),
        }
        for slot, each in enumerate(run.robots)
    ]
    return {
        "robot_contacts": int(np.count_nonzero(touching[:, 1:] & ~touching[:, :-1])),
        "closest_robots_m": float(apart.min()),
        "team": members,
    }


def _as_entry(leftover: Leftover) -> dict[str, Any]:
    figures = {"area_m2": leftover.area, "x": leftover.x, "y": leftover.y}
    return {"why": leftover.why.value} | {name: round(value, 2) for name, value in figures.items()}
