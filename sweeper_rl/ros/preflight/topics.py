"""Whether the base's topics are there, of the right type, on time, and heard by the gate."""

from collections.abc import Iterator

import numpy as np
from rclpy.node import Node

from sweeper_rl.config.schema import Config
from sweeper_rl.core.stamped import seconds
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.graph import clock_fault, command_fault
from sweeper_rl.ros.io.hazards import VENDORS
from sweeper_rl.ros.io.stops import StopTopics
from sweeper_rl.ros.preflight.findings import Finding, Level, Stream
from sweeper_rl.safety.hazard_readings import Hazard

NEEDED = "scan", "odom"


def check_commands(node: Node, config: Config) -> Iterator[Finding]:
    topic, stamped = node.resolve_topic_name(config.base.cmd_topic), config.base.stamped
    if not node.count_subscribers(topic):
        remedy = _look_elsewhere(node, "cmd", topic, "Twist", "TwistStamped")
        yield Finding(Level.FAULT, topic, f"nothing takes commands; {remedy}")
    elif fault := command_fault(node, topic, stamped):
        yield Finding(Level.FAULT, topic, fault)
    else:
        yield Finding(Level.OK, topic, f"takes {'TwistStamped' if stamped else 'Twist'}")
    if rivals := {x.node_name for x in node.get_publishers_info_by_topic(topic)} - {"safety_gate"}:
        text = f"{min(rivals)} can drive past the gate; stop it, or remap it to cmd_vel_teleop"
        yield Finding(Level.WARNING, topic, text)


def check_stream(node: Node, config: Config, sensor: str, stream: Stream) -> Iterator[Finding]:
    """`sensor` is its name in the keys, as in `base.scan_topic`."""
    topic, kind, is_needed = stream.topic, stream.message_class.__name__, sensor in NEEDED
    publishers, level = node.get_publishers_info_by_topic(topic), Level.FAULT if is_needed else Level.WARNING
    if not publishers:
        optional = "" if is_needed else ", which is optional"
        yield Finding(level, topic, f"no {kind}{optional}; {_look_elsewhere(node, sensor, topic, kind)}")
    elif all(x.topic_type.rpartition("/")[2] != kind for x in publishers):
        yield Finding(level, topic, f"is {publishers[0].topic_type}, not {kind}; set base.{sensor}_topic")
    elif len(stream.messages) < (2 if is_needed else 1):
        yield Finding(level, topic, "is advertised but silent; restart its driver, or listen for more --seconds")
    else:
        rate = (len(stream.arrivals) - 1) / max(stream.arrivals[-1] - stream.arrivals[0], 1e-3)
        offset = float(np.median(np.subtract([seconds(x.header.stamp) for x in stream.messages], stream.arrivals)))
        qos = publishers[0].qos_profile.reliability.name.lower().replace("_", " ")
        timed = sensor != "battery"  # its stamps are never read, and some drivers leave them at 0
        stamps = f", stamps {offset:+.2f} s from this clock" if timed else ""
        yield Finding(Level.OK, topic, f"{kind}, {qos}, {rate:.1f} Hz{stamps}")
        if timed and (fault := clock_fault(sensor, offset, config.safety)):
            yield Finding(level, topic, fault)
        if is_needed and rate * config.safety.timeout < 1.5:
            yield Finding(Level.FAULT, topic, "is too slow for safety.timeout; speed it up, or mend the network")
        elif sensor == "scan" and rate < 0.7 * min(config.robot.lidar_rate, 10):
            text = f"is slower than the robot file says; set robot.lidar_rate to {rate:.0f}"
            yield Finding(Level.WARNING, topic, text)


def check_battery(config: Config, battery: Stream) -> Iterator[Finding]:
    if not battery.messages:
        return
    topic, state, full = battery.topic, battery.messages[-1], config.base.battery_full
    if (share := messages.read_charge(state, full)) is None:
        text = "has no percentage, so a low battery cannot pause the job; watch the charge"
        yield Finding(Level.WARNING, topic, text)
    elif state.percentage > 2 * full:
        text = f"reads {state.percentage:g}, and full is {full:g}; set base.battery_full to 100"
        yield Finding(Level.FAULT, topic, text)
    elif share < config.safety.low_battery:
        yield Finding(Level.FAULT, topic, f"is at {share:.0%}; charge it, or check base.battery_full")
    else:
        yield Finding(Level.OK, topic, f"charged to {share:.0%}")


def check_stops(node: Node, stops: StopTopics) -> Iterator[Finding]:
    """It finds what the gate would, since both listen with `StopTopics`."""
    heard = []
    for topic in stops.all:
        if not (deafness := topic.deafness()):
            heard += [topic.source] if topic.publishers else []
        elif topic.waived:
            yield Finding(Level.WARNING, topic.name, "is not heard, and is waived; the robot will drive without it")
        else:
            yield Finding(Level.FAULT, topic.name, deafness.text)
        for hazard in sorted(topic.present - {Hazard.BUMPER}):
            text = f"reports {hazard.value.replace('_', ' ')} now, so the gate will not arm; clear the cause"
            yield Finding(Level.FAULT, topic.name, text)
    if heard:
        yield Finding(Level.OK, "hazards", ", ".join(source.topic for source in heard))
    if not any(Hazard.CLIFF in source.reports for source in heard):
        text = "no cliff sensor is heard, and a lidar cannot see stairs; fence them off"
        yield Finding(Level.WARNING, "hazards", text)
    yield from _other_vendors(node, {topic.source.topic for topic in stops.all})


def _other_vendors(node: Node, listened_to: set[str]) -> Iterator[Finding]:
    for vendor, sources in VENDORS.items():
        for source in sources:
            name = node.resolve_topic_name(source.topic)
            if source.topic not in listened_to and node.count_publishers(name):
                yield Finding(Level.WARNING, name, f"the gate does not listen to it; set base.hazards to {vendor}")


def _look_elsewhere(node: Node, key: str, topic: str, *kinds: str) -> str:
    """The remedy for a topic that is not there."""
    others = [
        name
        for name, types in node.get_topic_names_and_types()
        if name != topic and any(x.rpartition("/")[2] in kinds for x in types)
    ]
    if others:
        return f"set base.{key}_topic or --namespace, if it is one of {', '.join(others)}"
    return "start its driver, and match ROS_DOMAIN_ID and ROS_AUTOMATIC_DISCOVERY_RANGE"
