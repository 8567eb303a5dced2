"""The world `ros`: the trainer learns from the bridge's topics and the monitor's terms, one command per step."""

import time
from collections.abc import Callable

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Array, Floats, Ints, Records
from sweeper_rl.env.batch import Outcome
from sweeper_rl.errors import UserError
from sweeper_rl.mission.warm_up import warm_up_coverage
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import COMMAND
from sweeper_rl.ros.job.live_coverage import NO_EPISODE, Event, LiveCoverage, Options
from sweeper_rl.safety.brake import policy_commander
from sweeper_rl.signals import StopRequest
from sweeper_rl.task.rewards import TERMS, term_names

PATIENCE = 180.0  # s; on a first start, the other nodes are compiling too
RESEND = 2.0  # s; a command sent before discovery completes is lost
COMPLETE = list(TERMS).index("complete")


class LockstepEnv:
    scored = 1

    def __init__(self, config: Config, namespace: str, stop: StopRequest) -> None:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self._stop = stop
        self._node, self._executor = rclpy.create_node("trainer", namespace=namespace), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._hold, self._commander = config.policy.hold, policy_commander(config)
        self._live = LiveCoverage(self._node, config, self._on_frame, Options(), follows=True)
        self._task = warm_up_coverage(self._live.config).task
        self._commander(np.zeros((1, 2)), self._live.senses.frames)
        self._names = term_names(config.reward)
        self._earned, self._earned_until = np.zeros(len(self._names), np.float32), 0.0
        self._commands = self._node.create_publisher(Twist, "cmd_vel_policy", COMMAND)
        self._node.create_subscription(Float64MultiArray, "reward_terms", self._on_terms, 50)
        self._reset = self._node.create_client(Trigger, "pybullet_bridge/reset")

    @property
    def observations(self) -> Floats:
        return self._task.observations

    @property
    def jobs(self) -> Records:
        return self._task.jobs

    def _on_frame(self, event: Event) -> None:
        if event is Event.STARTED and self._live.coverage:
            self._task = self._live.coverage.task
            self.jobs["max_steps"] = self._live.coverage.mapped.max_steps  # an episode in training has a limit

    def _on_terms(self, message: Float64MultiArray) -> None:
        values = messages.read_named_numbers(message)
        self._earned += [values[name] for name in self._names]
        self._earned_until = values["stamp"]

    def _wait(self, ready: Callable[[], object], what: str, ask: Callable[[], None] = lambda: None) -> None:
        began, asked_at = time.monotonic(), -RESEND
        while not ready():
            waited = time.monotonic() - began
            if self._stop:
                raise KeyboardInterrupt
            if waited > PATIENCE:
                raise UserError(f"the trainer waited {PATIENCE:.0f} s for {what}; start `train_sim` with world:=ros")
            if waited - asked_at >= RESEND:
                ask()
                asked_at = waited
            self._executor.spin_once(timeout_sec=0.05)

    def reset(self, slots: Ints) -> None:
        live, follower = self._live, self._live.follower
        assert follower
        self._wait(lambda: self._reset.service_is_ready() and live.episode is not NO_EPISODE, "the bridge")
        began = live.episode.began
        self._reset.call_async(Trigger.Request())
        self._wait(lambda: live.episode.began != began and follower.is_following, "a pose and the monitor's grid")
        self._earned[:] = 0

    def step(self, actions: Floats) -> Outcome:
        self._task.asked[:] = self._commander(actions, self._task.foreseen(self._live.senses.frames))
        command = messages.twist(*self._task.asked[0])
        steps = 0
        while steps < self._hold and not (self._earned[COMPLETE] or self._is_out_of_time()):
            self._step_once(command)
            steps += 1
        earned, self._earned = self._earned, np.zeros_like(self._earned)
        finished = earned[None, COMPLETE] > 0  # the monitor is the judge
        self.jobs["finished"] |= finished
        return Outcome(earned[None], steps, finished, ~finished & self._is_out_of_time())

    def _is_out_of_time(self) -> bool:
        return bool(self.jobs["steps"][0] >= self.jobs["max_steps"][0])

    def _step_once(self, command: Twist) -> None:
        frame = self._live.senses.frames[0, 0]
        before = float(frame["t"])
        self._wait(
            lambda: before < frame["t"] <= self._earned_until and self._live.coverage,
            "a step through the gate, the bridge and the monitor",
            lambda: self._commands.publish(command),
        )

    def arrays(self) -> dict[str, Array]:
        return {}

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        rclpy.try_shutdown()
