"""Litter: what the roller picks up, and what the detector reports."""

import math

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.worlds.body import normal, uniform


@kernel
def report_piece(body: Record, noise: Record, piece: int, cos: float, sin: float, rows: Floats, row: int) -> None:
    """Write a piece's noisy position in the base frame."""
    dx, dy = body.litter[piece, 0] - body.x, body.litter[piece, 1] - body.y
    rows[row, 0] = cos * dx + sin * dy + noise.litter * normal(body)
    rows[row, 1] = cos * dy - sin * dx + noise.litter * normal(body)


@kernel
def pick_up(body: Record, frame: Record, robot: Record, noise: Record) -> None:
    """Engage each piece whose centre is under the roller, and remove it with the robot's probability."""
    if frame.roller_off or not body.litter_left:
        return
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    for piece in range(body.litter_left - 1, -1, -1):
        dx, dy = body.litter[piece, 0] - body.x, body.litter[piece, 1] - body.y
        ahead, aside = cos * dx + sin * dy - robot.brush_offset, cos * dy - sin * dx
        if (abs(ahead) > robot.brush_depth / 2) | (abs(aside) > robot.brush_width / 2):
            continue
        report_piece(body, noise, piece, cos, sin, frame.engaged_at, frame.engaged)
        if robot.pickup_sensor:
            frame.engaged += 1
        if uniform(body) < robot.pickup_probability:
            report_piece(body, noise, piece, cos, sin, frame.removed_at, frame.removed)
            if robot.pickup_sensor:
                frame.removed += 1
            body.litter_left -= 1
            for axis in range(2):  # the last piece takes its row
                body.litter[piece, axis] = body.litter[body.litter_left, axis]
