"""From a policy's action to a velocity command, braking for what the lidar sees."""

import math

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import SECTORS, STEP
from sweeper_rl.core.kernel import as_record, kernel, parallel_kernel, prange
from sweeper_rl.core.types import Floats, Record, Records

SPEED_SHARES = (1.0, 0.8, 0.6, 0.45, 0.3, 0.18, 0.08)  # what the brake tries, in order
TICK = 0.05  # s
BUMPED = 0.015  # m more margin while in contact, where a noisy return may still read as clear


class Commander:
    """Scales actions to the robot's limits. With `policy.brake` it lowers the speed, and never changes the turn."""

    def __init__(self, config: Config, more_margin: float = 0.0) -> None:
        self._robot, self._spec = as_record(as_driven(config.robot)), as_record(config.policy)
        self._spec["brake_margin"] += more_margin

    def __call__(self, actions: Floats, frames: Records) -> Floats:
        """[robot, (m/s, rad/s)] from [robot, 2] actions and each robot's [step] frames."""
        commands = np.empty((len(actions), 2))
        _command_all(commands, np.ascontiguousarray(actions, np.float32), frames, self._robot, self._spec)
        return commands


@parallel_kernel
def _command_all(commands: Floats, actions: Floats, frames: Records, robot: Records, spec: Records) -> None:
    for i in prange(len(actions)):
        _command(commands[i], actions[i], frames[i, frames.shape[1] - 1], robot[0], spec[0])


@kernel
def _command(command: Floats, action: Floats, frame: Record, robot: Record, spec: Record) -> None:
    command[0] = command[1] = 0.0
    if not (math.isfinite(action[0]) and math.isfinite(action[1])):
        return
    speed = (min(max(action[0], -1.0), 1.0) + 1) / 2 * robot.max_speed
    command[1] = min(max(action[1], -1.0), 1.0) * robot.max_turn
    speed = min(speed, max(robot.max_wheel_speed - abs(command[1]) * robot.track / 2, 0.0))
    for share in SPEED_SHARES:
        if not spec.brake or _clear(frame, robot, spec, share * speed, command[1]):
            command[0] = share * speed
            return


@kernel
def _clear(frame: Record, robot: Record, spec: Record, speed: float, turn: float) -> bool:
    """Whether the body could hold the command and then stop without closing on a return inside its margin."""
    react, held = robot.delay + robot.lag, spec.hold * STEP
    fastest, keep = max(speed, frame.speed), robot.radius + spec.brake_margin + BUMPED * frame.bumper
    reach = keep + fastest * (react + held + fastest / (2 * robot.max_accel))
    near = 0  # a bit for each sector within reach
    for sector in range(SECTORS):
        if frame.ranges[sector] < reach and frame.hits[sector, 0] > 0:
            near |= 1 << sector
    veer = (frame.gyro - frame.turn) * frame.speed / (frame.speed**2 + 0.02)  # rad/m, from unequal wheels
    x = y = sin = now = 0.0
    cos, moving, turning = 1.0, float(frame.speed), float(frame.turn)
    while near and (moving > 1e-3 or now < react + held):
        acting = min(max((now + TICK - react) / TICK, 0.0), 1.0) * TICK
        wanted = speed if now + TICK / 2 < react + held else 0.0
        faster = min(max(wanted - moving, -robot.max_accel * acting), robot.max_accel * acting)
        sharper = min(max(turn - turning, -robot.max_turn_accel * acting), robot.max_turn_accel * acting)
        travel = (moving + faster / 2) * TICK
        angle = (turning + sharper / 2) * TICK + veer * travel
        x, y = x + travel * (cos - sin * angle / 2), y + travel * (sin + cos * angle / 2)
        cos, sin = cos * (1 - angle * angle / 2) - sin * angle, sin * (1 - angle * angle / 2) + cos * angle
        moving, turning, now = moving + faster, turning + sharper, now + TICK
        for k in range(-SECTORS // 4, SECTORS // 4 + 1):
            sector = k % SECTORS
            if (near >> sector) & 1:
                square = (frame.hits[sector, 0] - x) ** 2 + (frame.hits[sector, 1] - y) ** 2
                if square < min(keep, frame.ranges[sector] - 0.001) ** 2:
                    return False
    return True
