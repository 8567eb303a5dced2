"""The compiled steps of a `Task`: starting jobs, judging their frames and counting their grids."""

from sweeper_rl.core.kernel import kernel, parallel_kernel, prange
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Record, Records
from sweeper_rl.task.events import judge_step, track_litter
from sweeper_rl.task.foresight import foresee
from sweeper_rl.task.grid import Grid, Grids, adopt, grid_of, mark_all_unswept, recount, recount_all
from sweeper_rl.task.observation import observe_classic, observe_map
from sweeper_rl.task.route import NO_TARGET, follow_route


@kernel
def adopt_grid(job: Record, grids: Grids, slot: int, left: Array) -> None:
    grid = grid_of(grids, slot, job.site)
    adopt(grid, left)
    job.swept += recount_all(grid)


@kernel
def mark_tiles_swept(job: Record, grids: Grids, tiles: Ints, untouched: Array) -> None:
    grid = grid_of(grids, 0, job.site)
    for k in range(len(tiles)):
        grid.bits[tiles[k]] &= untouched[k]
        cells, _ = recount(grid, tiles[k])
        job.swept += cells


@kernel
def recount_job(job: Record, grids: Grids, slot: int) -> None:
    job.swept += recount_all(grid_of(grids, slot, job.site))


@kernel
def start_job(
    slot: int, job: Record, events: Record, route: Record, grids: Grids, frame: Record, out: Floats,
    robot: Records, rules: Records, spec: Records, with_map: bool, scratch: Ints,
) -> None:  # fmt: skip
    grid = grid_of(grids, slot, job.site)
    job.floor, job.linger_x, job.linger_y, route.target = mark_all_unswept(grid), frame.x, frame.y, NO_TARGET
    track_litter(job, events, frame, rules[0])
    _observe(out, job, grid, route, frame, robot[0], rules[0], spec[0], with_map, scratch)


@kernel
def observe_job_again(
    slot: int, job: Record, route: Record, grids: Grids, frame: Record, out: Floats,
    robot: Records, rules: Records, spec: Records, with_map: bool, scratch: Ints,
) -> None:  # fmt: skip
    _observe(out, job, grid_of(grids, slot, job.site), route, frame, robot[0], rules[0], spec[0], with_map, scratch)


@kernel
def note_viewpoints(poses: Floats, views: Records, active: Bools) -> None:
    for i in range(len(poses)):
        if active[i]:
            view = views[i, views.shape[1] - 1]
            poses[i, 0], poses[i, 1], poses[i, 2] = view.x, view.y, view.yaw


@kernel
def foresee_all(views: Records, frames: Records, asked: Floats, robot: Records, seconds: float) -> None:
    for i in range(len(views)):
        views[i, 0] = frames[i, frames.shape[1] - 1]
        foresee(views[i, 0], frames[i, frames.shape[1] - 1], asked[i], robot[0], seconds)


@parallel_kernel
def update_all(
    jobs: Records, events: Records, routes: Records, grids: Grids, frames: Records, views: Records, out: Floats,
    robot: Records, rules: Records, spec: Records, with_map: bool, scratch: Ints, active: Bools,
) -> None:  # fmt: skip
    teams = len(grids.bits)
    size = len(jobs) // teams
    for part in prange(len(scratch)):
        for team in range(part * teams // len(scratch), (part + 1) * teams // len(scratch)):
            first, end = team * size, (team + 1) * size
            if not active[first]:
                continue
            for i in range(first, end):
                jobs[i].swept = jobs[max(i - 1, first)].swept
                _update(
                    team, jobs[i], events[i], routes[i], grids, frames[i], views[i, views.shape[1] - 1], out[i],
                    robot[0], rules[0], spec[0], with_map, scratch[part],
                )  # fmt: skip
            if size > 1:
                _settle_team(jobs[first:end], events[first:end])


@kernel
def _settle_team(jobs: Records, events: Records) -> None:
    """The last robot's count holds the work of all."""
    last = jobs[len(jobs) - 1]
    is_finished = False
    for i in range(len(jobs)):
        is_finished |= jobs[i].finished
    for i in range(len(jobs)):
        jobs[i].swept, jobs[i].steps_to_90 = last.swept, last.steps_to_90
        if is_finished:
            jobs[i].finished, jobs[i].timed_out = True, False
            events[i].finished = 1


@kernel
def _update(
    slot: int, job: Record, events: Record, route: Record, grids: Grids, frames: Records, view: Record, out: Floats,
    robot: Record, rules: Record, spec: Record, with_map: bool, scratch: Ints,
) -> None:  # fmt: skip
    grid = grid_of(grids, slot, job.site)
    for k in range(len(frames)):
        judge_step(job, events, grid, route, frames[k], robot, rules)
        if events.finished or job.timed_out:
            break
    _observe(out, job, grid, route, view, robot, rules, spec, with_map, scratch)


@kernel
def _observe(
    out: Floats, job: Record, grid: Grid, route: Record, frame: Record,
    robot: Record, rules: Record, spec: Record, with_map: bool, scratch: Ints,
) -> None:  # fmt: skip
    follow_route(route, job, grid, frame, rules, scratch)
    if with_map:
        observe_map(out, job, grid, route, frame, robot, rules, spec)
    else:
        observe_classic(out, frame, robot, spec)
