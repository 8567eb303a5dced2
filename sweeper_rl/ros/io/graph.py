"""Faults that ROS itself never reports, as the gate and `sweeper check` both word them. Empty text means none."""

from rclpy.node import Node

from sweeper_rl.config.schema import Safety


def command_fault(node: Node, topic: str, stamped: bool) -> str:
    """A base that takes the other type stands still, and nothing says why."""
    taken = {x.topic_type.rpartition("/")[2] for x in node.get_subscriptions_info_by_topic(topic)}
    ours = "TwistStamped" if stamped else "Twist"
    if not taken or ours in taken:
        return ""
    return f"the base takes {min(taken)} on {topic}, not {ours}; set base.stamped to {str(not stamped).lower()}"


def clock_fault(sensor: str, offset: float, safety: Safety) -> str:
    if abs(offset) <= safety.clock_offset:
        return ""
    side = "ahead of" if offset > 0 else "behind"
    return f"{sensor} stamps are {abs(offset):.1f} s {side} this machine's clock; synchronise the clocks with chrony"
