"""Finding and reading the mesh files that a URDF names."""

import os
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray

from sweeper_rl.errors import UserError

MAX_BYTES = 200_000_000


def find_mesh(name: str, folder: Path) -> Path | None:
    """`name` is a path or a URI, and `folder` is the URDF's."""
    scheme, _, rest = name.partition("://")
    if scheme in ("package", "model"):
        places = _places_of_package_file(Path(rest), folder)
    else:
        places = [folder / name.removeprefix("file://")]
    return next(filter(Path.is_file, places), None)


def _places_of_package_file(path: Path, folder: Path) -> list[Path]:
    """`path` starts with the package's name. The package may lie near the URDF, or be installed and sourced."""
    above = [folder, *folder.parents]
    installed = [Path(prefix, "share") for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if prefix]
    by_name = [root / path for root in above + installed]
    # A clone's folder need not have the package's name.
    around_urdf = [root.joinpath(*path.parts[1:]) for root in above[:3]]
    return by_name + around_urdf


def read_vertices(path: Path) -> NDArray[np.float64]:
    """[vertex, xyz], in metres where the file states its unit."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"mesh {path} is over {MAX_BYTES // 10**6} MB")
    try:
        scene = trimesh.load_scene(path, skip_materials=True)
        if scene.units:
            scene = scene.convert_units("meters")
        vertices = np.asarray(scene.to_mesh().vertices, np.float64)
    except Exception as error:  # each format's parser has errors of its own
        raise UserError(f"mesh {path} cannot be read ({error!s:.60})") from None
    if not (len(vertices) and np.isfinite(vertices).all()):
        raise UserError(f"mesh {path} holds no shape")
    return vertices
