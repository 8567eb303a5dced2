"""The reference URDF, resized to a robot config and, where the user has a URDF, given its shape."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from transforms3d.euler import mat2euler

from sweeper_rl.config.schema import Robot
from sweeper_rl.files import share

if TYPE_CHECKING:
    from sweeper_rl.config.urdf_file import Shape

log = logging.getLogger(__name__)


def describe(robot: Robot, own_urdf: str = "") -> str:
    """Wheels, casters and inertia are always ours: many URDFs tip over or drag when simulated as they stand."""
    root = ElementTree.parse(share("urdf", "sweeper.urdf")).getroot()
    reference = Robot()
    heavier = robot.mass / reference.mass
    larger = robot.radius / reference.radius

    def edit(path: str, attribute: str, *values: float | None, scale: float = 1.0) -> None:
        """Replace the leading numbers that are given, and scale the others."""
        for element in root.findall(path):
            numbers = [float(word) * scale for word in element.attrib[attribute].split()]
            numbers[: len(values)] = [old if new is None else new for old, new in zip(numbers, values, strict=False)]
            element.set(attribute, " ".join(f"{number:.7g}" for number in numbers))

    edit(".//mass", "value", scale=heavier)
    for moment in ("ixx", "iyy", "izz"):
        edit(".//inertia", moment, scale=heavier * larger**2)
    edit("link[@name='base_link']/inertial/origin", "xyz", scale=larger)
    edit("link[@name='base_link']//cylinder", "radius", robot.radius)
    edit("link[@name='roller']//box", "size", robot.brush_depth, robot.brush_width)
    edit("joint[@name='roller_joint']/origin", "xyz", robot.brush_offset)
    half_track = robot.track * robot.track_scale / 2
    edit("joint[@name='laser_joint']/origin", "xyz", robot.lidar_x, robot.lidar_y)
    edit("joint[@name='laser_joint']/origin", "rpy", math.pi if robot.lidar_flipped else 0, 0, robot.lidar_yaw)
    for name, side in (("left_wheel", 1), ("right_wheel", -1)):
        edit(f"link[@name='{name}']//*[@radius]", "radius", robot.wheel_radius)
        edit(f"joint[@name='{name}_joint']/origin", "xyz", None, side * half_track, robot.wheel_radius)
    for name, side in (("skid", 1), ("caster", -1)):
        edit(f"joint[@name='{name}_joint']/origin", "xyz", side * 0.14 * larger)
    shapes = _own_shapes(Path(own_urdf), robot) if own_urdf else []
    if shapes:
        _reshape(root.findall("link[@name='base_link']")[0], shapes)
    return ElementTree.tostring(root, encoding="unicode")


def _own_shapes(path: Path, robot: Robot) -> list["Shape"]:
    if not path.exists():  # a run holds the robot's sizes, and may have moved to another machine
        log.warning("URDF %s is gone, so the simulated body is a cylinder of robot.radius; correct base.urdf", path)
        return []
    from sweeper_rl.config.urdf import body_shapes  # its libraries take a second to import

    return body_shapes(path, robot.wheel_radius)


def _reshape(link: ElementTree.Element, shapes: list["Shape"]) -> None:
    for old in link.findall("visual") + link.findall("collision"):
        link.remove(old)
    for shape in shapes:
        origin = ElementTree.Element("origin", xyz=_words(shape.pose[:3, 3]), rpy=_words(mat2euler(shape.pose[:3, :3])))
        geometry = ElementTree.Element("geometry")
        geometry.append(_primitive(shape))
        ElementTree.SubElement(link, "collision").extend([origin, geometry])
        ElementTree.SubElement(link, "visual").extend([origin, geometry, ElementTree.Element("material", name="shell")])


def _primitive(shape: "Shape") -> ElementTree.Element:
    box, cylinder = shape.geometry.box, shape.geometry.cylinder
    if box:
        return ElementTree.Element("box", size=_words(box.size))
    if cylinder:
        return ElementTree.Element("cylinder", radius=str(cylinder.radius), length=str(cylinder.length))
    return ElementTree.Element("sphere", radius=str(shape.geometry.sphere.radius))


def _words(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.6f}" for number in numbers)


def joint_origins(urdf: str) -> dict[str, tuple[float, ...]]:
    """Where each link hangs on base_link."""
    joints = ElementTree.fromstring(urdf).findall("joint")
    return {
        joint.findall("child")[0].attrib["link"]: tuple(map(float, joint.findall("origin")[0].attrib["xyz"].split()))
        for joint in joints
    }
