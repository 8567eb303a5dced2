"""The name that launch files copied from release 1.0.0 import."""

from sweeper_rl.ros.launch.description import launch_description

__all__ = ["launch_description"]
