"""Odometry's frames, and whether its twist agrees with its own poses."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sweeper_rl.core.mounts import unprefixed
from sweeper_rl.core.stamped import read_pose, seconds
from sweeper_rl.core.types import Floats
from sweeper_rl.ros.io.messages import MAP, ODOM
from sweeper_rl.ros.io.transforms import tf_message
from sweeper_rl.ros.preflight.findings import Finding, Heard, Level

LEG = 0.5  # s; over a shorter time, jitter in the stamps would hide the motion
LEAST_TRAVEL, LEAST_TURN = 0.05, 0.15  # m and rad, to judge by
MOST_ERROR = 0.3  # share of the motion
MOVE_IT = "check again while you drive and turn it by teleop"


class Leg(NamedTuple):
    """A short stretch of odometry, by its poses and by its twist."""

    start: float
    end: float
    shift: Floats  # xy in the odometry's frame
    turned: float
    twist_shift: Floats  # what the twist adds up to, if it is in the body's frame as it should be
    twist_shift_as_given: Floats  # and if it is in the odometry's
    twist_turned: float


def legs_of(samples: list[Any]) -> list[Leg]:
    rows = [(seconds(x.header.stamp), *read_pose(x.pose.pose), *_velocity(x.twist.twist)) for x in samples]
    table = np.array(rows).reshape(-1, 7)
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < 2:
        return []
    t, x, y, yaw, forward, left, turn = table.T
    yaw, place = np.unwrap(yaw), np.column_stack([x, y])
    as_given = np.column_stack([forward, left])
    rotated = np.column_stack([forward * np.cos(yaw) - left * np.sin(yaw), forward * np.sin(yaw) + left * np.cos(yaw)])
    starts = np.flatnonzero(np.diff(t // LEG, prepend=-np.inf))
    legs = []
    for first, last in pairwise([*starts, len(t) - 1]):
        steps, later = np.diff(t[first : last + 1]), slice(first + 1, last + 1)
        if len(steps) and (steps >= 0).all():
            # The median, because some drivers report one huge turn rate as the heading wraps.
            twist_turned = float(np.median(turn[later]) * steps.sum())
            shift, turned = place[last] - place[first], yaw[last] - yaw[first]
            shifts = steps @ rotated[later], steps @ as_given[later]
            legs.append(Leg(t[first], t[last], shift, turned, *shifts, twist_turned))
    return legs


def check_odometry(heard: Heard) -> Iterator[Finding]:
    if heard.odom.messages:
        yield from _frames(heard)
        yield from _twist(heard.odom.topic, legs_of(heard.odom.messages))


def _velocity(twist: Any) -> tuple[float, float, float]:
    return twist.linear.x, twist.linear.y, twist.angular.z


def _frames(heard: Heard) -> Iterator[Finding]:
    topic, last, base = heard.odom.topic, heard.odom.messages[-1], heard.config.base.frame
    frame, child = last.header.frame_id, last.child_frame_id
    if unprefixed(frame) != ODOM:
        yield Finding(Level.FAULT, topic, f"is in the frame {frame!r}; have the driver call it `{ODOM}`")
    elif tf_message() and unprefixed(base) not in map(unprefixed, heard.mounts.links):
        text = f"no TF leads to {base}, and odometry is of {child!r}"
        yield Finding(Level.WARNING, "TF", f"{text}; set base.frame to that, and have the driver publish TF")
    mount, remedy = heard.mounts.find(child), f"have the driver give it in {base}, and say so in child_frame_id"
    is_turned = mount is not None and (mount.flipped or abs(mount.pose[2]) > 0.05)
    if unprefixed(child) in (ODOM, MAP, unprefixed(frame) or ODOM) or is_turned:
        yield Finding(Level.FAULT, topic, f"its twist is in the frame {child!r}, not the body's; {remedy}")
    elif mount is None and unprefixed(child) != unprefixed(base):
        yield Finding(Level.WARNING, topic, f"its twist is in the frame {child!r}, which TF does not know; {remedy}")


def _twist(topic: str, legs: list[Leg]) -> Iterator[Finding]:
    travel = sum(np.hypot(*leg.shift) for leg in legs)
    turn = sum(abs(leg.turned) for leg in legs)
    if travel < LEAST_TRAVEL and turn < LEAST_TURN:
        yield Finding(Level.WARNING, topic, f"its twist was not judged, as the robot stood still; {MOVE_IT}")
        return
    if not any(leg.twist_shift.any() or leg.twist_turned for leg in legs):
        cause = "its twist is zero while the robot moves, so the nodes take a noisier speed from its poses"
        yield Finding(Level.WARNING, topic, f"{cause}; have the driver fill the twist in")
        return
    if travel >= LEAST_TRAVEL:
        yield _speed(topic, legs, travel)
    if turn >= LEAST_TURN:
        yield _turn_rate(topic, legs, turn)


def _speed(topic: str, legs: list[Leg], travel: float) -> Finding:
    error = sum(np.hypot(*(leg.twist_shift - leg.shift)) for leg in legs) / travel
    error_as_given = sum(np.hypot(*(leg.twist_shift_as_given - leg.shift)) for leg in legs) / travel
    if error <= MOST_ERROR < error_as_given:
        return Finding(Level.OK, topic, "its twist's speed agrees with its poses")
    if error <= MOST_ERROR:
        cause = "its twist's frame was not judged, as the robot drove along the x axis of odom"
        return Finding(Level.WARNING, topic, f"{cause}; {MOVE_IT}")
    if error_as_given <= MOST_ERROR:
        text = "its twist is in the frame odom, not the body's; have the driver give the forward speed as linear.x"
        return Finding(Level.FAULT, topic, text)
    told = sum(np.hypot(*leg.twist_shift) for leg in legs)
    cause = f"its twist's speed is {'wrong' if told else 'zero'}: it strays {error:.0%} from the poses' {travel:.2f} m"
    return Finding(Level.FAULT, topic, f"{cause}; have the driver give the forward speed as linear.x, in m/s")


def _turn_rate(topic: str, legs: list[Leg], turn: float) -> Finding:
    # The median of a leg misses a start or a stop within it, so compare the sums in the direction of each turn.
    share = sum(leg.twist_turned * np.sign(leg.turned) for leg in legs) / turn
    if 0.5 <= share <= 2:
        return Finding(Level.OK, topic, "its twist's turn rate agrees with its poses")
    cause = f"its twist's turn rate is {f'{share:.1f} times that of its poses' if share else 'zero while it turns'}"
    return Finding(Level.FAULT, topic, f"{cause}; have the driver give angular.z in rad/s, with left positive")
