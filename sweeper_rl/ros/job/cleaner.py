"""The policy node's driving half: a pilot on a live job, and the reasons to stand still."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from std_msgs.msg import String

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import Driver, fitted
from sweeper_rl.drivers.guided import Guide
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.tracker import LOST_AFTER
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import COMMAND, LATCHED
from sweeper_rl.ros.job.live_job import LOST, LiveJob, job_options
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.safety.gate import OPEN

STALE_SCAN = 0.5  # s


class Cleaner:
    def __init__(self, node: SweeperNode, config: Config, on_end: Callable[[str], None]) -> None:
        self.driver: Driver | None = None
        self.cleaning = False
        self.start_each_episode = False
        self._on_end, self._log = on_end, node.get_logger()
        self._pilot: Pilot | None = None
        self._outcome, self._episode, self._gate = "idle", -1.0, OPEN[0]
        self._command, self._held = messages.twist(0.0, 0.0), 0
        self._commands = node.create_publisher(Twist, "cmd_vel_policy", COMMAND)
        node.create_subscription(String, "gate_state", self._on_gate, LATCHED)
        self._job = LiveJob(node, config, self._on_start, self._on_step, self._on_doubt, *job_options(node))
        self._job.follow_monitor()

    def rehearse(self, driver: Driver = "planner") -> None:
        Pilot(self._job.rehearse(), driver).command(self._job.senses.frames)

    def use(self, driver: Driver, config: Config) -> None:
        """Drive with this from the next decision on."""
        self.driver, config = driver, fitted(config, driver)
        if (config.policy, config.robot) != (self._job.config.policy, self._job.config.robot):
            self._job.restart(config)
        elif self._pilot:
            self._pilot.driver = driver
        if isinstance(driver, Guide):
            self.rehearse(driver)

    def start(self) -> None:
        if self._job.task and self._job.task.jobs["finished"][0]:
            raise UserError("this job is finished; reset the reward monitor or the simulation to clean again")
        if reason := self._flat_battery() or LOST * bool(self._job.doubts):
            raise UserError(reason)
        if self._gate.startswith("fault"):
            raise UserError(f"the gate has a {self._gate}")
        self.cleaning = True

    def stop(self, outcome: str = "idle") -> None:
        self._let_go()
        self.cleaning, self._outcome = False, outcome

    def _let_go(self) -> None:
        """A new pilot starts with new patience, so time spent standing is never taken for being stuck."""
        if self._pilot:
            self._commands.publish(messages.twist(0.0, 0.0))
        self._pilot = None

    def _pause(self, reason: str) -> None:
        self.stop(f"paused: {reason}")
        self._log.warning(f"{self._outcome}, then call start_cleaning")

    def _flat_battery(self) -> str:
        charge = float(self._job.senses.frames["battery"][0, 0])
        return f"the battery is low, at {charge:.0%}; charge it" if charge < self._job.config.safety.low_battery else ""

    def _on_gate(self, message: String) -> None:
        self._gate = message.data

    def _on_start(self) -> None:
        episode = self._job.episode.get("began", 0.0)
        self.cleaning |= self.start_each_episode and episode != self._episode
        self._pilot, self._episode = None, episode

    def _on_doubt(self) -> None:
        if self._pilot:
            self._commands.publish(messages.twist(0.0, 0.0))
            self._held = 0
            if self._job.doubts >= LOST_AFTER:
                self._pause(LOST)

    def _on_step(self) -> None:
        coverage, senses = self._job.coverage, self._job.senses
        if not (self.cleaning and coverage and self.driver):
            return
        task = coverage.task
        if reason := self._flat_battery():
            return self._pause(reason)
        if self._gate not in OPEN or senses.scan_age > STALE_SCAN:
            return self._let_go()
        if self._pilot is None:
            task.jobs["max_steps"], task.jobs["timed_out"] = task.jobs["steps"] + task.sites[0].max_steps, False
            self._pilot, self._held = Pilot(task, self.driver, walls=coverage.walls), 0
        if ending := self._pilot.ending():
            swept = task.jobs["swept"][0] / task.jobs["floor"][0]
            self.stop(f"{ending}: {swept:.1%} swept by the robot's own grid, {self._pilot.area_left:.1f} m^2 left")
            return self._on_end(self._outcome)
        if self._held % task.config.policy.hold == 0:
            self._command = messages.twist(*np.ravel(self._pilot.command(senses.frames)))
        self._held += 1
        self._commands.publish(self._command)

    def status(self) -> tuple[str, dict[str, Any]]:
        if not self.cleaning:
            return self._outcome, {}
        if not (self._pilot and self._job.task):
            return f"waiting for {self._waiting_for()}", {}
        job, pilot = self._job.task.jobs[0], self._pilot
        figures = {"believed_coverage": float(job["swept"] / job["floor"]), "area_left_m2": pilot.area_left}
        return "cleaning", figures | {"assisted_share": pilot.assisted_steps / max(int(job["steps"]), 1)}

    def _waiting_for(self) -> str:
        if not self.driver:
            return "a policy"
        if not self._job.task or self._job.doubts:
            return self._job.waiting_for
        return f"the gate, which says: {self._gate}" if self._gate not in OPEN else "a usable scan"
