"""Times, poses and velocities out of standard messages, whether rclpy or a bag reader made them."""

from typing import Any

from transforms3d.euler import quat2euler

from sweeper_rl.core.types import Pose


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def read_pose(pose: Any) -> Pose:
    q = pose.orientation
    return pose.position.x, pose.position.y, float(quat2euler((q.w, q.x, q.y, q.z))[2])


def read_twist(message: Any) -> tuple[float, float]:
    """Of a Twist, or of whatever wraps one."""
    plain = getattr(message, "twist", message)
    return plain.linear.x, plain.angular.z
