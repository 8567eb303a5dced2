"""A policy cleans a simulated room or map."""

from launch import LaunchDescription

from sweeper_rl.ros.launch.description import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description("run_sim")
