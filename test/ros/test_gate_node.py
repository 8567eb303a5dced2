"""The safety gate's process, in front of a base that holds its last command for ever."""

import math
import signal

import pytest
from geometry_msgs.msg import Twist
from helpers import config_with
from stand_in import StandIn
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from sweeper_rl.ros import messages

SPIN = (0.0, 0.5)


def arm(ros):
    return ros.call("/safety_gate/arm", SetBool, data=True)


def gate_says(ros, words):
    ros.until(lambda: words in ros.status("safety_gate")["state"])


@pytest.fixture
def until_base_gets(ros):
    publishers = {name: ros.node.create_publisher(Twist, f"cmd_vel_{name}", 1) for name in ("policy", "teleop")}

    def wait(base, command, **sent):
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


def test_hazards_and_the_emergency_stop_latch(ros, until_base_gets):
    base = StandIn(ros, config_with())
    ros.start_node("safety_gate")
    for topic in ("cliff", "wheel_drop", "emergency_stop"):
        publisher = ros.node.create_publisher(Bool, topic, 1)
        ros.until(publisher.get_subscription_count)
        assert arm(ros).success
        until_base_gets(base, SPIN, policy=SPIN)
        ros.until(lambda: "fault" in ros.status("safety_gate")["state"], lambda x=publisher: x.publish(Bool(data=True)))
        until_base_gets(base, (0, 0), policy=SPIN)
        assert topic.replace("_", " ") in arm(ros).message
        publisher.publish(Bool(data=False))
        if topic == "emergency_stop":
            assert not arm(ros).success and ros.call("/safety_gate/release").success
        gate_says(ros, "disarmed after")
        assert base.command == (0, 0)


def test_it_stops_short_of_an_obstacle_that_no_map_shows(ros, until_base_gets):
    base = StandIn(ros, config_with(), start=(2.9, 2, 0))
    ros.start_node("safety_gate", "armed:=true")
    until_base_gets(base, (0.5, 0), policy=(0.5, 0))
    policy = ros.node.create_publisher(Twist, "cmd_vel_policy", 1)
    ros.until(lambda: base.pose[0] > 3.7 and base.command[0] < 0.01, lambda: policy.publish(messages.twist(0.5, 0)))
    assert base.pose[0] < 4 - 0.17 - 0.01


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
