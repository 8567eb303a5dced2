"""The only node that commands the base."""

import time

from geometry_msgs.msg import Twist, TwistStamped
from std_srvs.srv import SetBool

from sweeper_rl.control.gate import STOP, Command, Gate
from sweeper_rl.errors import UserError
from sweeper_rl.ros import messages
from sweeper_rl.ros.messages import BASE, COMMAND
from sweeper_rl.ros.node import SweeperNode

TICK = 0.05  # s
LAST_ZEROS = 4


class SafetyGate(SweeperNode):
    def __init__(self) -> None:
        super().__init__("safety_gate")
        timeout = self.option("timeout", 0.35, "stop after this long without a command, s; 0 for lockstep")
        if not 0 <= timeout <= 10:
            raise UserError(f"timeout should be 0 to 10 s, but is {timeout}; correct it")
        self._gate = Gate(self.read_config().robot, timeout, self.option("armed", False, "start armed"))
        self._stamped = self.option("stamped", False, "cmd_vel is TwistStamped")
        self._base = self.create_publisher(TwistStamped if self._stamped else Twist, "cmd_vel", COMMAND)
        self.create_subscription(Twist, "cmd_vel_teleop", self._on_teleop, COMMAND)
        self.create_subscription(Twist, "cmd_vel_policy", self._on_policy, COMMAND)
        self.create_service(SetBool, "~/arm", self._arm)
        self.every(TICK, lambda: self._send(self._gate.tick(time.monotonic())))
        self.diagnose(lambda: (self._gate.state, {"armed": self._gate.armed}))

    def _on_policy(self, message: Twist) -> None:
        self._send(self._gate.from_policy(messages.read_twist(message), time.monotonic()))

    def _on_teleop(self, message: Twist) -> None:
        self._send(self._gate.from_teleop(messages.read_twist(message), time.monotonic()))

    def _arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._send(self._gate.arm(request.data, time.monotonic()))
        response.success, response.message = True, "armed" if request.data else "disarmed"
        return response

    def _send(self, command: Command | None) -> None:
        if command is None:
            return
        message = messages.twist(*command)
        if self._stamped:
            message = TwistStamped(header=messages.header(self.get_clock().now().to_msg(), BASE), twist=message)
        self._base.publish(message)

    def shut_down(self) -> None:
        for _ in range(LAST_ZEROS):  # some bases hold their last command for ever
            self._send(STOP)
            time.sleep(TICK)


NODE = SafetyGate
