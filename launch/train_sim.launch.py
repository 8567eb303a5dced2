"""Train while the newest policy drives the PyBullet robot; then evaluate and report."""

from launch import LaunchDescription

from sweeper_rl.ros.launch.description import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description("train_sim")
