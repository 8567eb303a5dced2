"""Lets a large team's processes find each other. It imports nothing that `ros2 launch` may lack."""

import os
from collections.abc import Collection

from sweeper_rl.files import share

MANY_PROCESSES = 24  # of the 32 that Fast DDS looks for on localhost; the user's tools need some too
PROFILE, OLDER_PROFILE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
OLDER_DISTROS = "humble", "iron", "jazzy"


def discovery_settings(processes: Collection[str]) -> dict[str, str]:
    """Variables for the environment. A profile of the user's own is left alone."""
    if len(processes) <= MANY_PROCESSES or PROFILE in os.environ or OLDER_PROFILE in os.environ:
        return {}
    variable = OLDER_PROFILE if os.environ.get("ROS_DISTRO") in OLDER_DISTROS else PROFILE
    return {variable: str(share("config", "many_nodes.xml"))}
