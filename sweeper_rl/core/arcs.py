"""The short arcs that the planner and the network choose from, and where the base goes on each."""

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.drive import speed_limit
from sweeper_rl.core.kernel import allocating_kernel
from sweeper_rl.core.motion import Placement, Velocity, along_arc, lag_as_delay, ramp
from sweeper_rl.core.types import Floats, Ints, Records

# Shares of the top speed and the top turn rate.
ARCS = np.array(
    [(1, turn) for turn in (0, -0.07, 0.07, -0.22, 0.22, -0.55, 0.55, -1, 1)]
    + [(0.55, -1), (0.55, 1), (0.25, -1), (0.25, 1), (0.4, 0), (0.4, -0.35), (0.4, 0.35)]
    + [(0, -1), (0, 1), (0, -0.3), (0, 0.3)]
)
STRAIGHT = 0  # the row of full speed ahead
# For each arc, the one that turns the other way.
MIRRORED_ARCS: Ints = np.abs(ARCS[:, None] * (1, -1) - ARCS).sum(axis=-1).argmin(axis=1)
SAMPLES = 24  # poses along an arc


def arc_commands(robot: Robot) -> Floats:
    """[arc, (m/s, rad/s)], within what the outer wheel allows."""
    commands = ARCS * (robot.max_speed, robot.max_turn)
    commands[:, 0] = np.minimum(commands[:, 0], speed_limit(robot, commands[:, 1]))
    return np.asarray(commands)


@allocating_kernel
def arc_poses(commands: Floats, robots: Records, seconds: float) -> Floats:
    """[the arc before, the arc, sample, (x, y, yaw)] from [arc, (speed, turn)] commands, each held for `seconds`."""
    response = lag_as_delay(robots[0])
    tick = seconds / SAMPLES
    poses = np.zeros((len(commands), len(commands), SAMPLES, 3))
    for before, arc in np.ndindex(len(commands), len(commands)):
        initial = Velocity(commands[before, 0], commands[before, 1])
        command = Velocity(commands[arc, 0], commands[arc, 1])
        pose = Placement(0.0, 0.0, 0.0)
        for sample in range(SAMPLES):
            acted = max((sample + 0.5) * tick - response.delay, 0.0)  # s, by the middle of this tick
            velocity = ramp(initial, command, response, acted)
            pose = along_arc(pose, velocity.speed * tick, velocity.turn * tick)
            row = poses[before, arc, sample]
            row[0], row[1], row[2] = pose
    return poses
