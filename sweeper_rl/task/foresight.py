"""Where a slow base will be by the time that its next command takes hold."""

import math

import numpy as np

from sweeper_rl.core.drive import TICK
from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import clamp, kernel
from sweeper_rl.core.types import Floats, Record


@kernel
def foresee(view: Record, frame: Record, asked: Floats, robot: Record, seconds: float) -> None:
    """Fill `view` with the frame as it will be after `seconds` more of the command already sent."""
    ticks = math.ceil(seconds / TICK)
    tick = seconds / ticks
    follow, speed, turn = 1 - math.exp(-tick / max(robot.lag, 1e-6)), float(frame.speed), float(frame.turn)
    x = y = yaw = 0.0
    for _ in range(ticks):
        speed += clamp(follow * (asked[0] - speed), robot.max_accel * tick)
        turn += clamp(follow * (asked[1] - turn), robot.max_turn_accel * tick)
        heading, yaw = yaw + turn * tick / 2, yaw + turn * tick
        x, y = x + speed * tick * math.cos(heading), y + speed * tick * math.sin(heading)
    cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
    view.x, view.y, view.yaw = frame.x + cos * x - sin * y, frame.y + sin * x + cos * y, frame.yaw + yaw
    view.speed, view.turn, view.gyro = speed, turn, frame.gyro - frame.turn + turn

    cos, sin = math.cos(yaw), math.sin(yaw)
    for sector in range(SECTORS):
        view.ranges[sector] = np.inf
    for k in range(SECTORS):
        onward = (k + 1) % SECTORS
        if frame.ranges[k] < np.inf:
            hit_x, hit_y = frame.hits[k, 0], frame.hits[k, 1]
            _keep_nearest(view, hit_x - x, hit_y - y, cos, sin)
            dx, dy = frame.hits[onward, 0] - hit_x, frame.hits[onward, 1] - hit_y
            if frame.ranges[onward] < np.inf and dx * dx + dy * dy < robot.radius**2:
                for share in (0.25, 0.5, 0.75):  # one surface, which would show holes from nearer
                    _keep_nearest(view, hit_x + share * dx - x, hit_y + share * dy - y, cos, sin)


@kernel
def _keep_nearest(view: Record, dx: float, dy: float, cos: float, sin: float) -> None:
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    sector, distance = round(math.atan2(y, x) / math.tau * SECTORS) % SECTORS, math.sqrt(x * x + y * y)
    if distance < view.ranges[sector]:
        view.ranges[sector], view.hits[sector, 0], view.hits[sector, 1] = distance, x, y
