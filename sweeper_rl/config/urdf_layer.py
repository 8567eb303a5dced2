"""The robot keys that a URDF adds to a config. What it cannot give is asked for, or said to be assumed."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweeper_rl.config.schema import Robot, limits
from sweeper_rl.errors import UserError

LIDAR_KEYS = "robot.lidar_x", "robot.lidar_y", "robot.lidar_yaw", "robot.lidar_flipped"
URDF_KEYS = "robot.radius", "robot.track", "robot.wheel_radius", "robot.mass", "robot.brush_width", *LIDAR_KEYS

log = logging.getLogger(__name__)


def with_geometry(layer: dict[str, Any], stated: Mapping[str, Any], before: Robot) -> dict[str, Any]:
    """A URDF fills in the keys that its own layer leaves out. `stated` is what all layers together set."""
    path = layer.get("base.urdf")
    if not (isinstance(path, str) and path):
        return layer
    if all(key in layer for key in URDF_KEYS):  # a run's config opens where its URDF is gone
        return layer
    from sweeper_rl.config.urdf import geometry  # its libraries take a second to import

    found = geometry(Path(path))
    values: dict[str, Any] = {f"robot.{name}": value for name, value in found.values.items()}
    for name, cause in found.unknown.items():
        key = f"robot.{name}"
        if key not in stated:
            raise UserError(f"URDF {path} does not give {key}, as {cause}; mend that, or set {key} in metres")
        values[key] = stated[key]
    values["robot.brush_width"] = _brush_width(values["robot.radius"])

    doubts = list(found.doubts)
    if "lidar_x" not in found.values and not any(key in stated for key in LIDAR_KEYS):
        mount = f"x {before.lidar_x:g}, y {before.lidar_y:g}, yaw {before.lidar_yaw:g}"
        doubts.append(f"no lidar link is found, so it is taken to be at {mount}; set {', '.join(LIDAR_KEYS[:3])}")
    if "robot.mass" not in values and "robot.mass" not in stated:
        doubts.append(f"it gives no usable mass, so {before.mass:g} kg is assumed; set robot.mass")
    if "robot.brush_width" not in stated:
        doubts.append(f"the roller is assumed to be {values['robot.brush_width']:.2f} m wide; set robot.brush_width")
    elif "robot.brush_width" not in layer:
        del values["robot.brush_width"]  # a guess does not replace what another layer says
    for doubt in doubts:
        log.warning("URDF %s: %s", path, doubt)
    return values | layer


def _brush_width(radius: Any) -> float:
    """Few URDFs have a roller. This is the reference robot's, made smaller to fit a smaller body."""
    reference = Robot()
    try:
        scale = min(1.0, float(radius) / reference.radius)
    except (TypeError, ValueError):  # the schema refuses such a radius, in better words
        scale = 1.0
    return round(max(reference.brush_width * scale, limits("brush_width")[0]), 5)
