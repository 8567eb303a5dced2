"""`sweeper check`: listen to a live robot, and judge what is heard. It has no publisher, so it cannot move it."""

import time
from collections.abc import Iterator
from typing import Any

import rclpy
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import BatteryState, Imu, LaserScan

from sweeper_rl.config.schema import Config
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.stops import StopTopics
from sweeper_rl.ros.io.transforms import tf_message, tf_topics, watch_mounts
from sweeper_rl.ros.preflight.findings import Finding, Heard, Level, Stream
from sweeper_rl.ros.preflight.imu import check_imu
from sweeper_rl.ros.preflight.lidar import check_lidar
from sweeper_rl.ros.preflight.odometry import check_odometry
from sweeper_rl.ros.preflight.topics import check_battery, check_commands, check_stops, check_stream

DISCOVERY = 7.0  # s to wait for any other node; a missed greeting is repeated only every 3 s


def preflight(config: Config, namespace: str, listen: float) -> list[Finding]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("sweeper_check", namespace=namespace or None, start_parameter_services=False)
    try:
        heard, stops = _subscribe(node, config), StopTopics(node, config)
        node.create_timer(0.1, stops.follow_publishers)
        until = time.monotonic() + DISCOVERY
        while time.monotonic() < until and len(node.get_node_names()) < 2:
            rclpy.spin_once(node, timeout_sec=0.05)
        until = time.monotonic() + listen
        while time.monotonic() < until:
            rclpy.spin_once(node, timeout_sec=0.05)
        return list(_judge(node, heard, stops))
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def _subscribe(node: Node, config: Config) -> Heard:
    base = config.base
    mounts = watch_mounts(node, base.frame)
    if tf_message():
        own, *shared = tf_topics(node, "tf")
        node.create_subscription(tf_message(), own, lambda message: mounts.add(message), SENSOR)
        for topic in shared:
            node.create_subscription(tf_message(), topic, lambda message: mounts.add(message, shared=True), SENSOR)
    return Heard(
        config,
        mounts,
        scan=_record(node, base.scan_topic, LaserScan),
        odom=_record(node, base.odom_topic, Odometry),
        imu=_record(node, base.imu_topic, Imu),
        battery=_record(node, base.battery_topic, BatteryState),
    )


def _record(node: Node, topic: str, message_class: Any) -> Stream:
    stream = Stream(node.resolve_topic_name(topic), message_class, [], [])

    def keep(message: Any) -> None:
        stream.messages.append(message)
        stream.arrivals.append(time.time())

    node.create_subscription(message_class, topic, keep, SENSOR)
    return stream


def _judge(node: Node, heard: Heard, stops: StopTopics) -> Iterator[Finding]:
    config = heard.config
    stop_findings = list(check_stops(node, stops))  # first, or the time spent judging would count as silence
    yield from check_commands(node, config)
    yield from check_stream(node, config, "scan", heard.scan)
    yield from check_lidar(heard)
    yield from check_stream(node, config, "odom", heard.odom)
    yield from check_odometry(heard)
    yield from check_stream(node, config, "imu", heard.imu)
    yield from check_imu(heard)
    yield from check_stream(node, config, "battery", heard.battery)
    yield from check_battery(config, heard.battery)
    yield from stop_findings
    if node.count_publishers("/clock"):
        yield Finding(Level.WARNING, "/clock", "a simulator is on this domain; stop it, or change ROS_DOMAIN_ID")
