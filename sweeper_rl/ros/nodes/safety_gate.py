"""The only node that commands the base."""

import time
from functools import partial

from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from sweeper_rl.control.gate import STOP, Command, Gate
from sweeper_rl.core.scene import Scene
from sweeper_rl.core.stamped import read_twist
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.ros import messages
from sweeper_rl.ros.graph import clock_fault, command_fault
from sweeper_rl.ros.hazards import HAZARDS, watch_hazards
from sweeper_rl.ros.locator import Locator, Scan, follow_map
from sweeper_rl.ros.messages import COMMAND, LATCHED, SENSOR
from sweeper_rl.ros.node import SweeperNode

TICK = 0.05  # s
LAST_ZEROS = 4
STOPPED = "emergency stop; call ~/release, and arm again"


class SafetyGate(SweeperNode):
    def __init__(self) -> None:
        super().__init__("safety_gate")
        config = self._config = self.read_config()
        timeout = self.option("timeout", config.safety.timeout, "for a command or a usable scan, s; 0 for lockstep")
        if not 0 <= timeout <= 10:
            raise UserError(f"timeout should be 0 to 10 s, but is {timeout}; correct it")
        self._gate = Gate(config, timeout, self.option("armed", False, "start armed"))
        self._stamped = self.option("stamped", config.base.stamped, "commands to the base are TwistStamped")
        self._real = self.option("check_clocks", False, "refuse to arm while a sensor's stamps are off this clock")
        self._offsets = dict[str, float]()  # each sensor's least in the last second: one late message is no fault
        self._walls: Walls | None = None
        self._told, self._scanned_at = "", -1.0
        self._base = self.create_publisher(TwistStamped if self._stamped else Twist, config.base.cmd_topic, COMMAND)
        self._states = self.create_publisher(String, "gate_state", LATCHED)

        self.create_subscription(Bool, "emergency_stop", self._on_emergency, SENSOR)
        unheard = watch_hazards(self, config.base, HAZARDS, self._on_hazard)
        for source in ("teleop", "policy"):
            self.create_subscription(Twist, f"cmd_vel_{source}", partial(self._ask, source), COMMAND)
        follow_map(self, self.option("map", "", "a ROS map's YAML, in place of the topic"), self._on_map)
        self._locator = Locator(self, config, lambda x: self._time("odom", x.t), self._on_scan)
        self.create_subscription(PoseWithCovarianceStamped, "amcl_pose", self._locator.take_pose, LATCHED)
        self.create_service(SetBool, "~/arm", self._arm)
        self.offer("emergency_stop", partial(self._set_emergency, STOPPED))
        self.offer("release", partial(self._set_emergency, ""))
        self.every(TICK, self._act)
        self.every(1.0, self._inspect)
        self.diagnose(lambda: (self._gate.state, {"armed": self._gate.armed}))
        if unheard:
            self.get_logger().warning(unheard)

    def _act(self) -> None:
        """After every event, and on a timer for what does not happen."""
        self._send(self._gate.output(time.monotonic()))
        if (state := self._gate.state) != self._told:
            if state.startswith(("fault", "disarmed")) or (state.startswith("stopped") and "yet" not in state):
                self.get_logger().warning(state)
            self._states.publish(String(data=state))
            self._told = state

    def _ask(self, source: str, message: Twist) -> None:
        self._gate.ask(source, read_twist(message), time.monotonic())
        self._act()

    def _on_emergency(self, message: Bool) -> None:
        if message.data:
            self._set_emergency(STOPPED)

    def _set_emergency(self, text: str) -> str:
        self._gate.set_fault("emergency", text)
        self._act()
        return text or "released; arm to drive"

    def _on_hazard(self, name: str, present: bool) -> None:
        if name == "bumper":
            self._gate.bumped = present
        else:
            self._gate.set_fault(name, f"a {name.replace('_', ' ')}" * present)
        self._act()

    def _on_map(self, scene: Scene, _stamp: float) -> None:
        self._walls = Walls(scene)

    def _on_scan(self, scan: Scan) -> None:
        if scan.t == self._scanned_at and self._real:  # a hung driver may repeat its last scan
            return
        self._scanned_at = scan.t
        self._time("scan", scan.t)
        if scan.blind:
            return self._gate.go_blind()
        pose = self._locator.pose_at(scan.t)
        unmapped = self._walls.unexplained(pose, scan.points) if self._walls and pose else scan.points
        self._gate.see(scan.points, unmapped, time.monotonic())

    def _time(self, sensor: str, stamp: float) -> None:
        if self._real:
            offset = stamp - self.get_clock().now().nanoseconds / 1e9
            self._offsets[sensor] = min(offset, self._offsets.get(sensor, offset), key=abs)

    def _inspect(self) -> None:
        for sensor, offset in self._offsets.items():
            self._gate.set_fault(sensor, clock_fault(sensor, offset, self._config.safety))
        self._offsets.clear()
        self._gate.set_fault("type", command_fault(self, self._base.topic_name, self._stamped))

    def _arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._inspect()
        try:
            self._gate.arm(request.data)
            response.success, response.message = True, "armed" if request.data else "disarmed"
        except UserError as error:
            response.message = str(error)
        self._act()
        return response

    def _send(self, command: Command | None) -> None:
        if command is None:
            return
        message = messages.twist(*command)
        if self._stamped:
            stamp = self.get_clock().now().to_msg()
            message = TwistStamped(header=messages.header(stamp, self._config.base.frame), twist=message)
        self._base.publish(message)

    def shut_down(self) -> None:
        for _ in range(LAST_ZEROS):  # some bases hold their last command for ever
            self._send(STOP)
            time.sleep(TICK)


NODE = SafetyGate
