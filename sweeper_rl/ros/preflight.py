"""`sweeper check`: listen to a live robot, and judge what is heard. It has no publisher, so it cannot move it."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import BatteryState, Imu, LaserScan

from sweeper_rl.config.schema import Config
from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.scan import lidar_mount
from sweeper_rl.core.stamped import seconds
from sweeper_rl.ros import messages
from sweeper_rl.ros.graph import clock_fault, command_fault
from sweeper_rl.ros.hazards import HAZARDS, VENDORS
from sweeper_rl.ros.locator import Scan
from sweeper_rl.ros.messages import ODOM, SENSOR
from sweeper_rl.ros.stacks import tf_remaps
from sweeper_rl.ros.transforms import tf_message, watch_mounts

OK, WARNING, FAULT = "ok", "warning", "fault"
DISCOVERY = 7.0  # s to wait for any other node; a missed greeting is repeated only every 3 s
LEAST_VIEW = math.radians(330)
SENSORS = {"scan": LaserScan, "odom": Odometry, "imu": Imu, "battery": BatteryState}
NEEDED = "scan", "odom"


class Finding(NamedTuple):
    level: str
    subject: str
    text: str  # unless all is well, the cause and then the remedy


def preflight(config: Config, namespace: str, listen: float) -> list[Finding]:
    rclpy.init(args=["--ros-args", *tf_remaps(namespace)], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("sweeper_check", namespace=namespace or None, start_parameter_services=False)
    try:
        heard, until = _Heard(node, config), time.monotonic() + DISCOVERY
        while time.monotonic() < until and len(node.get_node_names()) < 2:
            rclpy.spin_once(node, timeout_sec=0.05)
        until = time.monotonic() + listen
        while time.monotonic() < until:
            rclpy.spin_once(node, timeout_sec=0.05)
        return list(heard.findings())
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


class _Heard:
    def __init__(self, node: Node, config: Config) -> None:
        self._node, self._config, self._base = node, config, config.base
        self._messages: dict[str, list[tuple[float, Any]]] = defaultdict(list)
        self._topics = {key: node.resolve_topic_name(getattr(config.base, f"{key}_topic")) for key in (*SENSORS, "cmd")}
        for key, kind in SENSORS.items():
            node.create_subscription(kind, self._topics[key], partial(self._keep, key), SENSOR)
        self._frames = watch_mounts(node, config.base.frame)
        if tf_message():
            node.create_subscription(tf_message(), "/tf", self._frames.add, SENSOR)

    def _keep(self, key: str, message: Any) -> None:
        self._messages[key].append((time.time(), message))

    def findings(self) -> Iterator[Finding]:
        yield from self._commands()
        for key in SENSORS:
            yield from self._stream(key)
            if key != "imu" and (heard := self._messages[key]):
                yield from getattr(self, f"_{key}")([message for _, message in heard])
        yield from self._hazards()
        if self._node.count_publishers("/clock"):
            yield Finding(WARNING, "/clock", "a simulator is on this domain; stop it, or change ROS_DOMAIN_ID")

    def _elsewhere(self, key: str, *kinds: str) -> str:
        """The remedy for a topic that is not there."""
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if name != self._topics[key] and any(x.rpartition("/")[2] in kinds for x in types)
        ]
        if others:
            return f"set base.{key}_topic or --namespace, if it is one of {', '.join(others)}"
        return "start its driver, and match ROS_DOMAIN_ID and ROS_AUTOMATIC_DISCOVERY_RANGE"

    def _commands(self) -> Iterator[Finding]:
        topic = self._topics["cmd"]
        if not self._node.count_subscribers(topic):
            yield Finding(FAULT, topic, f"nothing takes commands; {self._elsewhere('cmd', 'Twist', 'TwistStamped')}")
        elif fault := command_fault(self._node, topic, self._base.stamped):
            yield Finding(FAULT, topic, fault)
        else:
            yield Finding(OK, topic, f"takes {'TwistStamped' if self._base.stamped else 'Twist'}")
        if rivals := {x.node_name for x in self._node.get_publishers_info_by_topic(topic)} - {"safety_gate"}:
            yield Finding(
                WARNING, topic, f"{min(rivals)} can drive past the gate; stop it, or remap it to cmd_vel_teleop"
            )

    def _stream(self, key: str) -> Iterator[Finding]:
        topic, heard, kind = self._topics[key], self._messages[key], SENSORS[key].__name__
        publishers, level = self._node.get_publishers_info_by_topic(topic), FAULT if key in NEEDED else WARNING
        if not publishers:
            optional = "" if key in NEEDED else ", which is optional"
            yield Finding(level, topic, f"no {kind}{optional}; {self._elsewhere(key, kind)}")
        elif all(x.topic_type.rpartition("/")[2] != kind for x in publishers):
            yield Finding(level, topic, f"is {publishers[0].topic_type}, not {kind}; set base.{key}_topic")
        elif len(heard) < (2 if key in NEEDED else 1):
            yield Finding(level, topic, "is advertised but silent; restart its driver, or listen for more --seconds")
        else:
            rate = (len(heard) - 1) / max(heard[-1][0] - heard[0][0], 1e-3)
            offset = float(np.median([seconds(x.header.stamp) - arrival for arrival, x in heard]))
            qos = publishers[0].qos_profile.reliability.name.lower().replace("_", " ")
            timed = key != "battery"  # its stamps are never read, and some drivers leave them at 0
            stamps = f", stamps {offset:+.2f} s from this clock" * timed
            yield Finding(OK, topic, f"{kind}, {qos}, {rate:.1f} Hz{stamps}")
            if timed and (fault := clock_fault(key, offset, self._config.safety)):
                yield Finding(level, topic, fault)
            if key in NEEDED and rate * self._config.safety.timeout < 1.5:
                yield Finding(FAULT, topic, "is too slow for safety.timeout; speed it up, or mend the network")
            elif key == "scan" and rate < 0.7 * min(self._config.robot.lidar_rate, 10):
                yield Finding(WARNING, topic, f"is slower than the robot file says; set robot.lidar_rate to {rate:.0f}")

    def _scan(self, scans: list[LaserScan]) -> Iterator[Finding]:
        topic, scan, robot = self._topics["scan"], scans[-1], self._config.robot
        own, found = lidar_mount(robot), self._frames.find(scan.header.frame_id)
        if np.mean([Scan(x, found or own, robot.radius).blind for x in scans]) > 0.2:
            yield Finding(FAULT, topic, "has almost no returns; uncover the lidar, and check that it spins")
        elif (view := abs(scan.angle_increment) * len(scan.ranges)) < LEAST_VIEW:
            text = f"sees {math.degrees(view):.0f} degrees, and the policy takes the rest for open floor"
            yield Finding(WARNING, topic, f"{text}; fit a full-circle lidar, or watch the robot")
        if found is None:
            text = f"no TF from {self._base.frame} to {scan.header.frame_id}, so robot.lidar_* is used"
            yield Finding(WARNING, "TF", f"{text}; start robot_state_publisher, which Nav2's AMCL needs")
            return
        (x, y, yaw), mounted = found.pose, "upside down" if found.flipped else "upright"
        yield Finding(OK, "TF", f"the lidar is at x {x:.3f}, y {y:.3f}, yaw {yaw:.2f}, {mounted}")
        if (
            math.dist((x, y), own.pose[:2]) > 0.02
            or abs(wrap(yaw - own.pose[2])) > 0.05
            or found.flipped != own.flipped
        ):
            yield Finding(WARNING, "TF", "the robot file has another mount, which training uses; correct robot.lidar_*")

    def _odom(self, samples: list[Odometry]) -> Iterator[Finding]:
        topic, last, frame = self._topics["odom"], samples[-1], self._base.frame
        if last.header.frame_id.lstrip("/") != ODOM:
            yield Finding(FAULT, topic, f"is in the frame {last.header.frame_id!r}; have the driver call it `{ODOM}`")
        elif tf_message() and frame not in self._frames.links:
            text = f"no TF leads to {frame}, and odometry is of {last.child_frame_id!r}"
            yield Finding(WARNING, "TF", f"{text}; set base.frame to that, and have the driver publish TF")

    def _battery(self, states: list[BatteryState]) -> Iterator[Finding]:
        topic, state, full = self._topics["battery"], states[-1], self._base.battery_full
        if (share := messages.read_charge(state, full)) is None:
            yield Finding(WARNING, topic, "has no percentage, so a low battery cannot pause the job; watch the charge")
        elif state.percentage > 2 * full:
            yield Finding(
                FAULT, topic, f"reads {state.percentage:g}, and full is {full:g}; set base.battery_full to 100"
            )
        elif share < self._config.safety.low_battery:
            yield Finding(FAULT, topic, f"is at {share:.0%}; charge it, or check base.battery_full")
        else:
            yield Finding(OK, topic, f"charged to {share:.0%}")

    def _hazards(self) -> Iterator[Finding]:
        vendor = VENDORS.get(self._base.hazards)
        if vendor and not vendor.kind():
            yield Finding(FAULT, "hazards", vendor.missing)
        names = [*HAZARDS, *([vendor.topic] if vendor else [])]
        live = [name for name in names if self._node.count_publishers(self._node.resolve_topic_name(name))]
        if {"cliff", "hazard_detection"} & set(live):
            yield Finding(OK, "hazards", ", ".join(live))
        else:
            yield Finding(WARNING, "hazards", "no cliff sensor is heard, and a lidar cannot see stairs; fence them off")
