"""The twin's drive model, run over a whole log: where a base with these values would have gone."""

import math
from collections.abc import Mapping

import numpy as np

from sweeper_rl.core.drive import GRIP, TICK
from sweeper_rl.core.kernel import clamp, kernel
from sweeper_rl.core.types import Floats
from sweeper_rl.identify.log import DriveLog

Values = Mapping[str, float]
CAPS = "max_speed", "max_turn", "max_wheel_speed"
LIMITS = (*CAPS, "max_accel", "max_turn_accel", "friction")
# Fitted so that they do not bias the rest, but no part of a robot: how odometry differs from the wheels, a gyro's
# bias, and how much less the wheels grip when weight shifts to the caster and when the body spins.
SIDE_VALUES = {"odom_late": 0.0, "odom_speed": 1.0, "odom_turn": 1.0, "gyro_bias": 0.0, "pitch": 0.0, "spin": 0.0}
IDEAL = {"left_scale": 1.0, "right_scale": 1.0, "track_scale": 1.0, "delay": 0.0, "lag": 0.0}
IDEAL |= dict.fromkeys(LIMITS, math.inf) | SIDE_VALUES


def predict(log: DriveLog, values: Values, track: float) -> tuple[Floats, Floats | None]:
    """[(t, x, y, yaw), sample] of the true motion and, if the log has commands, of the odometry."""
    scales = np.array([values["left_scale"], values["right_scale"]])
    if len(log.commands):
        times, wheels, ground = _from_commands(log, values, scales, track)
        gains = values["odom_speed"], values["odom_turn"]
        odometry = _integrated(times + values["odom_late"], wheels, track, *gains) if len(log.odometry) else None
    else:
        times, x, y, yaw = log.odometry.T[:4]
        heading, turned = (yaw[1:] + yaw[:-1]) / 2, np.diff(yaw)
        travel = np.diff(x) * np.cos(heading) + np.diff(y) * np.sin(heading)
        ground, odometry = (travel[:, None] + np.outer(turned, (-track / 2, track / 2))) * scales, None
    motion = _integrated(times, ground, track * values["track_scale"], 1.0, 1.0)
    motion[3] += values["gyro_bias"] * (times - times[0]) * (log.reference == "gyro")
    return motion, odometry


def _from_commands(log: DriveLog, values: Values, scales: Floats, track: float) -> tuple[Floats, Floats, Floats]:
    """Ticks' times, and each wheel's travel in each: at the rim in the base's units, and over the ground."""
    start, end = log.commands[0, 0], max(log.span[1], log.commands[-1, 0]) + 1
    gain = float(scales.mean())
    caps = np.array([values["max_speed"], values["max_turn"] * values["track_scale"]]) / gain
    asked = np.clip(log.commands[:, 1:], -caps, caps)
    over = np.maximum(np.abs(asked) @ (1, track / 2) * gain / values["max_wheel_speed"], 1)
    # Averaged over each tick, so that the prediction is smooth in the delay.
    knots, elapsed = np.r_[log.commands[:, 0], end] - start, np.arange(-1, end - start, TICK)
    totals = np.vstack([np.zeros(2), np.cumsum(asked / over[:, None] * np.diff(knots)[:, None], axis=0)])
    speeds, turns = (np.diff(np.interp(elapsed - values["delay"], knots, total)) / TICK for total in totals.T)
    wheels, ground = np.empty((2, len(speeds), 2))
    ramps = values["max_accel"] / gain, values["max_turn_accel"] * values["track_scale"] / gain
    follow = 1 - math.exp(-TICK / max(values["lag"], 1e-6))
    grip = GRIP * values["friction"], values["pitch"], values["spin"]
    _respond(wheels, ground, speeds, turns, scales, track, *ramps, follow, *grip)
    return start + elapsed, wheels, ground


@kernel
def _respond(
    wheels: Floats, ground: Floats, speeds: Floats, turns: Floats, scales: Floats,
    track: float, accel: float, turn_accel: float, follow: float, grip: float, pitch: float, spin: float,
) -> None:  # fmt: skip
    speed = turn = left = right = left_ground = right_ground = 0.0
    for k in range(len(speeds)):
        speed += clamp(speeds[k] - speed, accel * TICK)
        turn += clamp(turns[k] - turn, turn_accel * TICK)
        left += follow * (speed - turn * track / 2 - left)
        right += follow * (speed + turn * track / 2 - right)
        left_slip, right_slip = left * scales[0] - left_ground, right * scales[1] - right_ground
        left_pull, right_pull = clamp(left_slip / (grip * TICK), 1.0), clamp(right_slip / (grip * TICK), 1.0)
        held = grip * TICK / (1 + pitch * (left_pull + right_pull) / 2 + spin * abs(left_pull - right_pull) / 2)
        left_ground, right_ground = left_ground + clamp(left_slip, held), right_ground + clamp(right_slip, held)
        wheels[k, 0], wheels[k, 1] = left * TICK, right * TICK
        ground[k, 0], ground[k, 1] = left_ground * TICK, right_ground * TICK


def _integrated(times: Floats, travel: Floats, track: float, speed_gain: float, turn_gain: float) -> Floats:
    path = np.zeros((4, len(times)))
    path[0] = times
    _integrate(path, travel, speed_gain / 2, turn_gain / track)
    return path


@kernel
def _integrate(path: Floats, travel: Floats, ahead: float, turning: float) -> None:
    for k in range(len(travel)):
        length, turned = (travel[k, 0] + travel[k, 1]) * ahead, (travel[k, 1] - travel[k, 0]) * turning
        path[1, k + 1] = path[1, k] + length * math.cos(path[3, k] + turned / 2)
        path[2, k + 1] = path[2, k] + length * math.sin(path[3, k] + turned / 2)
        path[3, k + 1] = path[3, k] + turned
