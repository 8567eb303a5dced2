"""The motion model, run over a whole log: where a base with these values would have gone."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.drive import GRIP, TICK
from sweeper_rl.core.kernel import clamp, kernel
from sweeper_rl.core.motion import (
    Motors,
    Placement,
    Response,
    Velocity,
    Wheels,
    along_arc,
    arrived_share,
    follow_share,
    grip,
    respond,
    velocity_of,
)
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


class _Travel(NamedTuple):
    """How far each wheel goes between consecutive times."""

    times: Floats  # [interval + 1]
    rims: Floats  # [interval, (left, right)], in the base's own units
    ground: Floats  # [interval, (left, right)], in metres over the ground


class _Traction(NamedTuple):
    most: float  # m/s by which friction can change a wheel's ground speed in a tick
    pitch: float  # as in SIDE_VALUES
    spin: float


def predict(log: DriveLog, values: Values, track: float) -> tuple[Floats, Floats | None]:
    """[(t, x, y, yaw), sample] of the true motion and, if the log has commands, of the odometry."""
    scales = Wheels(float(values["left_scale"]), float(values["right_scale"]))
    if len(log.commands):
        travel = _from_commands(log, values, scales, track)
    else:
        travel = _from_odometry(log, scales, track)

    motion = _path(travel.times, travel.ground, track * values["track_scale"])
    if log.reference == "gyro":
        motion[3] += values["gyro_bias"] * (travel.times - travel.times[0])
    if not (len(log.commands) and len(log.odometry)):
        return motion, None
    odometry = _path(travel.times + values["odom_late"], travel.rims, track, values["odom_speed"], values["odom_turn"])
    return motion, odometry


def _from_odometry(log: DriveLog, scales: Wheels, track: float) -> _Travel:
    times, x, y, yaw = log.odometry.T[:4]
    heading = (yaw[1:] + yaw[:-1]) / 2
    forward = np.diff(x) * np.cos(heading) + np.diff(y) * np.sin(heading)
    rims = forward[:, None] + np.outer(np.diff(yaw), (-track / 2, track / 2))
    return _Travel(times, rims, rims * scales)


def _from_commands(log: DriveLog, values: Values, scales: Wheels, track: float) -> _Travel:
    # The values' limits are true ones, while the base applies them in its own units.
    gain = (scales.left + scales.right) / 2
    caps = np.array([values["max_speed"], values["max_turn"] * values["track_scale"]]) / gain
    commands = np.clip(log.commands[:, 1:], -caps, caps)
    outer_wheel = np.abs(commands) @ (1, track / 2) * gain
    commands = commands / np.maximum(outer_wheel / values["max_wheel_speed"], 1)[:, None]
    response = Response(
        delay=float(values["delay"]),
        accel=values["max_accel"] / gain,
        turn_accel=values["max_turn_accel"] * values["track_scale"] / gain,
        follow=follow_share(float(values["lag"]), TICK),
        track=float(track),
    )
    traction = _Traction(GRIP * values["friction"] * TICK, float(values["pitch"]), float(values["spin"]))

    start = log.commands[0, 0]
    end = max(log.span[1], log.commands[-1, 0]) + 1
    elapsed = np.arange(-1, end - start, TICK)
    arriving = np.empty((len(elapsed) - 1, 2))
    _delay(arriving, elapsed, log.commands[:, 0] - start + response.delay, commands)
    rims, ground = np.empty((2, len(arriving), 2))
    _drive(rims, ground, arriving, response, scales, traction)
    return _Travel(start + elapsed, rims, ground)


@kernel
def _delay(means: Floats, times: Floats, arrivals: Floats, commands: Floats) -> None:
    """Fill [tick, (speed, turn)] with the mean command between `times`, which keeps the fit smooth in the delay."""
    for axis in range(2):
        in_force = 0.0
        pending = 0  # the next command to arrive
        for tick in range(len(means)):
            end = times[tick + 1]
            means[tick, axis] = in_force
            while pending < len(commands) and arrivals[pending] < end:
                change = commands[pending, axis] - in_force
                means[tick, axis] += change * arrived_share(end - arrivals[pending], TICK)
                in_force = commands[pending, axis]
                pending += 1


@kernel
def _drive(
    rim_travel: Floats, ground_travel: Floats, arriving: Floats, response: Response, scales: Wheels, traction: _Traction
) -> None:
    """Fill both [tick, (left, right)] arrays, from rest."""
    motors = Motors(Velocity(0.0, 0.0), Wheels(0.0, 0.0))
    ground = Wheels(0.0, 0.0)
    for tick in range(len(arriving)):
        motors = respond(motors, Velocity(arriving[tick, 0], arriving[tick, 1]), response, TICK)
        true_rims = Wheels(motors.rims.left * scales.left, motors.rims.right * scales.right)
        ground = grip(ground, true_rims, _under_load(traction, ground, true_rims))
        rim_travel[tick, 0], rim_travel[tick, 1] = motors.rims.left * TICK, motors.rims.right * TICK
        ground_travel[tick, 0], ground_travel[tick, 1] = ground.left * TICK, ground.right * TICK


@kernel
def _under_load(traction: _Traction, ground: Wheels, rims: Wheels) -> float:
    """What is left of `traction.most` while the wheels pull together (pitch) or against each other (spin)."""
    left_pull = clamp((rims.left - ground.left) / traction.most, 1.0)
    right_pull = clamp((rims.right - ground.right) / traction.most, 1.0)
    loss = traction.pitch * (left_pull + right_pull) / 2 + traction.spin * abs(left_pull - right_pull) / 2
    return traction.most / (1 + loss)


def _path(times: Floats, travel: Floats, track: float, speed_gain: float = 1.0, turn_gain: float = 1.0) -> Floats:
    """[(t, x, y, yaw), sample] from the wheels' [interval, (left, right)] travel."""
    path = np.zeros((4, len(times)))
    path[0] = times
    _integrate(path, travel, track, speed_gain, turn_gain)
    return path


@kernel
def _integrate(path: Floats, travel: Floats, track: float, speed_gain: float, turn_gain: float) -> None:
    pose = Placement(0.0, 0.0, 0.0)
    for k in range(len(travel)):
        forward, turned = velocity_of(Wheels(travel[k, 0], travel[k, 1]), track)  # per interval, not per second
        pose = along_arc(pose, forward * speed_gain, turned * turn_gain)
        path[1, k + 1], path[2, k + 1], path[3, k + 1] = pose
