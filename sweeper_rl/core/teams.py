"""What every part knows of teams: their size, and their robots' names."""

from sweeper_rl.errors import UserError

MAX_ROBOTS = 8


def checked_size(robots: int) -> int:
    if robots not in range(1, MAX_ROBOTS + 1):
        raise UserError(f"robots should be 1 to {MAX_ROBOTS}, but is {robots}; correct it")
    return int(robots)


def robot_name(number: int) -> str:
    """Of a simulated robot, counted from 0. On ROS it is the namespace too."""
    return f"robot_{number}"
