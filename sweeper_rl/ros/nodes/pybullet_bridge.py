"""The PyBullet robot, or a team of them, behind the topics of a real base."""

import time
from dataclasses import replace

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.time import Time as Moment

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.teams import checked_size, robot_name
from sweeper_rl.core.types import Pose
from sweeper_rl.env.episodes import Stream, draw_episode, generator, home_site, room_site
from sweeper_rl.env.team_starts import fitted_team
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.site import Site
from sweeper_rl.ros.io.home import PLACES, Home
from sweeper_rl.ros.io.namespaced import Namespaced
from sweeper_rl.ros.io.sim_base import SimBase
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.bullet_team import BulletTeam
from sweeper_rl.worlds.inexact import true_walls
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import load_scenario
from sweeper_rl.worlds.scenario_fit import fitted_episode
from sweeper_rl.worlds.slot import Slot

LATE = 0.3  # s behind the wall clock, at which stamps skip ahead, so that the bridge can stand in for a base
REPEAT = 0.3  # s of waiting for the nodes, after which the last step is sent again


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
        robots = checked_size(self.option("robots", 1, "a team, whose topics are under robot_0, robot_1 and so on"))
        if self._lockstep and robots > 1:
            raise UserError("lockstep is for one robot, and this is a team; leave out one of the two")
        if not speed > 0 or self._seed < 0:
            raise UserError("speed should be above 0 and seed 0 or more; correct them")
        self._site = self._site_of(map_file)
        self._scenario = load_scenario(scenario_file) if scenario_file else None
        gui = self.option("gui", False, "show PyBullet's window")
        self._world = (BulletTeam if robots > 1 else BulletWorld)(self._config, [], robots, 1, gui)
        self._set_props()
        self._nanoseconds = 0  # the simulated time
        is_paced = (speed > 1 or robots > 1) and not self._lockstep  # one computer may be too slow for a team's nodes
        self._real_time = speed == 1 and not (self._lockstep or is_paced)
        self._episodes = 0
        self._has_begun = False  # whether a robot has been commanded in this episode
        self._step_due = False
        self._stepped_at = self._repeated_at = 0.0  # by the steady clock

        nodes = [Namespaced(self, robot_name(slot)) for slot in range(robots)] if robots > 1 else [self]
        self._bases = [
            SimBase(node, Slot(self._world, slot), stamped, is_paced, self._on_command, self._step_if_ready)
            for slot, node in enumerate(nodes)
        ]
        self.offer("reset", self._reset)
        self.every(STEP / speed, self._tick)
        for base in self._bases:
            self.every(0.5, base.tell_localizer)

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
        for slot, own_episode in enumerate(self._team_episodes(episode, site)):
            self._world.reset(slot, own_episode)
        self._episodes += 1
        self._has_begun = False
        stamp = self._advance()
        for base in self._bases:
            base.begin(self._episodes, site.scene, stamp)
        return f"episode {self._episodes}"

    def _team_episodes(self, episode: Episode, site: Site) -> list[Episode]:
        """A team gets no litter, as no topic would tell one robot what another has picked up."""
        if len(self._bases) == 1:
            return [episode]
        bare = replace(episode, litter=episode.litter[:0])
        return fitted_team(bare, site, self._config.robot, len(self._bases), self._scenario)

    def _on_command(self) -> None:
        self._has_begun |= self._lockstep or any(base.was_driven for base in self._bases)
        if self._lockstep:
            self._step()

    def _tick(self) -> None:
        self._step_due = not self._lockstep
        self._step_if_ready()
        waited = time.monotonic() - max(self._stepped_at, self._repeated_at)
        if waited > (STEP if self._lockstep else REPEAT) and (self._lockstep or self._step_due):
            self._repeated_at = time.monotonic()
            for base in self._bases:
                base.topics.publish_state(self._stamp())  # for late listeners, and in case a sample was lost

    def _step_if_ready(self) -> None:
        if self._step_due and all(base.may_step for base in self._bases):
            self._step_due = False
            self._step()

    def _step(self) -> None:
        if not self._has_begun:  # or a scenario's doors and its carry would be over before the nodes have started
            self._world.rewind_clock()
        self._world.step(np.array([base.command for base in self._bases]), np.ones(len(self._bases), bool))
        stamp = self._advance()
        for base in self._bases:
            base.publish_step(stamp)

    def shut_down(self) -> None:
        self._world.close()


NODE = PybulletBridge
