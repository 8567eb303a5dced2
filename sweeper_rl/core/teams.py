"""What every part knows of teams: their size, and their robots' names."""

MAX_ROBOTS = 8


def robot_name(number: int) -> str:
    """Of a simulated robot, counted from 0. On ROS it is the namespace too."""
    return f"robot_{number}"
