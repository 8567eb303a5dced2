"""What Home Assistant is told of the robot: its entities, and their state."""

from typing import Any

from sweeper_rl import __version__
from sweeper_rl.dashboard.stack import Report

PREFIX = "homeassistant"
ONLINE, OFFLINE = "online", "offline"
ACTIVITIES = {"locating": "paused", "charging": "docked"}  # where it lacks the word of `job_state`
LONGEST_STATE = 255  # characters that a sensor may have


class Topics:
    def __init__(self, robot: str) -> None:
        self.robot = robot
        self.availability = f"sweeper_rl/{robot}/availability"
        self.state = f"sweeper_rl/{robot}/state"
        self.map = f"sweeper_rl/{robot}/map"
        self.command = f"sweeper_rl/{robot}/command"
        self.clean_segments = f"sweeper_rl/{robot}/clean_segments"


def discovery(topics: Topics, name: str) -> dict[str, dict[str, Any]]:
    """Each entity's settings, by the topic that announces it."""

    def sensor(key: str, **settings: str) -> dict[str, Any]:
        return {
            "name": key.title(),
            "state_topic": topics.state,
            "value_template": f"{{{{ value_json.{key} }}}}",
        } | settings

    entities = {
        ("vacuum", "vacuum"): {
            "name": None,
            "state_topic": topics.state,
            "command_topic": topics.command,
            "clean_segments_command_topic": topics.clean_segments,
            "supported_features": ["start", "pause", "stop", "return_home"],
        },
        ("sensor", "battery"): sensor(
            "battery", device_class="battery", unit_of_measurement="%", state_class="measurement"
        ),
        ("sensor", "coverage"): sensor(
            "coverage", unit_of_measurement="%", state_class="measurement", icon="mdi:broom"
        ),
        ("sensor", "reason"): sensor("reason", icon="mdi:message-text-outline"),
        ("image", "map"): {"name": "Map", "image_topic": topics.map, "content_type": "image/png"},
    }
    device = {
        "identifiers": [topics.robot],
        "name": f"Sweeper {name}",
        "model": "sweeper_rl",
        "sw_version": __version__,
    }
    shared = {"device": device, "availability_topic": topics.availability, "origin": {"name": "sweeper_rl"}}
    return {
        f"{PREFIX}/{kind}/{topics.robot}/{key}/config": settings | shared | {"unique_id": f"{topics.robot}_{key}"}
        for (kind, key), settings in entities.items()
    }


def vacuum_state(report: Report, rooms: dict[str, str], refusal: str) -> dict[str, Any]:
    """`refusal` is that of its last command, which it has no other way to learn."""
    return {
        "state": ACTIVITIES.get(report.state or "", report.state),
        "segments": rooms,
        "battery": _percent(report.battery),
        "coverage": _percent(report.coverage),
        "reason": (refusal or report.reason or "")[:LONGEST_STATE],
    }


def _percent(share: float | None) -> int | None:
    return None if share is None else round(100 * share)
