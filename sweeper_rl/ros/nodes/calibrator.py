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
from sweeper_rl.safety.gate import OPEN, STOP, TURNING_ONLY

LONGEST_CATCH_UP = 1.0  # s of the drive that are made up for after a gap in the odometry
DUE_AFTER = 0.8 * STEP  # stamps jitter, so a message that is a little early still makes a step


class Calibrator(SweeperNode):
    def __init__(self) -> None:
        super().__init__("calibrator")
        self._config = self.read_config()
        self._out = Path(self.option("out", "calibration", "the bag to write"))
        self._clear = self.option("clear", CLEAR, "radius of the free floor around the robot, m")
        if self._out.exists():
            raise UserError(f"{self._out} exists already; choose another `out`")
        self._gate = "no gate"
        self._state = ""
        self._recorder: Recorder | None = None
        self._drive: Generator[tuple[float, float], Pose, None] | None = None
        self._start = (0.0, 0.0)
        self._command: tuple[float, float] = STOP
        self._stepped_to = -math.inf  # the odometry's time up to which commands have been sent
        self._commands = self.create_publisher(Twist, "cmd_vel_policy", COMMAND)
        self.create_subscription(String, "gate_state", self._on_gate, LATCHED)
        self._locator = Locator(self, self._config, self._on_motion, lambda _: None)
        self.diagnose(lambda: (self._state or "waiting for odometry", {}))

    def _on_gate(self, message: String) -> None:
        self._gate = message.data

    def _say(self, state: str) -> None:
        """The details after a colon change with every scan, so they alone are not worth a line in the log."""
        headline, _, _ = state.partition(":")
        last_headline, _, _ = self._state.partition(":")
        if headline != last_headline:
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
        self._stepped_to = max(self._stepped_to, motion.t - LONGEST_CATCH_UP)
        while motion.t - self._stepped_to > DUE_AFTER and not self.finished:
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
        nearest = np.percentile(np.hypot(*scan.points.T), 1)  # not the minimum, which may be a stray return
        if nearest < self._clear:
            return self._say(
                f"waiting for {self._clear:g} m of clear floor all round: something is {nearest:.1f} m away"
            )
        if self._gate not in (*OPEN, TURNING_ONLY):
            return self._say(f"waiting for the gate to be armed: it says {self._gate}")
        self._say("driving, for about a minute and a half")
        self._recorder = Recorder(self, self._config.base, self._out)
        self._drive = calibration_drive(self._config.robot, motion.pose, self._clear)
        self._start = motion.pose[:2]
        self._stepped_to = motion.t
        self._command = next(self._drive)

    def shut_down(self) -> None:
        self._commands.publish(messages.twist(*STOP))
        if self._recorder:
            self._recorder.close()
            command = shlex.join(["sweeper", "identify", str(self._out), "--robot", "PROFILE", "--out", "robot.yaml"])
            print(f"Recorded {self._out}. Next: {command}", flush=True)


NODE = Calibrator
