"""The policy node's driving half: a pilot on a live job."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from rclpy.node import Node

from sweeper_rl.config.schema import Config
from sweeper_rl.control.drivers import Driver, fitted
from sweeper_rl.control.pilot import Pilot
from sweeper_rl.errors import UserError
from sweeper_rl.ros import messages
from sweeper_rl.ros.live_job import LiveJob
from sweeper_rl.ros.messages import COMMAND

STALE_SCAN = 0.5  # s


class Cleaner:
    def __init__(self, node: Node, config: Config, on_end: Callable[[str], None]) -> None:
        self.driver: Driver | None = None
        self.cleaning = False
        self.start_each_episode = False
        self._on_end = on_end
        self._pilot: Pilot | None = None
        self._outcome, self._episode = "idle", -1.0
        self._command, self._held = messages.twist(0.0, 0.0), 0
        self._commands = node.create_publisher(Twist, "cmd_vel_policy", COMMAND)
        self._job = LiveJob(node, config, self._on_start, self._on_step)
        self._job.follow_monitor()

    def rehearse(self) -> None:
        task, frames = self._job.rehearse(), self._job.senses.frames
        Pilot(task, "planner").command(frames)

    def use(self, driver: Driver, config: Config) -> None:
        """Drive with this from the next decision on."""
        self.driver, config = driver, fitted(config, driver)
        if config.policy != self._job.config.policy:
            self._job.restart(config)
        elif self._pilot:
            self._pilot.driver = driver

    def start(self) -> None:
        if self._job.task and self._job.task.jobs["finished"][0]:
            raise UserError("this job is finished; reset the reward monitor or the simulation to clean again")
        self.cleaning = True

    def stop(self, outcome: str = "idle") -> None:
        if self._pilot:
            self._commands.publish(messages.twist(0.0, 0.0))
        self.cleaning, self._pilot, self._outcome = False, None, outcome

    def _on_start(self) -> None:
        episode = self._job.episode.get("began", 0.0)
        self.cleaning |= self.start_each_episode and episode != self._episode
        self._pilot, self._episode = None, episode

    def _on_step(self) -> None:
        task, senses = self._job.task, self._job.senses
        if not (self.cleaning and task and self.driver):
            return
        if self._pilot is None:
            task.jobs["max_steps"], task.jobs["timed_out"] = task.jobs["steps"] + task.sites[0].max_steps, False
            self._pilot, self._held = Pilot(task, self.driver), 0
        if ending := self._pilot.ending():
            swept = task.jobs["swept"][0] / task.jobs["floor"][0]
            self.stop(f"{ending}: {swept:.1%} swept by the robot's own grid, {self._pilot.area_left:.1f} m^2 left")
            self._on_end(self._outcome)
            return
        if senses.scan_age > STALE_SCAN:
            self._command, self._held = messages.twist(0.0, 0.0), -1
        elif self._held % task.config.policy.hold == 0:
            self._command = messages.twist(*np.ravel(self._pilot.command(senses.frames)))
        self._held += 1
        self._commands.publish(self._command)

    def status(self) -> tuple[str, dict[str, Any]]:
        if not self.cleaning:
            return self._outcome, {}
        if not (self._pilot and self._job.task):
            return f"waiting for {self._job.waiting_for if self.driver else 'a policy'}", {}
        job, pilot = self._job.task.jobs[0], self._pilot
        figures = {"believed_coverage": float(job["swept"] / job["floor"]), "area_left_m2": pilot.area_left}
        return "cleaning", figures | {"assisted_share": pilot.assisted_steps / max(int(job["steps"]), 1)}
