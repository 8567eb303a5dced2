"""What both simulators share about one robot: its state, noise, motor control and proprioception."""

import math

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import TICK
from sweeper_rl.core.frames import MAX_LITTER, STEP, UNKNOWN
from sweeper_rl.core.kernel import clamp, kernel
from sweeper_rl.core.motion import Motors, Response, Velocity, Wheels, arrived_share, follow_share, respond, velocity_of
from sweeper_rl.core.types import Floats, Record

TOUCH = 0.0005  # m between the body and a wall that still count as contact
STANDING_EFFORT = 0.4  # share of the battery's drain at top speed
HISTORY = 12  # steps of past commands, enough for the longest delay

BODY = np.dtype(
    [
        ("random", "u8"),
        ("site", "i8"),
        *[(name, "f8") for name in ("t", "x", "y", "yaw", "charge", "gyro_bias")],
        *[(name, "f8") for name in ("left_gain", "right_gain", "delay", "follow", "accel", "turn_accel", "friction")],
        *[(name, "f8") for name in ("track", "speed_gain", "turn_gain")],  # true, and true over commanded
        *[(name, "f8") for name in ("ramped_speed", "ramped_turn", "left", "right", "left_ground", "right_ground")],
        ("at_edge", "?"),  # a cliff sensor sees no floor
        ("pose_error", "f8"),  # its size in this episode
        ("misplaced", "f8", (3,)),  # the reported pose less the true one
        ("commands", "f8", (HISTORY, 2)),  # newest first
        ("litter_total", "i8"),
        ("litter_left", "i8"),
        ("litter", "f8", (MAX_LITTER, 2)),  # the first litter_left rows are still on the floor
    ],
    align=True,
)


DRAWN = "left_scale", "right_scale", "track_scale", "delay", "friction", "lag", "max_accel", "max_turn_accel"
LEFT_SCALE, RIGHT_SCALE, TRACK_SCALE, DELAY, FRICTION, LAG, MAX_ACCEL, MAX_TURN_ACCEL = range(len(DRAWN))  # their rows
MIDDLE, SPREAD = range(2)  # and the columns


def draws(config: Config, vary: bool) -> Floats:
    """[DRAWN, (middle, share either way)]. Without `vary`, the robot's own values."""
    rows = []
    for name in DRAWN:
        interval = getattr(config.intervals, name)
        if vary and interval:
            low, high = interval
            rows.append(((low + high) / 2, (high - low) / (low + high or 1)))
        elif vary and "scale" not in name:
            rows.append((getattr(config.robot, name), config.noise.dynamics))
        else:
            rows.append((getattr(config.robot, name), 0.0))
    result = np.array(rows, float)
    result[[LEFT_SCALE, RIGHT_SCALE], SPREAD] += config.noise.wheel_gain
    return result


@kernel
def _random_bits(body: Record) -> np.uint64:
    """SplitMix64. Each robot has its own stream, so results do not depend on the batch or the threads."""
    body.random += np.uint64(0x9E3779B97F4A7C15)
    z = body.random
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint64(z ^ (z >> np.uint64(31)))


@kernel
def uniform(body: Record) -> float:
    return float(_random_bits(body) >> np.uint64(11)) / 2.0**53


@kernel
def normal(body: Record) -> float:
    """Near enough to a unit Gaussian for sensor noise: a sum of four uniform draws."""
    bits = _random_bits(body)
    total = 0.0
    for shift in range(0, 64, 16):
        total += float((bits >> np.uint64(shift)) & np.uint64(0xFFFF))
    return (total / 65535 - 2) * math.sqrt(3)


@kernel
def _draw(body: Record, row: Floats) -> float:
    return float(row[MIDDLE] * (1 + row[SPREAD] * (2 * uniform(body) - 1)))


@kernel
def halt(body: Record) -> None:
    """At once, and with no command under way."""
    body.ramped_speed = body.ramped_turn = body.left = body.right = body.left_ground = body.right_ground = 0.0
    body.at_edge = False
    for age in range(HISTORY):
        body.commands[age, 0] = body.commands[age, 1] = 0.0


@kernel
def place(body: Record, robot: Record, noise: Record, drawn: Floats, start: Floats, litter: Floats, seed: int) -> None:
    """Begin an episode at rest, with dynamics from the rows of `draws`."""
    body.random = np.uint64(seed)
    body.x, body.y, body.yaw = start[0], start[1], start[2]
    # A seed means the same episode only while the draws keep this order.
    body.left_gain = _draw(body, drawn[LEFT_SCALE])
    body.right_gain = _draw(body, drawn[RIGHT_SCALE])
    track_scale = _draw(body, drawn[TRACK_SCALE]) if drawn[TRACK_SCALE, SPREAD] else drawn[TRACK_SCALE, MIDDLE]
    body.track = robot.track * track_scale
    body.delay = _draw(body, drawn[DELAY])
    body.friction = _draw(body, drawn[FRICTION])
    body.follow = follow_share(_draw(body, drawn[LAG]), TICK)
    body.speed_gain = (robot.left_scale + robot.right_scale) / 2
    body.turn_gain = body.speed_gain / robot.track_scale
    body.accel = _draw(body, drawn[MAX_ACCEL]) / body.speed_gain
    body.turn_accel = _draw(body, drawn[MAX_TURN_ACCEL]) / body.turn_gain
    body.charge = 0.8 + 0.2 * uniform(body)
    body.gyro_bias = noise.gyro_bias * normal(body)

    halt(body)
    body.litter_total = body.litter_left = len(litter)
    for piece in range(len(litter)):
        body.litter[piece, 0], body.litter[piece, 1] = litter[piece, 0], litter[piece, 1]


@kernel
def accept(body: Record, robot: Record, speed: float, turn: float) -> None:
    """Queue this step's command, within the base's limits. One NaN would poison the pose, so it means stop."""
    if not (math.isfinite(speed) and math.isfinite(turn)):
        speed = turn = 0.0
    for age in range(HISTORY - 1, 0, -1):
        body.commands[age, 0], body.commands[age, 1] = body.commands[age - 1, 0], body.commands[age - 1, 1]
    speed = min(max(speed, -robot.max_reverse / body.speed_gain), robot.max_speed / body.speed_gain)
    turn = clamp(turn, robot.max_turn / body.turn_gain)
    # Where the outer wheel would be too fast, both slow down, so that the curve stays the same.
    over = max((abs(speed) + abs(turn) * robot.track / 2) * body.speed_gain / robot.max_wheel_speed, 1.0)
    body.commands[0, 0], body.commands[0, 1] = speed / over, turn / over


@kernel
def run_motors(body: Record, robot: Record, tick: int) -> None:
    """Advance the wheels' rim speeds, as their encoders would read them, through delay, ramp and lag."""
    since = tick * TICK - body.delay  # this tick's start, counted from the newest command's arrival
    age = max(math.ceil(-since / STEP - 1e-9), 0)  # of the command in force at the tick's start
    newer = arrived_share(since + TICK + (age - 1) * STEP, TICK) if age else 0.0  # the next one's share of the tick
    # In a function of their own, these sums are fused otherwise, and a resumed run's last bits change.
    speed = (1 - newer) * body.commands[age, 0] + newer * body.commands[max(age - 1, 0), 0]
    turn = (1 - newer) * body.commands[age, 1] + newer * body.commands[max(age - 1, 0), 1]
    if body.at_edge:  # the firmware's cliff reflex: the base may still turn and reverse
        speed = min(speed, 0.0)

    response = Response(body.delay, body.accel, body.turn_accel, body.follow, robot.track)
    motors = Motors(Velocity(body.ramped_speed, body.ramped_turn), Wheels(body.left, body.right))
    motors = respond(motors, Velocity(speed, turn), response, TICK)
    body.ramped_speed, body.ramped_turn = motors.ramped
    body.left, body.right = motors.rims


@kernel
def report_motion(
    body: Record, frame: Record, robot: Record, noise: Record, x: float, y: float, yaw: float, left: float, right: float
) -> None:
    """Move the body to its pose at the step's end, and fill the frame from the wheels' mean rim speeds."""
    frame.from_x, frame.from_y, frame.from_yaw = body.x, body.y, body.yaw
    frame.gyro = (yaw - body.yaw) / STEP + body.gyro_bias + noise.gyro * normal(body)
    body.t += STEP
    body.x, body.y, body.yaw = x, y, yaw
    frame.t = body.t
    frame.x, frame.y, frame.yaw = x, y, yaw
    if abs(left) + abs(right) > 1e-3:  # encoders at rest do not tick
        left += noise.odometry * normal(body)
        right += noise.odometry * normal(body)
    frame.speed, frame.turn = velocity_of(Wheels(left, right), robot.track)
    effort = STANDING_EFFORT + (1 - STANDING_EFFORT) * (abs(left) + abs(right)) / (2 * robot.max_speed)
    body.charge = max(body.charge - effort * STEP / (60 * robot.battery_minutes), 0.0)
    frame.battery = min(max(body.charge + noise.battery * normal(body), 0.0), 1.0)
    frame.litter_total = body.litter_total if robot.pickup_sensor else UNKNOWN
    frame.seen = frame.engaged = frame.removed = 0
    frame.bumper = frame.cliff = frame.charging = False
