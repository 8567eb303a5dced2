"""Where a slow base will be by the time that its next command takes hold."""

import math

import numpy as np

from sweeper_rl.core.drive import TICK
from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.motion import Placement, Velocity, along_arc, respond, response_of, under_way, velocity_of
from sweeper_rl.core.types import Floats, Record


@kernel
def foresee(view: Record, frame: Record, asked: Floats, robot: Record, seconds: float) -> None:
    """Fill `view` with the frame as it will be after `seconds` more of the command already sent."""
    ticks = math.ceil(seconds / TICK)
    tick = seconds / ticks
    response = response_of(robot, tick)
    command = Velocity(np.float64(asked[0]), np.float64(asked[1]))
    velocity = Velocity(np.float64(frame.speed), np.float64(frame.turn))
    motors = under_way(velocity, command, response, tick)
    moved = Placement(0.0, 0.0, 0.0)  # in the base frame of now
    for _ in range(ticks):
        motors = respond(motors, command, response, tick)
        velocity = velocity_of(motors.rims, response.track)
        moved = along_arc(moved, velocity.speed * tick, velocity.turn * tick)

    cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
    view.x = frame.x + cos * moved.x - sin * moved.y
    view.y = frame.y + sin * moved.x + cos * moved.y
    view.yaw = frame.yaw + moved.yaw
    view.speed, view.turn = velocity
    view.gyro = frame.gyro - frame.turn + velocity.turn
    _move_returns(view, frame, moved, robot.radius)


@kernel
def _move_returns(view: Record, frame: Record, moved: Placement, radius: float) -> None:
    """Sort the frame's returns into the view's sectors, as the lidar would see them from `moved`."""
    cos, sin = math.cos(moved.yaw), math.sin(moved.yaw)
    for sector in range(SECTORS):
        view.ranges[sector] = np.inf
    for sector in range(SECTORS):
        if not frame.ranges[sector] < np.inf:
            continue
        hit_x, hit_y = frame.hits[sector, 0], frame.hits[sector, 1]
        _keep_nearest(view, hit_x - moved.x, hit_y - moved.y, cos, sin)
        # Neighbouring returns that lie close together are one surface, which would show holes from nearer.
        neighbour = (sector + 1) % SECTORS
        dx, dy = frame.hits[neighbour, 0] - hit_x, frame.hits[neighbour, 1] - hit_y
        if frame.ranges[neighbour] < np.inf and dx * dx + dy * dy < radius**2:
            for share in (0.25, 0.5, 0.75):
                _keep_nearest(view, hit_x + share * dx - moved.x, hit_y + share * dy - moved.y, cos, sin)


@kernel
def _keep_nearest(view: Record, dx: float, dy: float, cos: float, sin: float) -> None:
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    sector = round(math.atan2(y, x) / math.tau * SECTORS) % SECTORS
    distance = math.sqrt(x * x + y * y)
    if distance < view.ranges[sector]:
        view.ranges[sector] = distance
        view.hits[sector, 0], view.hits[sector, 1] = x, y
