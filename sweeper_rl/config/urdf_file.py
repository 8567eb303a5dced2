"""Reading a URDF or xacro file into links and their shapes, each placed in the frame of the root link."""

import io
import math
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import numpy as np
import xacro
import yourdfpy
from numpy.typing import NDArray

from sweeper_rl.config.meshes import find_mesh, read_vertices
from sweeper_rl.errors import UserError

MAX_BYTES = 5_000_000
Matrix = NDArray[np.float64]


class Shape(NamedTuple):
    geometry: yourdfpy.Geometry
    pose: Matrix  # 4 x 4


class Link(NamedTuple):
    name: str
    ancestors: list[str]
    pose: Matrix  # 4 x 4, with every joint at zero
    axis: Matrix | None  # about which it turns, if it does
    mass: float
    collisions: list[Shape]
    visuals: list[Shape]


def read_links(path: Path) -> list[Link]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"URDF {path} is over {MAX_BYTES // 10**6} MB; give the URDF itself")
        # Parsed here first, as yourdfpy would go on with what it can save of a file that is cut off.
        root = ElementTree.fromstring(_expanded(path) if path.suffix.lower() == ".xacro" else path.read_bytes())
        return _links(yourdfpy.URDF.load(io.BytesIO(ElementTree.tostring(root)), load_meshes=False))
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"cannot read URDF {path}: {error.strerror}; check the path") from None
    except (ElementTree.ParseError, ExpatError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise UserError(f"URDF {path} is not valid ({error}); mend it, or if it is xacro, name it *.xacro") from None


def _expanded(path: Path) -> str:
    try:
        return str(xacro.process_file(str(path)).toxml())
    except xacro.XacroException as error:
        raise UserError(
            f"xacro cannot expand {path} ({error!s:.200}); source the workspace that it needs, or give the URDF"
        ) from None


def _links(urdf: yourdfpy.URDF) -> list[Link]:
    joints = {joint.child: joint for joint in urdf.robot.joints}
    links = []
    for link in urdf.robot.links:
        ancestors = _ancestors(link.name, joints)
        pose = np.array(urdf.get_transform(link.name))
        joint = joints.get(link.name)
        turns = joint is not None and joint.type in ("continuous", "revolute")
        axis = pose[:3, :3] @ joints[link.name].axis if turns else None
        mass = (link.inertial.mass or 0.0) if link.inertial else 0.0
        collisions, visuals = _shapes(link.collisions, pose), _shapes(link.visuals, pose)
        links.append(Link(link.name, ancestors, pose, axis, mass, collisions, visuals))
    return links


def _ancestors(name: str, joints: dict[str, yourdfpy.Joint]) -> list[str]:
    ancestors: list[str] = []
    while name in joints:
        name = joints[name].parent
        if name in ancestors:
            raise ValueError(f"its joints form a loop through {name}")
        ancestors.append(name)
    return ancestors


def _shapes(elements: list[Any], link_pose: Matrix) -> list[Shape]:
    if any(x.geometry.box and len(x.geometry.box.size) != 3 for x in elements):
        raise ValueError("the size of a box is not three numbers")
    return [Shape(x.geometry, link_pose if x.origin is None else link_pose @ x.origin) for x in elements]


def outline(shape: Shape, folder: Path) -> Matrix:
    """[point, xyz] on a shape, its outermost ones among them. Raises UserError for a mesh that cannot be had."""
    geometry = shape.geometry
    rotation, centre = shape.pose[:3, :3], shape.pose[:3, 3]
    if geometry.sphere:  # its equator, however it is turned
        return np.asarray(_ring(geometry.sphere.radius) + centre)
    if geometry.box:
        points = np.array(list(product((-0.5, 0.5), repeat=3))) * geometry.box.size
    elif geometry.cylinder:
        ring = _ring(geometry.cylinder.radius)
        end = np.array([0, 0, geometry.cylinder.length / 2])
        points = np.vstack([ring - end, ring + end])
    else:
        points = _mesh_points(geometry.mesh, folder)
    return np.asarray(points @ rotation.T + centre)


def _ring(radius: float) -> Matrix:
    angles = np.linspace(0, math.tau, 72, endpoint=False)
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)]))


def _mesh_points(mesh: yourdfpy.Mesh, folder: Path) -> Matrix:
    path = find_mesh(mesh.filename or "", folder)
    if path is None:
        raise UserError(f"mesh {mesh.filename} is not found")
    scale = np.ravel(1.0 if mesh.scale is None else mesh.scale)
    if len(scale) not in (1, 3):
        raise UserError(f"mesh {mesh.filename} has a scale of {len(scale)} numbers")
    return np.asarray(read_vertices(path) * scale)
