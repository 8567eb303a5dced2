"""The only node that commands the base."""

import time
from functools import partial

from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool

from sweeper_rl.core.stamped import read_twist
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.docking_bases import HandoverRelay
from sweeper_rl.ros.io.graph import clock_fault, command_fault
from sweeper_rl.ros.io.home import PLACES, Home
from sweeper_rl.ros.io.locator import Locator, Motion, Scan, follow_map
from sweeper_rl.ros.io.messages import COMMAND, LATCHED
from sweeper_rl.ros.io.motors import Motors
from sweeper_rl.ros.io.power import Power
from sweeper_rl.ros.io.stops import DISCOVERY, StopTopics
from sweeper_rl.ros.io.teleop import Teleop
from sweeper_rl.ros.launch.arguments import is_a_live_map
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.safety.blind_sectors import Lookout, View
from sweeper_rl.safety.gate import NO_POSE, STOP, TURNING_ONLY, Command, Gate, Source
from sweeper_rl.safety.hazard_readings import Hazard, Hazards

TICK = 0.05  # s
FOLLOW_EVERY = 0.1  # s between looks at who publishes
PATIENCE = 5.0  # s for which the robot waits for a missing or silent hazard source, before the gate disarms
LAST_ZEROS = 4
STOPPED = "emergency stop; run `sweeper ctl release` or call ~/release, and arm again"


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
        self._told, self._scanned_at = "", -1.0
        in_lockstep = timeout == 0  # the world is simulated, and every command has to make a step
        self._lookout = None if in_lockstep else Lookout(config.robot)
        self._discovering_until = time.monotonic() + (0 if in_lockstep else DISCOVERY)
        self._audible_at = time.monotonic()  # when every stop could last be heard
        self._base = self.create_publisher(TwistStamped if self._stamped else Twist, config.base.cmd_topic, COMMAND)
        self._states = self.create_publisher(String, "gate_state", LATCHED)
        self._motors, self._motors_are_wanted = Motors(self, config.base), False
        self._handover = None if config.base.docking == "plain" else HandoverRelay(self, config.base)
        self._home = Home(self, self.option("places", "", PLACES), config.robot, self._use_places)

        self.create_subscription(Bool, "cleaning_motors_policy", self._on_motors_wanted, LATCHED)
        self._stops = StopTopics(self, config, self._on_hazards)
        self._teleop = Teleop(self, partial(self._ask, Source.TELEOP))
        self.create_subscription(Twist, "cmd_vel_policy", self._on_policy, COMMAND)
        map_file = self.option("map", "", "a ROS map's YAML, in place of the topic; or `live`, for a map that grows")
        self._power: Power | None = None  # which tells where the dock is, on a live map
        tracker = self._follow_the_mapper() if is_a_live_map(map_file) else PoseTracker()
        self._locator = Locator(self, config, self._on_motion, self._on_scan, tracker)
        if not is_a_live_map(map_file):
            follow_map(self, map_file, self._on_map)
        self.create_service(SetBool, "~/arm", self._arm)
        self.offer("emergency_stop", self._stop)
        self.offer("release", self._release)
        self.every(FOLLOW_EVERY, self._inspect_stops)
        self.every(FOLLOW_EVERY, self._teleop.follow_publishers)
        self.every(TICK, self._act)
        self.every(1.0, self._inspect)
        self.diagnose(lambda: (self._gate.state, {"armed": self._gate.armed}))
        self._inspect_stops()
        if waived := config.safety.waived:
            self.get_logger().warning(f"the robot may drive without hearing {', '.join(waived)}, as safety.waived says")

    def _follow_the_mapper(self) -> PoseTracker:
        """Only this needs Numba, which a gate on a saved map does not load."""
        from sweeper_rl.estimate.live_tracker import LiveTracker
        from sweeper_rl.ros.io.live_maps import LiveMaps

        tracker = LiveTracker()
        tracker.warm_up()
        LiveMaps(self, tracker)
        self._power = Power(self, self._config.base)
        return tracker

    def _act(self) -> None:
        """After every event, and on a timer for what does not happen."""
        self._send(self._gate.output(time.monotonic()))
        self._switch_the_rest(self._gate.obeys_policy)
        if (state := self._gate.state) != self._told:
            is_stopped = state.startswith(("fault", "disarmed", "stopped")) and "yet" not in state
            if is_stopped or state in (TURNING_ONLY, NO_POSE):
                self.get_logger().warning(state)
            self._states.publish(String(data=state))
            self._told = state

    def _switch_the_rest(self, obeys_policy: bool) -> None:
        self._motors.switch(obeys_policy and self._motors_are_wanted)
        if self._handover:
            self._handover.update(may_move=obeys_policy)

    def _on_motors_wanted(self, message: Bool) -> None:
        self._motors_are_wanted = message.data
        self._act()

    def _on_policy(self, message: Twist) -> None:
        self._ask(Source.POLICY, Command(*read_twist(message)))

    def _ask(self, source: Source, command: Command) -> None:
        self._gate.ask(source, command, time.monotonic())
        self._act()

    def _stop(self) -> str:
        self._gate.set_fault("emergency", STOPPED)
        self._act()
        return STOPPED

    def _release(self) -> str:
        self._stops.emergency.follow_publishers()
        if self._stops.emergency.is_latched:
            raise UserError("emergency_stop is still latched true; have its publisher send false, or end that node")
        self._gate.set_fault("emergency", "")
        self._act()
        return "released; arm to drive"

    def _on_hazards(self, in_message: Hazards) -> None:
        if Hazard.EMERGENCY_STOP in in_message:
            self._stop()
        self._take_hazards()
        self._act()

    def _take_hazards(self) -> None:
        present = self._stops.present
        self._gate.bumped = Hazard.BUMPER in present
        self._gate.sense_cliff(Hazard.CLIFF in present, time.monotonic())
        self._gate.set_fault("wheel_drop", "a wheel drop" if Hazard.WHEEL_DROP in present else "")

    def _inspect_stops(self) -> None:
        """The robot stands while a stop could go unheard. If that lasts, the gate disarms."""
        self._stops.follow_publishers()
        self._take_hazards()
        now, deafness = time.monotonic(), self._stops.deafness()
        if not deafness:
            self._audible_at = now
        text = "; ".join(x.text for x in deafness)
        may_pass = all(x.may_pass for x in deafness) and now - self._audible_at < PATIENCE
        self._gate.set_fault("unheard", "" if may_pass else text)
        is_discovering = now < self._discovering_until
        self._gate.waiting_for = "listening for stops that were latched earlier" if is_discovering else text
        if self._home.lacks_the_map:
            self._gate.waiting_for = "no map yet, on which to place the keep-out zones"

    def _on_motion(self, motion: Motion) -> None:
        self._time("odom", motion.t)
        self._gate.way_back.follow(motion.pose)
        pose = self._locator.pose_at(motion.t)
        if pose and self._power and not self._home.places.dock:
            self._power.read()
            self._home.look_for_the_dock(pose, self._power.is_charging)
        self._gate.locate(pose, (motion.speed, motion.turn))

    def _on_map(self, scene: Scene, _stamp: float) -> None:
        self._locator.tracker.use_map(Walls(scene))
        self._home.use_map(scene)
        self._use_places()

    def _use_places(self) -> None:
        self._gate.use_places(self._home.zones, self._home.places.dock)
        self._gate.set_fault("places", self._home.misfit)

    def _on_scan(self, scan: Scan) -> None:
        if scan.t == self._scanned_at and self._real:  # a hung driver may repeat its last scan
            return
        self._scanned_at = scan.t
        self._time("scan", scan.t)
        if scan.blind:
            return self._gate.go_blind()
        walls, pose = self._locator.tracker.walls, self._locator.pose_at(scan.t)
        unmapped = walls.unexplained(pose, scan.points) if walls and pose else scan.points
        self._gate.see(scan.points, unmapped, time.monotonic())
        if self._lookout:
            view = View.of(scan.message, scan.mount, scan.points, self._config.robot)
            history = self._locator.tracker.odometry
            odometry = history.at(scan.t) or (history.latest.pose if history.latest else (0.0, 0.0, 0.0))
            self._gate.blind_sector = self._lookout.look(view, odometry, walls, pose)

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
        self._inspect_stops()
        if request.data and (deafness := self._stops.deafness()):
            response.message = "; ".join(x.text for x in deafness)
            return response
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
        self._switch_the_rest(obeys_policy=False)
        for _ in range(LAST_ZEROS):  # some bases hold their last command for ever
            self._send(STOP)
            time.sleep(TICK)


NODE = SafetyGate
