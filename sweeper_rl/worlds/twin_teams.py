"""Teams in the twin. The robots of a team are neighbours in the batch, and share one home."""

import math
from collections.abc import Sequence

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import kernel, parallel_kernel, prange
from sweeper_rl.core.types import Bools, Floats, Record, Records
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.body import TOUCH
from sweeper_rl.worlds.company import agree, share_litter
from sweeper_rl.worlds.outline import Outlines
from sweeper_rl.worlds.props import Props
from sweeper_rl.worlds.twin import TwinWorld, add_pose_error, sense, take_step
from sweeper_rl.worlds.twin_props import scan_circle


class TwinTeams(TwinWorld):
    def __init__(
        self, config: Config, sites: Sequence[Site], robots: int, hold: int, size: int, pose_error: float = 0.0
    ) -> None:
        """`robots` is a multiple of the teams' `size`."""
        super().__init__(config, sites, robots, hold, pose_error)
        self._size = size

    def step(self, commands: Floats, active: Bools) -> None:
        """A team is active if its first robot is."""
        _step_teams(
            self.bodies, self.frames, self.truth, self.situations, self._robot, self._noise, self._outlines,
            self.props, self._sight, commands, active, self._size,
        )  # fmt: skip


@parallel_kernel
def _step_teams(
    bodies: Records, frames: Records, truth: Floats, situations: Records, robot: Records, noise: Records,
    outlines: Outlines, props: Props, sight: float, commands: Floats, active: Bools, size: int,
) -> None:  # fmt: skip
    for team in prange(len(bodies) // size):
        first, end = team * size, (team + 1) * size
        if active[first]:
            _hold(
                bodies[first:end], frames[first:end], truth[first:end], situations[first:end], robot[0], noise[0],
                outlines, props, sight, commands[first:end],
            )  # fmt: skip


@kernel
def _hold(
    bodies: Records, frames: Records, truth: Floats, situations: Records, robot: Record, noise: Record,
    outlines: Outlines, props: Props, sight: float, commands: Floats,
) -> None:  # fmt: skip
    last = frames.shape[1] - 1
    site = bodies[0].site
    for k in range(last + 1):
        for i in range(len(bodies)):
            body, frame = bodies[i], frames[i, k]
            take_step(body, frame, situations[i, last], robot, noise, outlines, props, commands[i])
            _stop_at_teammates(bodies, i, frame, 2 * robot.radius)
            share_litter(bodies, i)
            truth[i, k, 0], truth[i, k, 1], truth[i, k, 2], truth[i, k, 3] = body.x, body.y, body.yaw, frame.bumper
        if props.headers[site].in_use:
            agree(situations[:, last], props, site)
            for i in range(len(bodies)):
                situations[i, k] = situations[i, last]

    for i in range(len(bodies)):
        sense(bodies[i], frames[i, last], situations[i, last], robot, noise, outlines, props, sight)
        for other in range(len(bodies)):
            if other != i:
                scan_circle(
                    bodies[i], frames[i, last], bodies[other].x, bodies[other].y, robot.radius, sight, noise.lidar
                )
        if bodies[i].pose_error:
            add_pose_error(bodies[i], frames[i])


@kernel
def _stop_at_teammates(bodies: Records, i: int, frame: Record, apart: float) -> None:
    """Cut the step short where the body meets another. Neither is pushed."""
    body = bodies[i]
    for other in range(len(bodies)):
        to_x, to_y = bodies[other].x - body.x, bodies[other].y - body.y
        distance = math.sqrt(to_x * to_x + to_y * to_y)
        if other == i or distance >= apart + TOUCH:
            continue
        frame.bumper = True
        dx, dy = body.x - frame.from_x, body.y - frame.from_y
        closed_in = math.hypot(to_x + dx, to_y + dy) - distance
        if distance < apart and closed_in > 0:
            blocked = min((apart - distance) / closed_in, 1.0)
            body.x, body.y = body.x - blocked * dx, body.y - blocked * dy
            frame.x, frame.y = body.x, body.y
            body.left_ground *= 1 - blocked
            body.right_ground *= 1 - blocked
