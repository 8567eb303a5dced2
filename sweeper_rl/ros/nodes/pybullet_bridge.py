"""The PyBullet robot behind the topics of a real base."""

import math
import time
from dataclasses import replace

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.time import Time as Moment
from std_msgs.msg import Float64MultiArray, Header

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.stamped import read_twist, seconds
from sweeper_rl.core.types import Pose
from sweeper_rl.env.episodes import Stream, draw_episode, generator, home_site, room_site
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.site import Site
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.home import PLACES, Home
from sweeper_rl.ros.io.messages import COMMAND, LATCHED, ODOM
from sweeper_rl.ros.io.pacer import Pacer
from sweeper_rl.ros.io.rough_poses import RoughPoses
from sweeper_rl.ros.io.sim_topics import SimTopics
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.inexact import true_walls
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import load_scenario
from sweeper_rl.worlds.scenario_fit import fitted_episode

COMMAND_LASTS = 0.5  # s, as on most bases
LATE = 0.3  # s behind the wall clock, at which stamps skip ahead, so that the bridge can stand in for a base
REPEAT = 0.3  # s of waiting for the nodes, after which the last step is sent again
START_DEVIATION = 0.03  # m and rad, of the initial pose
LOCALISED = 0.3  # m
ONE = np.ones(1, bool)


class PybulletBridge(SweeperNode):
    def __init__(self) -> None:
        super().__init__("pybullet_bridge")
        self._config = self.read_config()
        map_file = self.option("map", "", "a ROS map's YAML; otherwise each reset brings a random room")
        scenario_file = self.option("scenario", "", "a scenario file: how the simulated home differs from the map")
        self._home = Home(self, self.option("places", "", PLACES), self._config.robot, self._set_props)
        self._seed = self.option("seed", 0, "of the rooms, starts and noise")
        self._lockstep = self.option("lockstep", False, "take one step per command, instead of following the clock")
        speed = self.option("speed", 1.0, "simulated seconds per second")
        stamped = self.option("stamped", self._config.base.stamped, "commands are TwistStamped")
        if not speed > 0 or self._seed < 0:
            raise UserError("speed should be above 0 and seed 0 or more; correct them")
        self._site = self._site_of(map_file)
        self._scenario = load_scenario(scenario_file) if scenario_file else None
        self._world = BulletWorld(self._config, [], 1, 1, self.option("gui", False, "show PyBullet's window"))
        self._set_props()
        self._topics = SimTopics(self, self._world)
        self._nanoseconds = 0  # the simulated time
        self._real_time = speed == 1 and not self._lockstep
        self._episodes = 0
        self._began = Time()
        self._localised = self._was_commanded = False  # in this episode
        self._command = 0.0, 0.0
        self._commanded_at = -math.inf
        self._pacer = Pacer() if speed > 1 and not self._lockstep else None
        self._step_due = False
        self._stepped_at = self._repeated_at = 0.0  # by the steady clock

        self._map = self.create_publisher(OccupancyGrid, "map", LATCHED)
        self._episode = self.create_publisher(Float64MultiArray, "episode", LATCHED)
        self._initial_pose = self.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self.create_subscription(
            TwistStamped if stamped else Twist, self._config.base.cmd_topic, self._on_command, COMMAND
        )
        self.create_subscription(Header, "step_done", self._on_step_done, 10)
        self._localiser = RoughPoses(self, self._on_pose)
        self.offer("reset", self._reset)
        self.every(STEP / speed, self._tick)
        self.every(0.5, self._tell_localizer)

    def prepare(self) -> None:
        self._nanoseconds = time.time_ns() - round(2e9 * STEP)  # so that time does not go back when the bridge restarts
        self._reset()
        self._step()

    def _site_of(self, map_file: str) -> Site | None:
        if not map_file:
            if self._home.path:
                raise UserError("places are those of one home; give its map too")
            return None
        self._home.use_map(scene := load_map(map_file))
        if self._home.misfit:
            raise UserError(self._home.misfit)
        return home_site(self._config, scene, self._docks_pose(), zones=self._home.zones)

    def _docks_pose(self) -> Pose | None:
        return self._home.places.dock.pose if self._home.places.dock else None

    def _set_props(self) -> None:
        """The simulated dock stands wherever the places say, even if they get one only later."""
        scenario = self._scenario or (Scenario() if self._home.path else None)
        self._world.props = build_props([scenario], self._home.places.dock)

    def _advance(self) -> Time:
        self._nanoseconds += round(STEP * 1e9)
        if self._real_time and time.time_ns() - self._nanoseconds > LATE * 1e9:
            self._nanoseconds = time.time_ns()
        self._stepped_at = time.monotonic()
        if self._pacer:
            self._pacer.stepped(seconds(self._stamp()), self._stepped_at)
        return self._stamp()

    def _stamp(self) -> Time:
        return Moment(nanoseconds=self._nanoseconds).to_msg()

    def _reset(self) -> str:
        # Lockstep is training, which must never see the evaluation's rooms.
        rng = generator(Stream.TRAINING_SCENES if self._lockstep else Stream.EVALUATION, self._seed, self._episodes)
        site = self._site or room_site(self._config, rng)
        episode = draw_episode(self._config, [site], rng, self._docks_pose())
        if self._scenario:
            episode = fitted_episode(
                episode, self._scenario, site, self._config.robot, start_is_given=bool(self._docks_pose())
            )
        self._world.sites = [replace(site, scene=true_walls(episode, site.scene, self._config, self._scenario))]
        self._world.reset(0, episode)
        self._episodes += 1
        self._began = self._advance()
        self._localised = self._was_commanded = False
        self._command = 0.0, 0.0
        self._announce()
        self._map.publish(messages.map_message(site.scene, self._began))
        self._tell_localizer()
        self._topics.publish_step(self._began)
        return f"episode {self._episodes}"

    def _announce(self) -> None:
        facts = {"began": seconds(self._began), "litter_left": self._world.bodies["litter_left"][0]}
        self._episode.publish(messages.named_numbers({"episode": self._episodes} | facts))

    def _tell_localizer(self) -> None:
        """As a user would in RViz, until the localiser answers: it may not have been listening yet."""
        if correction := self._localiser.correction(ODOM):
            self._on_pose(seconds(self._stamp()), compose(correction, self._topics.odometry))
        if not self._localised:
            pose = self._world.truth[0, -1, :3].tolist()
            self._initial_pose.publish(messages.initial_pose(pose, START_DEVIATION, self._stamp()))

    def _on_pose(self, stamp: float, pose: Pose) -> None:
        """After a restart of the bridge, the localiser's first poses may still be of the last room."""
        near = math.dist(pose[:2], self._world.truth[0, -1, :2]) < LOCALISED
        self._localised |= near and stamp >= seconds(self._began)

    def _base_time(self) -> float:
        """By which a command ages. Waiting for the nodes takes the simulated base no time."""
        return seconds(self._stamp()) if self._pacer else time.monotonic()

    def _on_command(self, message: Twist | TwistStamped) -> None:
        self._command = read_twist(message)
        self._commanded_at = self._base_time()
        self._was_commanded |= any(self._command) or self._lockstep
        if self._lockstep:
            self._step()
        elif self._pacer:
            self._pacer.commanded(any(self._command))
            self._step_if_ready()

    def _on_step_done(self, message: Header) -> None:
        if self._pacer:
            self._pacer.node_is_done(message.frame_id, seconds(message.stamp), time.monotonic())
            self._step_if_ready()

    def _tick(self) -> None:
        self._step_due = not self._lockstep
        self._step_if_ready()
        waited = time.monotonic() - max(self._stepped_at, self._repeated_at)
        if waited > (STEP if self._lockstep else REPEAT) and (self._lockstep or self._step_due):
            self._repeated_at = time.monotonic()
            self._topics.publish_state(self._stamp())  # for late listeners, and in case a sample was lost

    def _step_if_ready(self) -> None:
        if self._step_due and (not self._pacer or self._pacer.may_step(time.monotonic())):
            self._step_due = False
            self._step()

    def _step(self) -> None:
        fresh = self._base_time() - self._commanded_at < COMMAND_LASTS
        if not self._was_commanded:  # or a scenario's doors and its carry would be over before the nodes have started
            self._world.rewind_clock(0)
        had_fallen = self._world.situations["fell"][0, -1]
        self._world.step(np.array([self._command if fresh else (0.0, 0.0)]), ONE)
        self._topics.publish_step(self._advance())
        if self._world.situations["fell"][0, -1] and not had_fallen:
            self.get_logger().error("the robot fell over a drop, and moves no more; call ~/reset")
        if self._world.frames["removed"][0, -1]:
            self._announce()

    def shut_down(self) -> None:
        self._world.close()


NODE = PybulletBridge
