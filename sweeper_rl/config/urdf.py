"""A user's URDF: its geometry as robot keys, and its collision shapes about the axle. Meshes are not read."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from transforms3d.euler import euler2mat, mat2euler

from sweeper_rl.config.schema import Robot
from sweeper_rl.errors import UserError

MAX_BYTES = 5_000_000
Matrix = NDArray[np.float64]


class Model(NamedTuple):
    links: dict[str, Element]
    poses: dict[str, Matrix]  # 4 x 4, from the floor under the axle's midpoint
    wheels: tuple[str, str]
    wheel_radius: float | None


def geometry(path: Path) -> dict[str, Any]:
    """The robot keys that the file determines."""
    with _reading(path):
        links, poses, wheels, wheel_radius = model = _model(path)
        found: dict[str, float] = {"track": abs(poses[wheels[0]][1, 3] - poses[wheels[1]][1, 3])}
        if wheel_radius:
            found["wheel_radius"] = wheel_radius
        if (mass := sum(float(x.attrib["value"]) for link in links.values() for x in link.iter("mass"))) >= 0.5:
            found["mass"] = mass
        reach = max((np.hypot(*_outline(shape, pose)[:2]).max() for pose, shape in _shapes(model, ())), default=0.0)
        if any(_shapes(model, wheels)) and not _has_mesh_body(model):
            scale = min(reach / Robot().radius, 1.0)  # few URDFs have a roller; ours must not outgrow the body
            found |= {"radius": reach, "brush_width": Robot().brush_width * scale}
        lidar = next((poses[name] for name in poses if re.search("laser|lidar|scan", name, re.IGNORECASE)), np.eye(4))
        found |= {"lidar_x": lidar[0, 3], "lidar_y": lidar[1, 3], "lidar_yaw": math.atan2(lidar[1, 0], lidar[0, 0])}
        return {name: round(float(x), 5) for name, x in found.items()} | {"lidar_flipped": bool(lidar[2, 2] < 0)}


def body_shapes(path: Path) -> list[list[Element]]:
    """An origin and a geometry for each box, cylinder and sphere but the wheels. Empty if the body is a mesh."""
    with _reading(path):
        model, result = _model(path), []
        for pose, shape in () if _has_mesh_body(model) else _shapes(model, model.wheels):
            xyz, rpy = (" ".join(f"{x:.6f}" for x in part) for part in (pose[:3, 3], mat2euler(pose[:3, :3])))
            result.append([Element("origin", xyz=xyz, rpy=rpy), Element("geometry")])
            result[-1][1].append(shape)
        return result


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"cannot read URDF {path}: {error.strerror}; check the path") from None
    except (ElementTree.ParseError, KeyError, IndexError, ValueError) as error:
        raise UserError(f"URDF {path} is not valid ({error}); mend it, or expand it with xacro") from None


def _model(path: Path) -> Model:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"URDF {path} is over {MAX_BYTES // 10**6} MB; give the URDF itself")
    root = ElementTree.parse(path).getroot()
    links = {link.attrib["name"]: link for link in root.findall("link")}
    joints = {joint.findall("child")[0].attrib["link"]: joint for joint in root.findall("joint")}
    poses: dict[str, Matrix] = {name: np.eye(4) for name in links if name not in joints}
    for _ in joints:
        for child, joint in joints.items():
            if child not in poses and (parent := joint.findall("parent")[0].attrib["link"]) in poses:
                poses[child] = poses[parent] @ _origin(joint)
    rolling = [
        child
        for child, joint in joints.items()
        if joint.get("type") in ("continuous", "revolute")
        and abs(poses[child][1, :3] @ _numbers(joint.find("axis"), "xyz", "1 0 0")) > 0.99
    ]
    pairs = [(a, b) for a, b in combinations(rolling, 2) if np.abs(poses[a] - poses[b])[[0, 2], 3].max() < 0.005]
    if not pairs:
        raise UserError(f"URDF {path} has no two wheels on one axle; expand it with xacro, or write a robot file")
    wheels = max(pairs, key=lambda pair: _radius(links[pair[0]]) or 0.0)  # casters are smaller
    radius, axle = _radius(links[wheels[0]]), np.eye(4)
    axle[:3, 3] = (0, 0, radius or Robot().wheel_radius) - (poses[wheels[0]][:3, 3] + poses[wheels[1]][:3, 3]) / 2
    return Model(links, {name: axle @ pose for name, pose in poses.items()}, wheels, radius)


def _numbers(element: Element | None, attribute: str, default: str = "0 0 0") -> Matrix:
    return np.array((default if element is None else element.get(attribute, default)).split(), float).reshape(3)


def _origin(element: Element) -> Matrix:
    origin, pose = element.find("origin"), np.eye(4)
    pose[:3, :3], pose[:3, 3] = euler2mat(*_numbers(origin, "rpy")), _numbers(origin, "xyz")
    return pose


def _radius(link: Element) -> float | None:
    return max((float(shape.attrib["radius"]) for shape in link.iterfind("*/geometry/*[@radius]")), default=None)


def _has_mesh_body(model: Model) -> bool:
    """Then the other shapes say nothing of the robot's size."""
    bodies = [link for name, link in model.links.items() if re.search("base_link|chassis|body", name)]
    return any(link.findall("collision/geometry/mesh") for link in bodies)


def _shapes(model: Model, but: tuple[str, ...]) -> Iterator[tuple[Matrix, Element]]:
    for name, pose in model.poses.items():
        for collision in () if name in but else model.links[name].findall("collision"):
            for shape in collision.findall("geometry/*"):
                if shape.tag in ("box", "cylinder", "sphere"):
                    yield pose @ _origin(collision), shape


def _outline(shape: Element, pose: Matrix) -> Matrix:
    """[xyz, point] around a shape."""
    if shape.tag == "box":
        corners = np.array(list(product((-0.5, 0.5), repeat=3))) * _numbers(shape, "size")
        return np.asarray(pose[:3, :3] @ corners.T + pose[:3, 3:])
    angles, radius = np.linspace(0, math.tau, 72), float(shape.attrib["radius"])
    ring = radius * np.array([np.cos(angles), np.sin(angles), 0 * angles])
    if shape.tag == "sphere":
        return np.asarray(ring + pose[:3, 3:])
    end = np.array([[0], [0], [float(shape.attrib["length"]) / 2]])
    return np.asarray(pose[:3, :3] @ np.hstack([ring - end, ring + end]) + pose[:3, 3:])
