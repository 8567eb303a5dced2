"""The nodes' executor, on real topics in the test's own process."""

import time

import pytest
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from ros_harness import PATIENCE
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from sweeper_rl.ros.io.executor import LeanExecutor, Newest
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.stops import TELLS_SENDER, SubscriptionEventCallbacks


@pytest.fixture
def spin_until(ros):
    executor = LeanExecutor(ros.node)

    def spin(condition, each=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            each()
            executor.spin_once(0.05)

    yield spin
    executor.shutdown()


def send(ros, topic, *numbers):
    """Returns once every subscription holds them."""
    publisher = ros.node.create_publisher(Int32, topic, 10)
    for number in numbers:
        publisher.publish(Int32(data=number))
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE))


def test_subscriptions_take_turns_in_the_order_of_their_making(ros, spin_until):
    heard = []
    for topic in ("scan", "odom"):
        ros.node.create_subscription(Int32, topic, lambda message: heard.append(message.data), 10)
    send(ros, "odom", 2, 4)
    send(ros, "scan", 1, 3)
    spin_until(lambda: len(heard) == 4)
    assert heard == [1, 2, 3, 4]


def test_a_callback_may_replace_a_subscription_that_is_waiting_for_its_turn(ros, spin_until):
    old, new = [], []

    def replace(_message):
        ros.node.destroy_subscription(doomed)
        ros.node.create_subscription(Int32, "data", new.append, 10)

    ros.node.create_subscription(Int32, "switch", replace, 10)
    doomed = ros.node.create_subscription(Int32, "data", old.append, 10)
    send(ros, "data", 1)
    send(ros, "switch", 0)
    publisher = ros.node.create_publisher(Int32, "data", 10)
    spin_until(lambda: new, each=lambda: publisher.publish(Int32(data=2)))
    assert not old and new[0].data == 2


@pytest.mark.skipif(not TELLS_SENDER, reason="Humble gives a callback the message alone")
def test_a_callback_gets_the_info_only_if_it_needs_it(ros, spin_until):
    heard = []
    ros.node.create_subscription(Int32, "data", lambda _, info="default": heard.append(info), 10)
    ros.node.create_subscription(Int32, "data", lambda _, info: heard.append(info), 10)
    send(ros, "data", 1)
    spin_until(lambda: len(heard) == 2)
    assert heard[0] == "default" and heard[1]["source_timestamp"] > 0


def test_timers_guards_services_replies_and_qos_warnings_are_served(ros, spin_until):
    served = []
    ros.node.create_timer(0.01, lambda: served.append("timer"))
    ros.node.create_timer(0.01, lambda: served.append("cancelled timer")).cancel()
    ros.node.create_guard_condition(lambda: served.append("guard")).trigger()
    warn = SubscriptionEventCallbacks(incompatible_qos=lambda _: served.append("qos"))
    ros.node.create_subscription(Int32, "data", print, QoSProfile(depth=1), event_callbacks=warn)
    ros.node.create_publisher(Int32, "data", SENSOR)
    spin_until(lambda: {"timer", "guard", "qos"} <= set(served))
    ros.node.create_service(Trigger, "ask", lambda *_: Trigger.Response(message="answer"))
    client = ros.node.create_client(Trigger, "ask")
    spin_until(client.service_is_ready)
    reply = client.call_async(Trigger.Request())
    spin_until(reply.done)
    assert reply.result().message == "answer" and served.count("guard") == 1 and "cancelled timer" not in served


def test_a_fault_in_a_service_is_not_swallowed(ros, spin_until):
    ros.node.create_service(Trigger, "ask", lambda *_: 1 / 0)
    client = ros.node.create_client(Trigger, "ask")
    spin_until(client.service_is_ready)
    with pytest.raises(ZeroDivisionError):
        spin_until(client.call_async(Trigger.Request()).done)


@pytest.mark.parametrize("is_lean", [True, False])
def test_no_executor_takes_the_newest_message_away(ros, request, is_lean):
    until = request.getfixturevalue("spin_until") if is_lean else ros.until
    newest, heard = Newest(ros.node, Int32, "imu"), ros.listen("imu", Int32)
    send(ros, "imu", 1, 2, 3)
    until(lambda: len(heard) == 3)
    assert newest.take().data == 3 and newest.take() is None
