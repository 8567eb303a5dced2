"""The kernels by which a robot in training finds out what its scenario hides."""

import numpy as np

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Bools, Record, Records
from sweeper_rl.task.grid import Grids, grid_of, recount_all
from sweeper_rl.worlds.props import MAX_MOVERS, Props, distance_to, has_bit
from sweeper_rl.worlds.twin_props import scan_shape

PATIENCE = 1.5  # s that a mover waits

DISCOVERIES = np.dtype(
    [
        ("low", "i8"),  # a bit for each low obstacle that the robot has bumped
        ("drops", "i8"),  # and for each drop that a cliff sensor has found
        ("backs_until", "f8"),  # s, by the body's clock
        ("walked", "f8", (MAX_MOVERS,)),  # each mover's place on its path at the last decision
        ("waited", "f8", (MAX_MOVERS,)),  # s for which it has been held up there
    ]
)
SHUT_DOOR = np.dtype(
    [
        ("bit", "i8"),  # among the obstacles; 0 where no door is shut
        ("leads_to", "i8"),  # the task's site with that door open
    ]
)


@kernel
def discover(
    discoveries: Records, bodies: Records, frames: Records, situations: Records, props: Props, active: Bools,
    radius: float, sight: float, back_off_seconds: float,
) -> None:  # fmt: skip
    """Note what each robot felt in its [step] frames, and put all that it has found into its sectors."""
    for i in range(len(bodies)):
        if active[i] and props.headers[bodies[i].site].in_use:
            if _feel(discoveries[i], bodies[i], frames[i], situations[i], props, radius):
                discoveries[i].backs_until = bodies[i].t + back_off_seconds
            _show(discoveries[i], bodies[i], frames[i, frames.shape[1] - 1], props, sight)
            last = situations.shape[1] - 1
            _turn_movers_back(discoveries[i], situations[i, last], props, bodies[i].site, frames.shape[1] * STEP)


@kernel
def _turn_movers_back(found: Record, situation: Record, props: Props, site: int, seconds: float) -> None:
    """Routes here do not lead round a mover, so it and the robot could wait for each other until the job ends."""
    for k in range(props.headers[site].movers):
        is_held_up = situation.walked[k] == found.walked[k] and situation.rest[k] < STEP / 2
        found.waited[k] = found.waited[k] + seconds if is_held_up else 0.0
        if found.waited[k] >= PATIENCE and situation.walked[k] > 0:
            situation.walked[k] = 2 * props.movers[site, k].length - situation.walked[k]
            found.waited[k] = 0.0
        found.walked[k] = situation.walked[k]


@kernel
def _feel(found: Record, body: Record, frames: Records, situations: Records, props: Props, radius: float) -> bool:
    """Returns whether anything was new."""
    header = props.headers[body.site]
    low, drops = found.low, found.drops
    for step in range(len(frames)):
        for k in range(header.obstacles):
            if has_bit(situations[step].touched, k) and props.obstacles[body.site, k].low:
                found.low |= 1 << k
        if frames[step].cliff:
            for k in range(header.drops):
                if distance_to(props.corners, props.drops[body.site, k], body.x, body.y, radius) < radius:
                    found.drops |= 1 << k
    return bool(found.low != low or found.drops != drops)


@kernel
def _show(found: Record, body: Record, frame: Record, props: Props, sight: float) -> None:
    header = props.headers[body.site]
    for k in range(header.obstacles):
        if has_bit(found.low, k):
            scan_shape(body, frame, props, props.obstacles[body.site, k], sight, 0.0)
    for k in range(header.drops):
        if has_bit(found.drops, k):
            scan_shape(body, frame, props, props.drops[body.site, k], sight, 0.0)


@kernel
def open_doors(jobs: Records, routes: Records, grids: Grids, situations: Records, doors: Records) -> None:
    """Give each robot whose door has just opened the floor behind it."""
    for i in range(len(jobs)):
        door = doors[jobs[i].site]
        if door.bit & ~situations[i, situations.shape[1] - 1].present:
            _move_job(jobs[i], grids, i, door.leads_to)
            routes[i].replan_at = 0


@kernel
def _move_job(job: Record, grids: Grids, slot: int, site: int) -> None:
    """To a site with the same tiles and more floor. What is new counts as unswept."""
    before, grid = grid_of(grids, slot, job.site), grid_of(grids, slot, site)
    for tile in range(len(grid.bits)):
        grid.bits[tile] |= grid.floor_bits[tile] & ~before.floor_bits[tile]
        grid.left[tile] = grid.around[tile] = grid.work[tile] = 0
    recount_all(grid)
    job.site = site
