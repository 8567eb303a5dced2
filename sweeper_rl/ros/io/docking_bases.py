"""Bases that dock and undock by themselves. The gate starts that when the job asks, and ends it on every stop."""

import time
from typing import Any, Protocol

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.node import Node
from std_msgs.msg import Empty, String

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.power import Power
from sweeper_rl.ros.io.vendor_types import vendor_type
from sweeper_rl.safety.handover import NO_HANDOVER, Handover, HandoverReport, Outcome

ROOMBA_WAKES_IN = 1.0  # s


class DockingBase(Protocol):
    def begin(self, handover: Handover) -> None: ...

    def outcome(self) -> Outcome: ...

    def cancel(self) -> None:
        """The base stops, and obeys commands again."""


class Create3:
    """It has an action for each, and ignores commands meanwhile."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._kinds = {x: vendor_type(f"irobot_create_msgs/action/{x.value.title()}") for x in Handover}
        self._clients = {x: ActionClient(node, kind, x.value) for x, kind in self._kinds.items() if kind}
        self._handover = Handover.NONE
        self._accepting: Any = None  # futures
        self._result: Any = None

    def begin(self, handover: Handover) -> None:
        self._handover, self._accepting, self._result = handover, None, None
        client = self._clients.get(handover)
        if client and client.server_is_ready():
            self._accepting = client.send_goal_async(self._kinds[handover].Goal())
        else:
            self._node.get_logger().error(
                f"nothing offers the action {handover.value}; start the base, and source irobot_create_msgs"
            )

    def outcome(self) -> Outcome:
        if self._accepting and not self._accepting.done():
            return Outcome.RUNNING
        if not (self._accepting and self._accepting.result().accepted):
            return Outcome.FAILED
        self._result = self._result or self._accepting.result().get_result_async()
        if not self._result.done():
            return Outcome.RUNNING
        answer = self._result.result()
        is_there = answer.result.is_docked == (self._handover is Handover.DOCK)
        return Outcome.DONE if is_there and answer.status == GoalStatus.STATUS_SUCCEEDED else Outcome.FAILED

    def cancel(self) -> None:
        if self._accepting and self._accepting.done():
            _cancel_goal(self._accepting)
        elif self._accepting:
            self._accepting.add_done_callback(_cancel_goal)


def _cancel_goal(accepting: Any) -> None:
    if (goal := accepting.result()).accepted:
        goal.cancel_goal_async()


class Roomba:
    """`dock` sends it looking for its dock. `undock` only makes it obey commands again, and does not move it."""

    def __init__(self, node: Node, base: Base) -> None:
        self._topics = {x: node.create_publisher(Empty, x.value, 10) for x in (Handover.DOCK, Handover.UNDOCK)}
        self._power = Power(node, base)
        self._handover, self._began = Handover.NONE, 0.0

    def begin(self, handover: Handover) -> None:
        self._handover, self._began = handover, time.monotonic()
        self._topics[handover].publish(Empty())

    def outcome(self) -> Outcome:
        self._power.read()
        is_awake = time.monotonic() - self._began > ROOMBA_WAKES_IN
        is_done = is_awake and (self._handover is Handover.UNDOCK or self._power.is_charging)
        return Outcome.DONE if is_done else Outcome.RUNNING

    def cancel(self) -> None:
        self._topics[Handover.UNDOCK].publish(Empty())


class HandoverRelay:
    def __init__(self, node: Node, base: Base) -> None:
        """For a base whose `docking` is not plain."""
        self._base: DockingBase = Create3(node) if base.docking == "create3" else Roomba(node, base)
        self._asked = Handover.NONE
        self._report = NO_HANDOVER
        self._reports = node.create_publisher(String, "handover_state", LATCHED)
        node.create_subscription(String, "handover_policy", self._on_asked, LATCHED)

    def update(self, may_move: bool) -> None:
        """Call it after every event, and a few times a second."""
        report = self._report
        if report.outcome is Outcome.RUNNING and not (may_move and self._asked is report.of):
            self._base.cancel()
            report = report._replace(outcome=Outcome.FAILED)
        if self._asked is Handover.NONE:
            report = NO_HANDOVER
        elif self._asked is not report.of and may_move:
            self._base.begin(self._asked)
            report = HandoverReport(self._asked, Outcome.RUNNING)
        if report.outcome is Outcome.RUNNING:
            report = report._replace(outcome=self._base.outcome())
        if report != self._report:
            self._report = report
            self._reports.publish(String(data=str(report)))

    def _on_asked(self, message: String) -> None:
        self._asked = next((x for x in Handover if x.value == message.data), Handover.NONE)
