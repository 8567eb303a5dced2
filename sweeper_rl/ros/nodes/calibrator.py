"""Runs the calibration drive through the safety gate once that is armed, records it, and exits."""

import math
import shlex
from collections.abc import Generator
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist
from std_msgs.msg import String

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.identify.calibration_drive import CLEAR, calibration_drive
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.locator import Locator, Motion
from sweeper_rl.ros.io.messages import COMMAND, LATCHED
from sweeper_rl.ros.io.recorder import Recorder
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.safety.gate import OPEN, STOP, Command


class Calibrator(SweeperNode):
    def __init__(self) -> None:
        super().__init__("calibrator")
        self._config, self._out = self.read_config(), Path(self.option("out", "calibration", "the bag to write"))
        self._clear = self.option("clear", CLEAR, "radius of the free floor around the robot, m")
        if self._out.exists():
            raise UserError(f"{self._out} exists already; choose another `out`")
        self._gate, self._state = "no gate", ""
        self._recorder: Recorder | None = None
        self._drive: Generator[Command, Pose, None] | None = None
        self._start, self._command, self._stepped_to = (0.0, 0.0), STOP, -math.inf
        self._commands = self.create_publisher(Twist, "cmd_vel_policy", COMMAND)
        self.create_subscription(String, "gate_state", lambda x: setattr(self, "_gate", x.data), LATCHED)
        self._locator = Locator(self, self._config, self._on_motion, lambda _: None)
        self.diagnose(lambda: (self._state or "waiting for odometry", {}))

    def _say(self, state: str) -> None:
        if state.partition(":")[0] != self._state.partition(":")[0]:
            self.get_logger().info(state)
        self._state = state

    def _on_motion(self, motion: Motion) -> None:
        """Commands follow odometry, as the policy's do, so that the fitted delay is the one that it will meet."""
        if self._drive is None:
            return self._begin(motion)
        if self._gate.startswith(("disarmed", "fault")):
            raise UserError(f"the drive was cut short, as the gate says: {self._gate}; {self._out} holds what was done")
        if math.dist(motion.pose[:2], self._start) > self._clear - self._config.robot.radius:
            raise UserError("the robot is leaving the clear area; check robot.track and the odometry")
        self._stepped_to = max(self._stepped_to, motion.t - 1)
        while motion.t - self._stepped_to > 0.8 * STEP and not self.finished:
            self._stepped_to += STEP
            try:
                self._command = self._drive.send(motion.pose)
            except StopIteration:
                self.finished = True
            self._commands.publish(messages.twist(*self._command))

    def _begin(self, motion: Motion) -> None:
        scan = self._locator.scan
        if not scan or scan.blind:
            return self._say("waiting for a usable scan")
        if (nearest := np.percentile(np.hypot(*scan.points.T), 1)) < self._clear:
            return self._say(
                f"waiting for {self._clear:g} m of clear floor all round: something is {nearest:.1f} m away"
            )
        if self._gate not in OPEN:
            return self._say(f"waiting for the gate to be armed: it says {self._gate}")
        self._say("driving, for about a minute and a half")
        self._recorder = Recorder(self, self._config.base, self._out)
        self._drive = calibration_drive(self._config.robot, motion.pose, self._clear)
        self._start, self._stepped_to, self._command = motion.pose[:2], motion.t, next(self._drive)

    def shut_down(self) -> None:
        self._commands.publish(messages.twist(*STOP))
        if self._recorder:
            self._recorder.close()
            command = shlex.join(["sweeper", "identify", str(self._out), "--robot", "PROFILE", "--out", "robot.yaml"])
            print(f"Recorded {self._out}. Next: {command}", flush=True)


NODE = Calibrator
