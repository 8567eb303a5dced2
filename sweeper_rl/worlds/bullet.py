"""The PyBullet world: real contact and a whole lidar scan. Every headline figure comes from here."""

import math
from collections.abc import Sequence

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import TICKS
from sweeper_rl.core.frames import FRAME, STEP
from sweeper_rl.core.geometry import between, compose, moved, wrap
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.scan import lidar_mount, scan_points
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.types import Bools, Floats, Pose, Record
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.body import BODY, accept, draws, halt, place, report_motion, run_motors
from sweeper_rl.worlds.bullet_props import PropBodies
from sweeper_rl.worlds.litter import pick_up, report_piece
from sweeper_rl.worlds.physics import Physics
from sweeper_rl.worlds.props import SITUATION, no_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.situation import begin, carry_if_due, is_on_contacts, sees_no_floor, unfold

RANGE_MIN = 0.02  # m


class BulletWorld:
    def __init__(self, config: Config, sites: Sequence[Site], robots: int, hold: int, gui: bool = False) -> None:
        """With `gui`, the window shows the first robot's home."""
        self.config = config
        self.sites = sites
        self.frames = np.zeros((robots, hold), FRAME)
        self.truth: Floats = np.zeros((robots, hold, 4))
        self.bodies = np.zeros(robots, BODY)
        self.props = no_props(max(len(sites), 1))
        self.situations = np.zeros((robots, hold), SITUATION)
        self._prop_bodies: dict[int, PropBodies] = {}  # by slot, where there is a scenario
        self.physics = [Physics(config.robot, gui and not slot, config.base.urdf) for slot in range(robots)]
        self.bearings = np.linspace(-math.pi, math.pi, config.robot.lidar_beams, endpoint=False)
        self.scans = np.zeros((robots, len(self.bearings)))
        self.points: list[Floats] = [np.zeros((0, 2))] * robots  # the latest scan's returns, in the base frame
        self.scan_age = np.zeros(robots, int)  # in steps
        self._scanned_at: list[Pose] = [(0.0, 0.0, 0.0)] * robots
        self._scan_every = max(round(1 / (config.robot.lidar_rate * STEP)), 1)  # steps
        self._mount = lidar_mount(config.robot)
        self._draws = draws(config, vary=False)
        self.encoders = np.zeros((robots, 2))  # rad, as the base believes them
        self._robot, self._noise = as_record(config.robot)[0], as_record(config.noise)[0]
        self._random = [np.random.default_rng(0)] * robots

    def reset(self, slot: int, episode: Episode) -> None:
        body, frame = self.bodies[slot], self.frames[slot, -1]
        self._build(slot, episode)
        self._random[slot] = np.random.default_rng(episode.seed)
        self.encoders[slot] = 0
        body["t"] = -STEP  # so that the first frame is at 0
        body["site"] = episode.site
        place(body, self._robot, self._noise, self._draws, np.array(episode.start), episode.litter, episode.seed)
        begin(self.situations[slot, -1], body, self.props)
        self._add_props(slot, episode.site)
        report_motion(body, frame, self._robot, self._noise, *episode.start, 0.0, 0.0)
        frame["charging"] = is_on_contacts(self.props, episode.site, *episode.start)
        self.truth[slot, -1] = (*episode.start, 0)
        self.scan_age[slot] = 0
        self._scanned_at[slot] = episode.start
        self._sense(slot, frame)

    def rewind_clock(self) -> None:
        """The next step is the first of the episode again, as far as a scenario's times go."""
        self.bodies["t"] = 0.0

    def _build(self, slot: int, episode: Episode) -> None:
        self.physics[slot].build(self.sites[episode.site].scene, episode.start)

    def _add_props(self, slot: int, site: int) -> None:
        self._prop_bodies.pop(slot, None)
        if self.props.headers["in_use"][site]:
            self._prop_bodies[slot] = PropBodies(self.physics[slot], self.props, site)
            self._prop_bodies[slot].arrange(self.situations[slot, -1])

    def step(self, commands: Floats, active: Bools) -> None:
        for slot in np.flatnonzero(active).tolist():
            for k, frame in enumerate(self.frames[slot]):
                accept(self.bodies[slot], self._robot, float(commands[slot, 0]), float(commands[slot, 1]))
                if slot in self._prop_bodies:
                    self._step_in_scenario(slot, frame)
                    self.situations[slot, k] = self.situations[slot, -1]
                else:
                    self._drive(slot, frame)
                self.truth[slot, k] = frame["x"], frame["y"], frame["yaw"], frame["bumper"]
            self._sense(slot, self.frames[slot, -1])

    def _step_in_scenario(self, slot: int, frame: Record) -> None:
        body, situation = self.bodies[slot], self.situations[slot, -1]
        if situation["fell"]:
            halt(body)
        if carry_if_due(situation, body, frame, self._robot, self._noise, self.props):
            self._scanned_at[slot] = float(body["x"]), float(body["y"]), float(body["yaw"])
            self.physics[slot].put_down(self._scanned_at[slot])
        else:
            self._drive(slot, frame)
        unfold(situation, body, frame, self._robot, self.props)
        self._prop_bodies[slot].arrange(situation)

    def _drive(self, slot: int, frame: Record) -> None:
        physics = self.physics[slot]
        touched = saw_no_floor = False
        for tick in range(TICKS):
            self._run_motors(slot, tick)
            physics.advance()
            touched |= physics.is_touching()
            saw_no_floor |= self._sees_no_floor(slot)
        self._end_step(slot, frame, touched, saw_no_floor)

    def _run_motors(self, slot: int, tick: int) -> None:
        body = self.bodies[slot]
        run_motors(body, self._robot, tick)
        self.physics[slot].run_motors(body["left"] * body["left_gain"], body["right"] * body["right_gain"])

    def _sees_no_floor(self, slot: int) -> bool:
        if not self.props.drops.size:
            return False
        body, pose = self.bodies[slot], self.physics[slot].pose()
        body["at_edge"] = sees_no_floor(self.props, int(body["site"]), self.config.robot.radius, *pose)
        return bool(body["at_edge"])

    def _end_step(self, slot: int, frame: Record, touched: bool, saw_no_floor: bool) -> None:
        body, physics = self.bodies[slot], self.physics[slot]
        angles = physics.wheel_angles() / (body["left_gain"], body["right_gain"])
        left, right = (angles - self.encoders[slot]) * self.config.robot.wheel_radius / STEP
        self.encoders[slot] = angles
        x, y, yaw = physics.pose()
        report_motion(body, frame, self._robot, self._noise, x, y, body["yaw"] + wrap(yaw - body["yaw"]), left, right)
        frame["bumper"] = touched
        frame["cliff"] = saw_no_floor
        pick_up(body, frame, self._robot, self._noise)
        self.scan_age[slot] = (self.scan_age[slot] + 1) % self._scan_every
        if not self.scan_age[slot]:
            self._scanned_at[slot] = x, y, yaw

    def _scan(self, slot: int, frame: Record) -> None:
        """Cast only when someone will look, from where the robot was at the lidar's last turn."""
        robot = self.config.robot
        mount = self._mount
        then = self._scanned_at[slot]
        x, y, yaw = compose(then, mount.pose)
        bearings = yaw + (-self.bearings if mount.flipped else self.bearings)
        ends = robot.lidar_range * np.column_stack([np.cos(bearings), np.sin(bearings)]) + (x, y)
        noise = self._random[slot].normal(0, self.config.noise.lidar, len(ends))
        self.scans[slot] = np.maximum(self._cast(slot, x, y, ends) * robot.lidar_range + noise, RANGE_MIN)
        now = float(frame["x"]), float(frame["y"]), float(frame["yaw"])
        self.points[slot] = moved(between(now, then), mount.to_base(scan_points(self.scans[slot], self.bearings)))
        fill_sectors(frame, self.points[slot], robot.radius)

    def _cast(self, slot: int, x: float, y: float, ends: Floats) -> Floats:
        return self.physics[slot].cast(x, y, ends)

    def _sense(self, slot: int, frame: Record) -> None:
        body, physics = self.bodies[slot], self.physics[slot]
        x, y, yaw = float(body["x"]), float(body["y"]), float(body["yaw"])
        litter = body["litter"][: body["litter_left"]]
        near = np.flatnonzero(np.hypot(*(litter - (x, y)).T) < self.config.robot.detect_range)
        self._scan(slot, frame)
        in_sight = near[np.isinf(physics.cast(x, y, litter[near]))] if len(near) else near
        for piece in in_sight.tolist():
            report_piece(body, self._noise, piece, math.cos(yaw), math.sin(yaw), frame["seen_at"], int(frame["seen"]))
            frame["seen"] += 1
        physics.show_litter(litter)

    def close(self) -> None:
        for physics in self.physics:
            physics.close()
