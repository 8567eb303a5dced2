"""The safety gate's process, in front of a base that holds its last command for ever."""

import itertools
import math
import signal
from functools import partial

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from helpers import config_with
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from stand_in import StandIn
from std_msgs.msg import Bool, Empty, String
from std_srvs.srv import SetBool
from vendor_messages import vendor_messages

from sweeper_rl.core.stamped import read_twist
from sweeper_rl.ros.io import messages

SPIN = (0.0, 0.5)
BEST_EFFORT, LATCH = {"reliability": ReliabilityPolicy.BEST_EFFORT}, {"durability": DurabilityPolicy.TRANSIENT_LOCAL}
EVERY_QOS = [QoSProfile(depth=1, **policies) for policies in ({}, BEST_EFFORT, LATCH, BEST_EFFORT | LATCH)]


def arm(ros):
    return ros.call("/safety_gate/arm", SetBool, data=True)


def gate_says(ros, words, each=lambda: None):
    if "/gate_state" not in ros.heard:
        ros.listen("/gate_state", String, messages.LATCHED)
    states = ros.heard["/gate_state"]
    ros.until(lambda: states and words in states[-1].data, each)


def latch(ros, topic, value):
    publisher = ros.node.create_publisher(Bool, topic, messages.LATCHED)
    publisher.publish(Bool(data=value))
    return publisher


@pytest.fixture
def until_base_gets(ros):
    publishers = {}

    def wait(base, command, **sent):
        for name in sent.keys() - publishers.keys():
            publishers[name] = ros.node.create_publisher(Twist, f"cmd_vel_{name}", 1)

        def send():
            for name, values in sent.items():
                publishers[name].publish(messages.twist(*values))

        ros.until(lambda: base.commands and base.command == command, send)

    return wait


@pytest.mark.parametrize("stamped", [False, True])
def test_every_way_of_stopping_reaches_the_base(ros, until_base_gets, stamped):
    base, gate = (
        StandIn(ros, config_with({"base.stamped": stamped})),
        ros.start_node("safety_gate", f"stamped:={stamped}"),
    )
    gate_says(ros, "disarmed")
    assert arm(ros).success and not base.commands
    for sent in ({"policy": (math.nan, 0)}, {}):
        until_base_gets(base, (0, math.pi / 3), policy=(-1, 9))
        until_base_gets(base, (0, 0), **sent)
    for fault, value in (("scanning", False), ("blind", True)):
        until_base_gets(base, SPIN, policy=SPIN)
        setattr(base, fault, value)
        until_base_gets(base, (0, 0), policy=SPIN)
        setattr(base, fault, not value)
    until_base_gets(base, (0, -0.2), policy=SPIN, teleop=(0, -0.2))
    gate.send_signal(signal.SIGINT)
    gate.send_signal(signal.SIGTERM)
    assert ros.exit_status(gate) == 0
    until_base_gets(base, (0, 0))


def test_stops_are_heard_however_and_whenever_they_are_published(ros, until_base_gets):
    base = StandIn(ros, config_with())
    early = {topic: latch(ros, topic, True) for topic in ("cliff", "emergency_stop", "wheel_drop")}
    policy = ros.node.create_publisher(Twist, "cmd_vel_policy", 1)
    ros.start_node("safety_gate", "armed:=true")
    gate_says(ros, "fault: a cliff; a wheel drop; emergency stop", lambda: policy.publish(messages.twist(0.5, 0)))
    assert not base.commands
    assert "still latched" in ros.call("/safety_gate/release").message
    for publisher in early.values():
        publisher.publish(Bool(data=False))
    ros.until(lambda: ros.call("/safety_gate/release").success)

    def push_on(hazard):
        hazard.publish(Bool(data=True))
        policy.publish(messages.twist(0.001, 0))

    for topic, qos in itertools.product(early, EVERY_QOS):
        ros.until(lambda: arm(ros).success)
        until_base_gets(base, SPIN, policy=SPIN)
        publisher = ros.node.create_publisher(Bool, topic, qos)
        gate_says(ros, "fault", partial(push_on, publisher))
        until_base_gets(base, (0, 0), policy=SPIN)
        assert topic.replace("_", " ") in arm(ros).message
        clear = partial(publisher.publish, Bool(data=False))
        if topic == "emergency_stop":
            clear()
            assert not arm(ros).success
            ros.until(lambda: ros.call("/safety_gate/release").success and arm(ros).success, clear)
        else:
            gate_says(ros, "disarmed after", clear)
        ros.node.destroy_publisher(publisher)

    live = ros.node.create_publisher(Bool, "cliff", 1)
    gate_says(ros, "a cliff", partial(push_on, live))
    old = latch(ros, "cliff", False)
    ros.until(lambda: old.get_subscription_count() and old.wait_for_all_acked(Duration(seconds=1)))
    assert "a cliff" in arm(ros).message
    ros.node.destroy_publisher(live)
    ros.until(lambda: arm(ros).success, lambda: old.publish(Bool(data=False)))
    latch(ros, "bumper", True)
    until_base_gets(base, (0.05, 0), policy=(0.5, 0))


def test_the_gate_lets_a_robot_back_off_an_edge_but_never_drive_on(ros, until_base_gets):
    base, cliff = StandIn(ros, config_with()), latch(ros, "cliff", True)
    ros.start_node("safety_gate", "robot.reverse_limit:=0.15", "timeout:=1.2")  # which also gives it longer at an edge
    gate_says(ros, "fault: a cliff")
    assert "a cliff" in arm(ros).message
    cliff.publish(Bool(data=False))
    ros.until(lambda: arm(ros).success)
    until_base_gets(base, (0, 0.01), policy=(-0.5, 0.01))  # it has yet to drive any floor

    policy = ros.node.create_publisher(Twist, "cmd_vel_policy", 1)

    def ask(speed, turn=0):
        return partial(policy.publish, messages.twist(speed, turn))

    ros.until(lambda: base.pose[0] > 1.3, ask(0.2))
    cliff.publish(Bool(data=True))
    ros.until(lambda: base.command == (0, 0), ask(0.2))
    base.commands.clear()
    gate_says(ros, "at an edge", ask(0.2))
    edge = base.pose[0]
    ros.until(lambda: base.command == (-0.1, 0), ask(-0.5))
    ros.until(lambda: base.command == (0, 0.01), ask(-0.5, 0.01))
    assert edge - base.pose[0] == pytest.approx(0.15, abs=0.05)
    ros.until(lambda: base.command == SPIN, ask(*SPIN))
    gate_says(ros, "fault: a cliff", ask(0.2))
    assert max(speed for speed, _ in base.commands) == 0
    cliff.publish(Bool(data=False))
    gate_says(ros, "disarmed after a cliff")


def test_teleop_of_either_type_and_what_keeps_the_robot_from_going_forward(ros, until_base_gets):
    base = StandIn(ros, config_with(), start=(2.9, 2, 0))
    base.cropped = (-45, 45)
    ros.start_node("safety_gate", "armed:=true")
    until_base_gets(base, (0, 0.01), policy=(0.5, 0.01))
    gate_says(ros, "the lidar is blind ahead")

    stamp = ros.node.get_clock().now().to_msg()
    for message, qos in (
        (TwistStamped(twist=messages.twist(0.5, 0.02)), messages.COMMAND),
        (messages.twist(0.5, -0.02), messages.NEWEST),
        (TwistStamped(header=messages.header(stamp, ""), twist=messages.twist(0.5, 0.01)), messages.COMMAND),
    ):
        teleop = ros.node.create_publisher(type(message), "cmd_vel_teleop", qos)
        turn_only = (0, read_twist(message)[1])
        ros.until(lambda x=turn_only: base.command == x, partial(teleop.publish, message))
        gate_says(ros, "teleop may only turn: the lidar is blind from -4", partial(teleop.publish, message))
        ros.node.destroy_publisher(teleop)
    listeners = partial(ros.node.get_subscriptions_info_by_topic, "cmd_vel_teleop")
    ros.until(lambda: [x.topic_type for x in listeners()] == ["geometry_msgs/msg/Twist"])
    assert all(speed == 0 for speed, _ in base.commands)

    base.cropped = None
    base.put((2.9, 2, 0))
    until_base_gets(base, (0.5, 0), policy=(0.5, 0))
    policy = ros.node.create_publisher(Twist, "cmd_vel_policy", 1)
    ros.until(lambda: base.pose[0] > 3.7 and base.command[0] < 0.01, lambda: policy.publish(messages.twist(0.5, 0)))
    assert base.pose[0] < 4 - 0.17 - 0.01


def test_a_roombas_own_hazards_are_needed_and_heard(ros, until_base_gets):
    create_msgs = vendor_messages(ros, "create_msgs")
    base = StandIn(ros, config_with())
    ros.start_node("safety_gate", "robot:=roomba", "safety.waived:=bumper", "safety.timeout:=2")
    refusal = arm(ros).message
    assert "cliff has no publisher" in refusal and "add wheeldrop to safety.waived" in refusal
    assert "bumper" not in refusal

    wrong = ros.node.create_publisher(Bool, "cliff", 1)
    gate_says(ros, "fault: cliff is std_msgs/msg/Bool")
    ros.node.destroy_publisher(wrong)
    del wrong
    cliff = ros.node.create_publisher(create_msgs.Cliff, "cliff", 30)
    bumper = ros.node.create_publisher(create_msgs.Bumper, "bumper", 30)
    wheeldrop = ros.node.create_publisher(Empty, "wheeldrop", 30)
    ros.until(lambda: "cliff is silent" in arm(ros).message)

    reading = create_msgs.Cliff()
    driver = ros.node.create_timer(0.1, lambda: cliff.publish(reading))
    ros.until(lambda: arm(ros).success)
    bumper.publish(create_msgs.Bumper(is_light_left=True))
    until_base_gets(base, (0.1, 0), policy=(0.1, 0))
    reading.is_cliff_front_right = True
    until_base_gets(base, (0, 0), policy=(0.1, 0))
    gate_says(ros, "at an edge")
    reading.is_cliff_front_right = False
    until_base_gets(base, (0.1, 0), policy=(0.1, 0))
    gate_says(ros, "fault: a wheel drop", lambda: wheeldrop.publish(Empty()))
    ros.until(lambda: arm(ros).success)
    bumper.publish(create_msgs.Bumper(is_left_pressed=True))
    until_base_gets(base, (0.05, 0), policy=(0.1, 0))
    driver.cancel()
    until_base_gets(base, (0, 0), policy=(0.1, 0))
    gate_says(ros, "cliff is silent")


def test_a_skewed_clock_bars_arming_and_is_shown(ros):
    base = StandIn(ros, config_with())
    ros.start_node("safety_gate", "check_clocks:=true")
    for base.clock_offset, side in ((3, "ahead of"), (-3, "behind")):
        gate_says(ros, f"s {side} this machine's clock")
        assert not arm(ros).success
    base.clock_offset = 0
    gate_says(ros, "disarmed")
    assert arm(ros).success


@pytest.mark.parametrize("stamped", [False, True])
def test_the_wrong_command_type_is_named(ros, stamped):
    StandIn(ros, config_with({"base.stamped": stamped}))
    ros.start_node("safety_gate", f"stamped:={not stamped}")
    gate_says(ros, f"set base.stamped to {str(stamped).lower()}")
    assert not arm(ros).success
