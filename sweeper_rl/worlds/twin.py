"""The compiled twin: a batch of planar robots on every core. PyBullet is the truth; this is how we train fast."""

import math
from collections.abc import Sequence

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import GRIP, TICK, TICKS
from sweeper_rl.core.frames import FRAME, STEP
from sweeper_rl.core.kernel import as_record, kernel, parallel_kernel, prange
from sweeper_rl.core.motion import Wheels, chord, grip, velocity_of
from sweeper_rl.core.types import Array, Bools, Floats, Record, Records
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.body import BODY, TOUCH, accept, draws, halt, normal, place, report_motion, run_motors, uniform
from sweeper_rl.worlds.litter import pick_up, report_piece
from sweeper_rl.worlds.outline import Outlines, build_outlines, in_sight, nearest_wall, scan
from sweeper_rl.worlds.props import SITUATION, Props, no_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.situation import begin, carry_if_due, is_near_drop, is_on_contacts, sees_no_floor, unfold
from sweeper_rl.worlds.twin_props import hides, nearest_prop, scan_props

ERROR_SECONDS = 8.0  # for which a pose error persists
SKIN = 0.001  # m by which PyBullet's collision margin fattens the body
GRAZE = 0.5  # sine of the angle of approach above which a wall stops the robot instead of deflecting it


class TwinWorld:
    def __init__(self, config: Config, sites: Sequence[Site], robots: int, hold: int, pose_error: float = 0.0) -> None:
        """With a `pose_error`, frames hold the pose that a localiser might give."""
        self._pose_error = pose_error
        self._draws = draws(config, vary=True)
        self.frames = np.zeros((robots, hold), FRAME)
        self.truth: Floats = np.zeros((robots, hold, 4))
        self.bodies = np.zeros(robots, BODY)
        self.props = no_props(len(sites))
        self.situations = np.zeros((robots, hold), SITUATION)
        self._robot, self._noise = as_record(config.robot), as_record(config.noise)
        self._sight = min(config.policy.sight, config.robot.lidar_range)
        self.use_scenes([site.scene for site in sites])

    def use_scenes(self, scenes: Sequence[Scene]) -> None:
        """One for each site."""
        self._outlines = build_outlines(scenes)

    def reset(self, slot: int, episode: Episode) -> None:
        _reset(
            self.bodies[slot], self.frames[slot, -1], self.situations[slot, -1], self._robot, self._noise,
            self._outlines, self.props, self._sight,
            episode.site, np.array(episode.start), episode.litter, episode.seed, self._draws, self._pose_error,
        )  # fmt: skip
        self.truth[slot, -1] = (*episode.start, 0)

    def assume(self, site: int, frame: Record, veer: float, litter: Floats) -> None:
        """Make every robot the one of this frame, in mid-drive, with wheels that bend its way by `veer` rad/m."""
        self.reset(0, Episode(site=site, start=(frame["x"], frame["y"], frame["yaw"]), litter=litter, seed=0))
        body = self.bodies[0]
        body["t"] = frame["t"]
        body["charge"] = frame["battery"]
        body["litter_total"] = frame["litter_total"]

        velocity = frame["speed"], frame["turn"]
        body["commands"][:] = velocity
        body["ramped_speed"], body["ramped_turn"] = velocity
        wheel_offsets = np.array([-0.5, 0.5]) * body["track"]  # m to the right of the axle's midpoint
        gains = 1 + veer * wheel_offsets
        rims = frame["speed"] + frame["turn"] * wheel_offsets
        body["left_gain"], body["right_gain"] = gains
        body["left"], body["right"] = rims
        body["left_ground"], body["right_ground"] = rims * gains

        self.bodies[1:] = body
        self.frames[:] = frame
        self.frames["roller_off"] = False  # it will be on wherever there is work

    def step(self, commands: Floats, active: Bools) -> None:
        _step_all(
            self.bodies,
            self.frames,
            self.truth,
            self.situations,
            self._robot,
            self._noise,
            self._outlines,
            self.props,
            self._sight,
            commands,
            active,
        )

    def arrays(self) -> dict[str, Array]:
        """Everything that changes, for a checkpoint to save and to overwrite."""
        arrays = {"bodies": self.bodies, "frames": self.frames}
        if self.props.headers["in_use"].any():
            arrays["situations"] = self.situations[:, -1]
        return arrays

    def close(self) -> None:
        """The twin holds nothing but arrays."""


@kernel
def _reset(
    body: Record, frame: Record, situation: Record, robots: Records, noises: Records, outlines: Outlines, props: Props,
    sight: float, site: int, start: Floats, litter: Floats, seed: int, drawn: Floats, pose_error: float,
) -> None:  # fmt: skip
    robot, noise = robots[0], noises[0]
    body.site = site
    body.t = -STEP  # so that the first frame is at 0
    place(body, robot, noise, drawn, start, litter, seed)
    begin(situation, body, props)
    report_motion(body, frame, robot, noise, body.x, body.y, body.yaw, 0.0, 0.0)
    frame.charging = is_on_contacts(props, site, body.x, body.y, body.yaw)
    sense(body, frame, situation, robot, noise, outlines, props, sight)
    # Half of the episodes have an exact pose.
    body.pose_error = pose_error * max(2 * uniform(body) - 1, 0.0) if pose_error else 0.0
    for axis in range(3):
        body.misplaced[axis] = 0.0


@parallel_kernel
def _step_all(
    bodies: Records, frames: Records, truth: Floats, situations: Records, robot: Records, noise: Records,
    outlines: Outlines, props: Props, sight: float, commands: Floats, active: Bools,
) -> None:  # fmt: skip
    for i in prange(len(bodies)):
        if active[i]:
            _hold(
                bodies[i], frames[i], truth[i], situations[i], robot[0], noise[0], outlines, props, sight, commands[i]
            )


@kernel
def _hold(
    body: Record, frames: Records, truth: Floats, situations: Records, robot: Record, noise: Record,
    outlines: Outlines, props: Props, sight: float, command: Floats,
) -> None:  # fmt: skip
    last = len(frames) - 1
    situation = situations[last]
    for k in range(len(frames)):
        take_step(body, frames[k], situation, robot, noise, outlines, props, command)
        if k < last and props.headers[body.site].in_use:
            situations[k] = situation
        truth[k, 0], truth[k, 1], truth[k, 2], truth[k, 3] = body.x, body.y, body.yaw, frames[k].bumper
    sense(body, frames[last], situation, robot, noise, outlines, props, sight)
    if body.pose_error:
        add_pose_error(body, frames)


@kernel
def take_step(
    body: Record, frame: Record, situation: Record, robot: Record, noise: Record, outlines: Outlines, props: Props,
    command: Floats,
) -> None:  # fmt: skip
    has_scenario = props.headers[body.site].in_use
    accept(body, robot, command[0], command[1])
    if situation.fell:
        halt(body)
    if not (has_scenario and carry_if_due(situation, body, frame, robot, noise, props)):
        _drive(body, frame, situation, robot, noise, outlines, props)
        pick_up(body, frame, robot, noise)
    if has_scenario:
        unfold(situation, body, frame, robot, props)


@kernel
def add_pose_error(body: Record, frames: Records) -> None:
    """An error that wanders and is pulled back, as a localiser's does. A radian counts as a metre."""
    pull = len(frames) * STEP / ERROR_SECONDS
    error = body.misplaced
    for axis in range(3):
        error[axis] += body.pose_error * math.sqrt(2 * pull) * normal(body) - pull * error[axis]
    for k in range(len(frames)):
        frame = frames[k]
        frame.x, frame.y, frame.yaw = frame.x + error[0], frame.y + error[1], frame.yaw + error[2]
        frame.from_x, frame.from_y = frame.from_x + error[0], frame.from_y + error[1]
        frame.from_yaw += error[2]


@kernel
def _drive(
    body: Record, frame: Record, situation: Record, robot: Record, noise: Record, outlines: Outlines, props: Props
) -> None:
    """One step along an arc. Each wheel's ground speed chases its rim speed as fast as friction allows."""
    left = right = 0.0  # the rims' mean speeds
    travel = turned = 0.0
    traction = GRIP * body.friction * TICK
    near_drop = is_near_drop(props, body.site, body.x, body.y, robot.radius + 2 * robot.max_speed * STEP)
    saw_no_floor = False
    for tick in range(TICKS):
        run_motors(body, robot, tick)
        true_rims = Wheels(body.left * body.left_gain, body.right * body.right_gain)
        ground = grip(Wheels(body.left_ground, body.right_ground), true_rims, traction)
        body.left_ground, body.right_ground = ground
        left += body.left / TICKS
        right += body.right / TICKS
        velocity = velocity_of(ground, body.track)
        travel += velocity.speed * TICK
        turned += velocity.turn * TICK
        if near_drop:
            dx, dy = chord(body.yaw, travel, turned)
            body.at_edge = sees_no_floor(props, body.site, robot.radius, body.x + dx, body.y + dy, body.yaw + turned)
            saw_no_floor |= body.at_edge
    dx, dy = chord(body.yaw, travel, turned)
    x, y, touched = _move(body, situation, robot.radius + SKIN, outlines, props, dx, dy)
    report_motion(body, frame, robot, noise, x, y, body.yaw + turned, left, right)
    frame.bumper = touched
    frame.cliff = saw_no_floor


@kernel
def _nearest_solid(
    situation: Record, outlines: Outlines, props: Props, site: int, x: float, y: float, reach: float
) -> tuple[float, float, float]:
    wall = nearest_wall(outlines, site, x, y, reach)
    prop = nearest_prop(situation, props, site, x, y, reach)
    return prop if prop[0] < wall[0] else wall


@kernel
def _move(
    body: Record, situation: Record, radius: float, outlines: Outlines, props: Props, dx: float, dy: float
) -> tuple[float, float, bool]:
    """Where the body ends up, and whether it touched a wall. It slides only at a grazing angle, as wheels allow."""
    x, y = body.x + dx, body.y + dy
    distance, out_x, out_y = _nearest_solid(situation, outlines, props, body.site, x, y, radius + TOUCH)
    if distance >= radius:
        return x, y, distance < radius + TOUCH
    travel = math.hypot(dx, dy)
    into = max(-(dx * out_x + dy * out_y), 1e-9)
    blocked = min((radius - distance) / into, 1.0) * min(into / (GRAZE * travel + 1e-9), 1.0)
    x, y = x - blocked * dx, y - blocked * dy
    body.left_ground *= 1 - blocked
    body.right_ground *= 1 - blocked
    for _ in range(4):  # a corner has two walls
        distance, out_x, out_y = _nearest_solid(situation, outlines, props, body.site, x, y, radius)
        if distance >= radius - 1e-4:
            return x, y, True
        x, y = x + (radius - distance) * out_x, y + (radius - distance) * out_y
    return body.x, body.y, True


@kernel
def sense(
    body: Record, frame: Record, situation: Record, robot: Record, noise: Record, outlines: Outlines, props: Props,
    sight: float,
) -> None:  # fmt: skip
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    scan(outlines, body, frame, cos, sin, sight, noise.lidar)
    scan_props(situation, body, frame, props, sight, noise.lidar)
    for piece in range(body.litter_left):
        x, y = body.litter[piece, 0], body.litter[piece, 1]
        near = (x - body.x) ** 2 + (y - body.y) ** 2 < robot.detect_range**2
        if near and in_sight(outlines, body.site, body.x, body.y, x, y) and not hides(situation, body, props, x, y):
            report_piece(body, noise, piece, cos, sin, frame.seen_at, frame.seen)
            frame.seen += 1
