"""Whether the IMU is the way up that TF says. If it is not, its gyro reads every turn backwards."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sweeper_rl.core.stamped import seconds
from sweeper_rl.ros.preflight.findings import Finding, Heard, Level
from sweeper_rl.ros.preflight.odometry import LEAST_TURN, Leg, legs_of

LEAST_GRAVITY = 0.5  # as the driver reads it; some give 1 for g, and some take gravity out
UPRIGHT = 0.7  # share of gravity along z; a tilt of 45 degrees leaves this much
CLEAR_TURN = 0.3  # share of odometry's turn that the gyro must show, for its sign to count


def check_imu(heard: Heard) -> Iterator[Finding]:
    if not heard.imu.messages:
        return
    topic, frame = heard.imu.topic, heard.imu.messages[-1].header.frame_id
    mount = heard.mounts.find(frame)
    sign = -1 if mount and mount.flipped else 1
    up = sign * _upward_share(heard.imu.messages)
    turn = sign * _turn_share(heard.imu.messages, legs_of(heard.odom.messages))
    remedy = f"publish its true mount in TF, from {heard.config.base.frame} to {frame!r}"
    if turn < -CLEAR_TURN:
        yield Finding(Level.FAULT, topic, f"is upside down: its gyro turns against odometry; {remedy}")
    elif up < -UPRIGHT and turn > CLEAR_TURN:
        text = "reads gravity upside down, though its gyro is right; have the driver give +9.8 m/s^2 upward at rest"
        yield Finding(Level.WARNING, topic, text)
    elif up < -UPRIGHT:
        yield Finding(Level.FAULT, topic, f"is upside down: gravity reads the other way than TF says; {remedy}")
    elif abs(up) <= UPRIGHT:
        text = "lies on its side, so its z gyro misses the turns; mount it level, or point base.imu_topic elsewhere"
        yield Finding(Level.FAULT, topic, text)
    elif up > UPRIGHT or turn > CLEAR_TURN:
        gyro = "its gyro agrees with odometry" if turn > CLEAR_TURN else "its gyro was not judged, as it felt no turn"
        yield Finding(Level.OK, topic, f"is the way up that TF says; {gyro}")
    else:
        text = (
            "its way up was not judged, as it reads no gravity and felt no turn; check again while you turn the robot"
        )
        yield Finding(Level.WARNING, topic, text)


def _upward_share(samples: list[Any]) -> float:
    """Of gravity, along the IMU's z. NaN if it reads none."""
    felt = [x.linear_acceleration for x in samples if x.linear_acceleration_covariance[0] >= 0]
    if not felt:
        return np.nan
    gravity = np.median([(x.x, x.y, x.z) for x in felt], axis=0)
    size = np.linalg.norm(gravity)
    return float(gravity[2] / size) if size >= LEAST_GRAVITY else np.nan


def _turn_share(samples: list[Any], legs: list[Leg]) -> float:
    """What the gyro read, over what odometry turned. NaN if the robot did not turn."""
    stamps = np.array([seconds(x.header.stamp) for x in samples])
    rates = np.array([x.angular_velocity.z if x.angular_velocity_covariance[0] >= 0 else np.nan for x in samples])
    felt = turned = 0.0
    for leg in legs:
        during = rates[(leg.start < stamps) & (stamps <= leg.end) & np.isfinite(rates)]
        if during.size:
            felt += during.mean() * (leg.end - leg.start) * np.sign(leg.turned)
            turned += abs(leg.turned)
    return float(felt / turned) if turned >= LEAST_TURN else np.nan
