"""The one motion model: how a differential base answers a velocity command.

A command passes through five stages:

1. delay: it reaches the motor controller late (`arrived_share`);
2. ramp: the controller moves its set point toward it at a limited acceleration (`ramp`);
3. lag: each wheel follows the set point as a first-order system (`respond`, which also runs the ramp);
4. grip: each wheel's speed over the ground follows its rim as fast as friction allows (`grip`);
5. arc: the body moves along an arc (`along_arc`).

The simulators and the fit of a base run every stage. Predictions leave out the grip, because `drive.as_driven` keeps
their ramps below it, and those that must be cheap count the lag as more delay (`lag_as_delay`).

This module imports Numba. What the safety gate needs to know of a base is in `drive.py`, which does not.
"""

import math
from typing import NamedTuple

from sweeper_rl.core.kernel import clamp, kernel
from sweeper_rl.core.types import Record


class Velocity(NamedTuple):
    speed: float  # m/s
    turn: float  # rad/s


class Wheels(NamedTuple):
    left: float  # m/s
    right: float


class Response(NamedTuple):
    """The model's parameters."""

    delay: float  # s
    accel: float  # m/s²
    turn_accel: float  # rad/s²
    follow: float  # share of its gap to the set point that a wheel closes in one tick; 1 for no lag
    track: float  # m between the wheels


class Motors(NamedTuple):
    """The model's state."""

    ramped: Velocity  # the controller's set point
    rims: Wheels  # what the encoders read


class Placement(NamedTuple):
    """A pose with named fields."""

    x: float
    y: float
    yaw: float


class Facing(NamedTuple):
    """A pose whose yaw is kept as a unit vector."""

    x: float
    y: float
    cos: float
    sin: float


@kernel
def follow_share(lag: float, tick: float) -> float:
    """`Response.follow` for a time constant of `lag` seconds and ticks of `tick` seconds."""
    return 1 - math.exp(-tick / max(lag, 1e-6))


@kernel
def response_of(robot: Record, tick: float) -> Response:
    """A robot's parameters, for ticks of `tick` seconds."""
    return Response(robot.delay, robot.max_accel, robot.max_turn_accel, follow_share(robot.lag, tick), robot.track)


@kernel
def lag_as_delay(robot: Record) -> Response:
    """A robot's parameters with its lag folded into the delay, so that `ramp` alone gives the body's velocity.

    A first-order lag trails its input by its time constant, so the distance covered comes out the same.
    """
    return Response(robot.delay + robot.lag, robot.max_accel, robot.max_turn_accel, 1.0, robot.track)


@kernel
def arrived_share(since_arrival: float, tick: float) -> float:
    """The share of a tick in which a command acts, given the seconds from its arrival to the tick's end."""
    return min(max(since_arrival, 0.0), tick) / tick


@kernel
def ramp(ramped: Velocity, command: Velocity, response: Response, seconds: float) -> Velocity:
    """The set point, after a command has acted on it for `seconds`."""
    speed = ramped.speed + clamp(command.speed - ramped.speed, response.accel * seconds)
    turn = ramped.turn + clamp(command.turn - ramped.turn, response.turn_accel * seconds)
    return Velocity(speed, turn)


@kernel
def respond(motors: Motors, command: Velocity, response: Response, tick: float) -> Motors:
    """One tick of ramp and lag, under a command that has arrived."""
    ramped = ramp(motors.ramped, command, response, tick)
    wanted = wheels_of(ramped, response.track)
    left = motors.rims.left + response.follow * (wanted.left - motors.rims.left)
    right = motors.rims.right + response.follow * (wanted.right - motors.rims.right)
    return Motors(ramped, Wheels(left, right))


@kernel
def under_way(measured: Velocity, command: Velocity, response: Response, tick: float) -> Motors:
    """The motors of a base that is already ramping toward a command. No sensor reports the set point.

    On a steady ramp the set point runs ahead of the wheels by about the lag.
    """
    seconds_ahead = tick * (1 / response.follow - 1)
    return Motors(ramp(measured, command, response, seconds_ahead), wheels_of(measured, response.track))


@kernel
def grip(ground: Wheels, rims: Wheels, most: float) -> Wheels:
    """The wheels' speeds over the ground, a tick later. Friction changes each by at most `most` m/s."""
    left = ground.left + clamp(rims.left - ground.left, most)
    right = ground.right + clamp(rims.right - ground.right, most)
    return Wheels(left, right)


@kernel
def wheels_of(velocity: Velocity, track: float) -> Wheels:
    return Wheels(velocity.speed - velocity.turn * track / 2, velocity.speed + velocity.turn * track / 2)


@kernel
def velocity_of(wheels: Wheels, track: float) -> Velocity:
    return Velocity((wheels.left + wheels.right) / 2, (wheels.right - wheels.left) / track)


@kernel
def chord(yaw: float, travel: float, turned: float) -> tuple[float, float]:
    """The (dx, dy) of a short arc that starts at this yaw: all of its length, at the heading half-way along it."""
    heading = yaw + turned / 2
    return travel * math.cos(heading), travel * math.sin(heading)


@kernel
def along_arc(start: Placement, travel: float, turned: float) -> Placement:
    dx, dy = chord(start.yaw, travel, turned)
    return Placement(start.x + dx, start.y + dy, start.yaw + turned)


@kernel
def along_slight_arc(start: Facing, travel: float, turned: float) -> Facing:
    """`along_arc` by its Taylor series, for turns of up to 0.2 rad. The brake cannot afford a sine in every tick."""
    x = start.x + travel * (start.cos - start.sin * turned / 2)
    y = start.y + travel * (start.sin + start.cos * turned / 2)
    turn_cos = 1 - turned * turned / 2
    return Facing(x, y, start.cos * turn_cos - start.sin * turned, start.sin * turn_cos + start.cos * turned)
