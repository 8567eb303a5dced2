"""What a user's URDF says of the robot: its sizes, its lidar's mount, and its body's shapes about the axle."""

import math
import re
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import limits
from sweeper_rl.config.urdf_file import Link, Matrix, Shape, outline, read_links
from sweeper_rl.errors import UserError

LIDAR = re.compile(r"laser|lidar|scan|hokuyo|velodyne|(^|[_/])(lds|urg|sick|ld\d\d)", re.IGNORECASE)
SCAN_FRAME = re.compile(r"laser|scan|frame", re.IGNORECASE)
LIDAR_FITTING = re.compile(r"mount|bracket|holder|housing|cover|stand|support|plate|optical", re.IGNORECASE)
SMALL_PART = re.compile(rf"{LIDAR.pattern}|camera|(^|[_/])imu|sensor|caster|wheel|button|antenna", re.IGNORECASE)
SAME_AXLE = 0.005  # m
AXLE_MARGIN = 0.05  # m by which a body may end short of the axle


class Geometry(NamedTuple):
    values: dict[str, float | bool]  # the robot's keys that the file determines
    unknown: dict[str, str]  # why it does not determine `radius` or `wheel_radius`
    doubts: list[str]  # for the user to check


class Axle(NamedTuple):
    wheels: tuple[str, str]
    middle: Matrix  # xyz
    track: float
    wheel_radius: float | None


class Body(NamedTuple):
    shapes: list[Shape]  # of all but the wheels and small meshes; empty if the size is unknown
    radius: float  # about the axle's midpoint
    unknown: str  # why the size is unknown, if it is
    left_out: list[str]  # small parts whose meshes cannot be had


def geometry(path: Path) -> Geometry:
    links = read_links(path)
    axle = _find_axle(links, path)
    body = _measure_body(links, axle, path.parent)
    found = Geometry({"track": axle.track}, {}, [])
    if axle.wheel_radius:
        found.values["wheel_radius"] = axle.wheel_radius
    else:
        found.unknown["wheel_radius"] = "its wheels have no shape that can be read"
    if body.unknown:
        found.unknown["radius"] = body.unknown
    else:
        found.values["radius"] = body.radius
    if body.left_out:
        found.doubts.append(f"robot.radius leaves out {', '.join(body.left_out)}, whose meshes cannot be read")
    mass = sum(link.mass for link in links)
    if mass >= limits("mass")[0]:  # a URDF that is only for TF has token masses, or none
        found.values["mass"] = mass
    lidars = _find_lidars(links)
    if lidars:
        found.values.update(_mount(lidars[0], axle))
    if len(lidars) > 1:
        others = ", ".join(link.name for link in lidars[1:])
        found.doubts.append(f"the link {lidars[0].name} is taken as the lidar, and not {others}")
    rounded = {name: x if isinstance(x, bool) else round(float(x), 5) for name, x in found.values.items()}
    return found._replace(values=rounded)


def body_shapes(path: Path, wheel_radius: float) -> list[Shape]:
    """The body's boxes, cylinders and spheres, from the floor under the axle's midpoint. Empty if it has a mesh."""
    links = read_links(path)
    axle = _find_axle(links, path)
    shapes = _measure_body(links, axle, path.parent).shapes
    if any(shape.geometry.mesh for shape in shapes):
        return []
    shift = np.eye(4)
    shift[:3, 3] = (0, 0, axle.wheel_radius or wheel_radius) - axle.middle
    return [Shape(shape.geometry, shift @ shape.pose) for shape in shapes]


def _find_axle(links: list[Link], path: Path) -> Axle:
    rolling = [link for link in links if link.axis is not None and abs(link.axis[1]) > 0.99]
    axles = []
    for one, other in combinations(rolling, 2):
        ahead, aside, above = np.abs(one.pose[:3, 3] - other.pose[:3, 3])
        if max(ahead, above) < SAME_AXLE:
            middle = (one.pose[:3, 3] + other.pose[:3, 3]) / 2
            axles.append(Axle((one.name, other.name), middle, aside, _wheel_radius(one, path.parent)))
    if not axles:
        raise UserError(
            f"URDF {path} has no two wheels on one axle; if it is xacro, name it *.xacro, or write a robot file"
        )
    return max(axles, key=lambda axle: axle.wheel_radius or 0.0)  # casters are smaller


def _wheel_radius(wheel: Link, folder: Path) -> float | None:
    shapes = wheel.collisions + wheel.visuals
    round_parts = [shape.geometry.cylinder or shape.geometry.sphere for shape in shapes]
    radii = [part.radius for part in round_parts if part]
    if radii:
        return float(max(radii))
    try:
        points = _points(wheel.collisions or wheel.visuals, folder)
    except UserError:
        return None
    from_hub = (points - wheel.pose[:3, 3])[:, [0, 2]]
    return float(np.linalg.norm(from_hub, axis=1).max(initial=0.0))


def _measure_body(links: list[Link], axle: Axle, folder: Path) -> Body:
    """By its collision shapes. Where those show no body, by what is only drawn as well."""
    body = _measure_shapes({link.name: link.collisions for link in links}, axle, folder)
    if body is None:
        body = _measure_shapes({link.name: link.collisions + link.visuals for link in links}, axle, folder)
    return body or Body([], 0.0, "no shape in it is large enough to be the body", [])


def _measure_shapes(by_link: dict[str, list[Shape]], axle: Axle, folder: Path) -> Body | None:
    """None if they are only wheels, casters and the like, whose reach says nothing of the robot's size."""
    kept = []
    left_out = []
    radius = 0.0
    has_chassis = False
    for name, shapes in by_link.items():
        is_wheel = name in axle.wheels
        is_small = is_wheel or bool(SMALL_PART.search(name))
        for shape in shapes:
            try:
                plan = (outline(shape, folder) - axle.middle)[:, :2]
            except UserError as error:
                if not is_small:
                    return Body([], 0.0, str(error), [])
                left_out.append(name)
                continue
            radius = max(radius, _reach(plan))
            has_chassis |= not is_small and _is_chassis(plan, axle)
            if not is_wheel and not (is_small and shape.geometry.mesh):
                kept.append(shape)
    return Body(kept, radius, "", sorted(set(left_out))) if has_chassis else None


def _is_chassis(plan: Matrix, axle: Axle) -> bool:
    """Whether an outline lies over the axle's midpoint, and reaches as far from it as the wheels do."""
    over_axle = (plan.min(axis=0) < AXLE_MARGIN).all() and (plan.max(axis=0) > -AXLE_MARGIN).all()
    return bool(over_axle and _reach(plan) >= 0.8 * axle.track / 2)  # wheels may stand outside the body


def _reach(plan: Matrix) -> float:
    return float(np.linalg.norm(plan, axis=1).max())


def _points(shapes: list[Shape], folder: Path) -> Matrix:
    return np.vstack([np.zeros((0, 3)), *(outline(shape, folder) for shape in shapes)])


def _find_lidars(links: list[Link]) -> list[Link]:
    """The links that could be a scan's frame, the likeliest first."""
    named = [link for link in links if LIDAR.search(link.name)]
    named = [link for link in named if not LIDAR_FITTING.search(link.name)] or named
    # A maker's description hangs the scan's frame, often turned, below a link for the housing.
    housings = {name for link in named for name in link.ancestors}
    frames = [link for link in named if link.name not in housings]
    return sorted(frames, key=lambda link: not SCAN_FRAME.search(link.name))


def _mount(lidar: Link, axle: Axle) -> dict[str, float | bool]:
    x, y, _ = lidar.pose[:3, 3] - axle.middle
    yaw = math.atan2(lidar.pose[1, 0], lidar.pose[0, 0])
    return {"lidar_x": x, "lidar_y": y, "lidar_yaw": yaw, "lidar_flipped": bool(lidar.pose[2, 2] < 0)}
