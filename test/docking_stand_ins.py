"""Stand-ins for bases that dock by themselves, with their drivers' topics and actions."""

import math

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from stand_in import StandIn
from std_msgs.msg import Empty, Float32
from vendor_messages import vendor_messages


class SelfDocking(StandIn):
    """While its firmware has a `task`, it ignores commands."""

    task = None

    @property
    def command(self):
        if self.task is None:
            return super().command
        past, aside, turned = self._dock.offset(self.pose)
        if self.task == "undock":
            return -0.1, 0.0
        if past > -0.005:
            return 0.0, 0.0
        error = math.remainder(-math.atan2(aside, 0.1) - turned, math.tau)
        return 0.08 * (abs(error) < 0.3), max(min(2 * error, 1), -1)


class Roomba(SelfDocking):
    """After `dock` it stays deaf to commands until `undock`, which does not move it."""

    def __init__(self, ros, *arguments, **options):
        super().__init__(ros, *arguments, **options)
        self._types, self.task = vendor_messages(ros, "create_msgs"), "dock"
        self.brush = ros.listen("main_brush_motor", self._types.MotorSetpoint)
        self._states = ros.node.create_publisher(self._types.ChargingState, "battery/charging_state", 1)
        self._ratios = ros.node.create_publisher(Float32, "battery/charge_ratio", 1)
        ros.node.create_subscription(Empty, "dock", lambda _: setattr(self, "task", "dock"), 1)
        ros.node.create_subscription(Empty, "undock", lambda _: setattr(self, "task", None), 1)

    def _report_power(self):
        self._states.publish(self._types.ChargingState(state=2 * self.is_on_contacts))
        self._ratios.publish(Float32(data=0.9))


class Create3(SelfDocking):
    def __init__(self, ros, *arguments, **options):
        super().__init__(ros, *arguments, **options)
        self._types, self._done = vendor_messages(ros, "irobot_create_msgs"), None
        from irobot_create_msgs.action import Dock, Undock

        self._status = ros.node.create_publisher(self._types.DockStatus, "dock_status", 1)
        options = {"callback_group": ReentrantCallbackGroup(), "cancel_callback": self._cancel}
        self._servers = [
            ActionServer(ros.node, kind, name, self._executing(name, kind), **options)
            for name, kind in (("dock", Dock), ("undock", Undock))
        ]

    def _executing(self, name, kind):
        async def execute(goal):
            self.task, self._done = name, Future()
            await self._done
            goal.canceled() if goal.is_cancel_requested else goal.succeed()
            return kind.Result(is_docked=self.is_on_contacts)

        return execute

    def _cancel(self, _goal):
        self._finish()
        return CancelResponse.ACCEPT

    def _finish(self):
        self.task = None
        self._done.set_result(None)

    def _report_power(self):
        super()._report_power()
        self._status.publish(self._types.DockStatus(is_docked=self.is_on_contacts))
        past = self._dock.offset(self.pose)[0]
        if (self.task == "dock" and past > -0.005) or (self.task == "undock" and past < -0.3):
            self._finish()
