"""From a policy's action to a velocity command, braking for what the lidar sees."""

import math

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import SECTORS, STEP
from sweeper_rl.core.kernel import as_record, clamp, kernel, parallel_kernel, prange
from sweeper_rl.core.motion import Facing, Velocity, along_slight_arc, arrived_share, lag_as_delay, ramp
from sweeper_rl.core.types import Floats, Record, Records

SPEED_SHARES = (1.0, 0.8, 0.6, 0.45, 0.3, 0.18, 0.08)  # what the brake tries, in order
TICK = 0.05  # s between the poses that it checks
AT_REST = 1e-3  # m/s
CLOSING = 0.001  # m by which the body may near a return that is inside the margin already
MOST_VEER = 0.4  # rad/m
BUMPED = 0.015  # m more margin while in contact, where a noisy return may still read as clear


class Commander:
    """Scales actions to the robot's limits. With `policy.brake` it lowers the speed, and never changes the turn."""

    def __init__(self, config: Config, more_margin: float = 0.0, trims_veer: bool = False) -> None:
        """With `trims_veer`, it first steers against unequal wheels, so that the robot drives the arc it asked for."""
        self._trims_veer = trims_veer
        self._robot = as_record(as_driven(config.robot))
        self._spec = as_record(config.policy)
        self._spec["brake_margin"] += more_margin

    def __call__(self, actions: Floats, frames: Records) -> Floats:
        """[robot, (m/s, rad/s)] from [robot, 2] actions and each robot's [step] frames."""
        commands = np.empty((len(actions), 2))
        actions = np.array(actions, np.float32, order="C")
        if self._trims_veer:
            _trim_veer(actions, frames, self._robot)
        _command_all(commands, actions, frames, self._robot, self._spec)
        return commands


def policy_commander(config: Config, more_margin: float = 0.0) -> Commander:
    """The observation `fine` tells what each arc would do, which holds only if the robot drives it truly.

    It also shows the gap to the map's walls, so such a policy needs no `more_margin` for the scan's rounded corners.
    """
    if config.policy.is_fine:
        return Commander(config, trims_veer=True)
    return Commander(config, more_margin)


@kernel
def _trim_veer(actions: Floats, frames: Records, robots: Records) -> None:
    robot = robots[0]
    for i in range(len(actions)):
        bend = weight = 0.0
        for frame in frames[i]:
            if frame.t <= frames[i, frames.shape[1] - 1].t:  # after a reset, the others are the last episode's
                bend += (frame.gyro - frame.turn) * frame.speed
                weight += frame.speed**2 + 0.01  # at a crawl, the gyro shows only noise
        speed = (clamp(actions[i, 0], 1.0) + 1) / 2 * robot.max_speed
        actions[i, 1] -= clamp(bend / max(weight, 0.01), MOST_VEER) * speed / robot.max_turn


@parallel_kernel
def _command_all(commands: Floats, actions: Floats, frames: Records, robot: Records, spec: Records) -> None:
    for i in prange(len(actions)):
        _command(commands[i], actions[i], frames[i, frames.shape[1] - 1], robot[0], spec[0])


@kernel
def _command(command: Floats, action: Floats, frame: Record, robot: Record, spec: Record) -> None:
    command[0] = command[1] = 0.0
    if not (math.isfinite(action[0]) and math.isfinite(action[1])):
        return
    turn = clamp(action[1], 1.0) * robot.max_turn
    outer_wheel_allows = max(robot.max_wheel_speed - abs(turn) * robot.track / 2, 0.0)
    speed = min((clamp(action[0], 1.0) + 1) / 2 * robot.max_speed, outer_wheel_allows)
    command[1] = turn
    for share in SPEED_SHARES:
        if not spec.brake or _can_stop(frame, robot, spec, Velocity(share * speed, turn)):
            command[0] = share * speed
            return


@kernel
def _can_stop(frame: Record, robot: Record, spec: Record, command: Velocity) -> bool:
    """Whether the body could hold the command and then stop without closing on a return inside its margin."""
    response = lag_as_delay(robot)
    braking_from = response.delay + spec.hold * STEP  # s from now
    keep = robot.radius + spec.brake_margin + (BUMPED if frame.bumper else 0.0)
    fastest = max(command.speed, frame.speed)
    near = _sectors_within(frame, keep + fastest * (braking_from + fastest / (2 * response.accel)))
    if not near:
        return True

    veer = (frame.gyro - frame.turn) * frame.speed / (frame.speed**2 + 0.02)  # rad/m, from unequal wheels
    velocity = Velocity(np.float64(frame.speed), np.float64(frame.turn))
    pose = Facing(0.0, 0.0, 1.0, 0.0)
    now = 0.0
    while velocity.speed > AT_REST or now < braking_from:
        wanted = command if now + TICK / 2 < braking_from else Velocity(0.0, command.turn)
        acting = arrived_share(now + TICK - response.delay, TICK) * TICK
        before = velocity
        velocity = ramp(before, wanted, response, acting)
        travel = (before.speed + velocity.speed) / 2 * TICK
        turned = (before.turn + velocity.turn) / 2 * TICK + veer * travel
        pose = along_slight_arc(pose, travel, turned)
        if _too_close(frame, near, pose, keep):
            return False
        now += TICK
    return True


@kernel
def _sectors_within(frame: Record, reach: float) -> int:
    """A bit for each sector whose return is ahead of the axle and within reach."""
    near = 0
    for sector in range(SECTORS):
        if frame.ranges[sector] < reach and frame.hits[sector, 0] > 0:
            near |= 1 << sector
    return near


@kernel
def _too_close(frame: Record, near: int, pose: Facing, keep: float) -> bool:
    """Whether one of the `near` returns would be within `keep` of this pose, and nearer than it is now."""
    for k in range(-SECTORS // 4, SECTORS // 4 + 1):
        sector = k % SECTORS
        if (near >> sector) & 1:
            square = (frame.hits[sector, 0] - pose.x) ** 2 + (frame.hits[sector, 1] - pose.y) ** 2
            if square < min(keep, frame.ranges[sector] - CLOSING) ** 2:
                return True
    return False
