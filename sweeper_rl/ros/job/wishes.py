"""What a job asks of the other nodes, beside its commands."""

from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Bool, String

from sweeper_rl.config.schema import Base
from sweeper_rl.mission.job import Job
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.motors import Motors
from sweeper_rl.ros.job.plan import JobPlan
from sweeper_rl.safety.handover import NO_HANDOVER, HandoverReport


class Wishes:
    """The gate switches the motors, so that they stop if this node dies. Without a gate, this node does."""

    def __init__(self, node: Node, base: Base) -> None:
        self.handover_report = NO_HANDOVER
        self._node, self._base = node, base
        self._plans = node.create_publisher(String, "job_plan", LATCHED)
        self._motor_wishes = node.create_publisher(Bool, "cleaning_motors_policy", LATCHED)
        self._handovers = node.create_publisher(String, "handover_policy", LATCHED)
        node.create_subscription(String, "handover_state", self._on_report, LATCHED)
        self._motors = Motors(node, base)
        self._sent: dict[Publisher, object] = {}

    def tell(self, job: Job, has_gate: bool) -> None:
        plan = JobPlan(
            rooms=job.rooms,
            in_transit=job.is_in_transit,
            has_ended=job.needs_new_floor,
            is_unfinished=job.is_unfinished,
        )
        self._publish(self._plans, String(data=plan.model_dump_json()))
        self._publish(self._motor_wishes, Bool(data=job.wants_motors))
        self._publish(self._handovers, String(data=job.handover.value))
        if not has_gate:
            self._motors.switch(job.wants_motors)
        elif self._motors.are_on is not None:  # or a late listener would hear this node's last word after the gate's
            self._motors.close()
            self._motors = Motors(self._node, self._base)

    def shut_down(self) -> None:
        """The gate may have been killed a moment ago."""
        self._motors.switch(False)

    def _publish(self, publisher: Publisher, message: Bool | String) -> None:
        if self._sent.get(publisher) != message.data:
            self._sent[publisher] = message.data
            publisher.publish(message)

    def _on_report(self, message: String) -> None:
        self.handover_report = HandoverReport.read(message.data)
