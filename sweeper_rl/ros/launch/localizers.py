"""The choice between Nav2's AMCL, our own localiser and the user's, and what Nav2 needs to run."""

import os
import zlib
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home
from sweeper_rl.ros.launch.arguments import Arguments
from sweeper_rl.ros.launch.programs import OTHERS, Nodes, installed

if TYPE_CHECKING:
    from sweeper_rl.maps.mapfile import MapFile


class Localizer(Enum):
    AMCL = "amcl"
    BUILTIN = "builtin"
    EXTERNAL = "external"


def choose_localizer(arguments: Arguments, nav2: Nodes) -> Localizer:
    """`nav2` is what the stack would run for AMCL. `auto` picks that where all of it is installed."""
    missing = [OTHERS[name].package for name in nav2 if not installed(name)]
    word = arguments["localizer"].lower()
    if word == "auto":
        return Localizer.BUILTIN if missing else Localizer.AMCL
    try:
        choice = Localizer(word)
    except ValueError:
        raise UserError(f"localizer should be auto, amcl, builtin or external, but is {word!r}; correct it") from None
    if choice is Localizer.AMCL and missing:
        raise UserError(f"localizer:=amcl needs {' and '.join(missing)}; install Nav2, or leave it out")
    return choice


def with_lifecycle_manager(nodes: Nodes) -> Nodes:
    """These nodes of Nav2, and the manager that activates them."""
    return nodes | {"lifecycle_manager": {"autostart": True, "node_names": list(nodes), "bond_timeout": 0.0}}


def write_map_for_nav2(path: Path, map_file: "MapFile") -> Path:
    """The YAML written out plainly. Nav2's map server forgives nothing that we do, such as an image that has moved."""
    from sweeper_rl.maps.mapfile import save_header

    _, _, yaw = map_file.origin
    if yaw:
        raise UserError(
            f"map {path} has the origin yaw {yaw:g}, which Nav2's AMCL ignores; set it to 0, or use localizer:=builtin"
        )
    plain = ros_home() / "sweeper_rl" / f"map-{zlib.crc32(os.fsencode(path)):08x}.yaml"
    plain.parent.mkdir(parents=True, exist_ok=True)
    save_header(map_file.header, plain)
    return plain
