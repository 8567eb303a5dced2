"""What the gate and `sweeper check` make of the hazard topics, with the listener in the test's own process."""

from typing import get_args

import pytest
from helpers import config_with
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool
from vendor_messages import vendor_messages

from sweeper_rl.config.schema import HazardTopic, Vendor
from sweeper_rl.errors import UserError
from sweeper_rl.ros.io.hazards import BOOLS, VENDORS, StepHazards
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.stops import StopTopics
from sweeper_rl.safety.hazard_readings import Hazard


def complaints(stops):
    stops.follow_publishers()
    return " | ".join(deafness.text for deafness in stops.deafness())


def test_every_hazard_topic_can_be_waived_and_nothing_else():
    topics = {source.topic for sources in (BOOLS, *VENDORS.values()) for source in sources}
    assert set(get_args(HazardTopic)) == topics and set(get_args(Vendor)) == VENDORS.keys()
    assert config_with({"safety.waived": "cliff,bump"}).safety.waived == ("cliff", "bump")
    for name in ("hazard_detections", "emergency_stop"):
        with pytest.raises(UserError, match=f"safety.waived should be .*'hazard_detection'.* but is '{name}'"):
            config_with({"safety.waived": name})


def test_a_create3_must_be_heard_once_and_may_then_report_only_changes(ros):
    vendor, config = vendor_messages(ros, "irobot_create_msgs"), config_with({"base.hazards": "create3"})
    stops, steps = StopTopics(ros.node, config), StepHazards(ros.node, config.base)
    assert "republisher.yaml" in complaints(stops)
    publisher = ros.node.create_publisher(vendor.HazardDetectionVector, "hazard_detection", SENSOR)

    def report(*types):
        publisher.publish(vendor.HazardDetectionVector(detections=[vendor.HazardDetection(type=x) for x in types]))

    ros.until(lambda: "press the bumper once" in complaints(stops))
    for types, present in (((2, 4), {Hazard.CLIFF, Hazard.WHEEL_DROP}), ((1,), {Hazard.BUMPER}), ((0, 3, 5), set())):
        ros.until(lambda x=present: stops.present == steps.end_step() == x, lambda x=types: report(*x))
        assert steps.end_step() == present  # in a step that brings no message

    waited = []
    timer = ros.node.create_timer(1.2, lambda: waited.append(True))
    ros.until(lambda: waited)
    timer.cancel()
    assert not complaints(stops)

    for _ in range(5):  # only a base that reports steadily would repeat this
        report()
    ros.until(lambda: "hazard_detection is silent" in complaints(stops))


def test_a_roombas_cliff_reaches_the_gate_and_the_job_even_if_it_ends_within_a_step(ros):
    vendor, config = vendor_messages(ros, "create_msgs"), config_with({"base.hazards": "roomba"})
    steps, heard = StepHazards(ros.node, config.base), []
    StopTopics(ros.node, config, heard.append)
    publisher = ros.node.create_publisher(vendor.Cliff, "cliff", 30)
    ros.until(lambda: publisher.get_subscription_count() == 2)
    for sensor in ("left", "front_left", "front_right", "right"):
        heard.clear()
        publisher.publish(vendor.Cliff(**{f"is_cliff_{sensor}": True}))
        publisher.publish(vendor.Cliff())
        ros.until(lambda: heard == [{Hazard.CLIFF}, set()])
        assert steps.end_step() == {Hazard.CLIFF}
        ros.until(lambda: not steps.end_step())


def test_a_missing_package_is_named_unless_waived(ros):
    if VENDORS["neato"][0].message_class():
        pytest.skip("the Neato's package is installed")
    needed = StopTopics(ros.node, config_with({"base.hazards": "neato"}))
    assert "without the package neato2_interfaces" in complaints(needed)
    assert not complaints(StopTopics(ros.node, config_with({"base.hazards": "neato", "safety.waived": "bump"})))


def test_a_stop_that_was_latched_best_effort_is_never_taken_for_clear(ros):
    qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = ros.node.create_publisher(Bool, "emergency_stop", qos)
    publisher.publish(Bool(data=True))
    ros.until(lambda: ros.node.count_publishers("emergency_stop"))
    stops = StopTopics(ros.node, config_with())
    assert "emergency_stop is latched but best effort" in complaints(stops)
    ros.until(lambda: not complaints(stops), lambda: publisher.publish(Bool(data=False)))
