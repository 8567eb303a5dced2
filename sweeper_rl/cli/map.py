"""`sweeper map`."""

import json
import math
from argparse import Namespace

import numpy as np

from sweeper_rl.config.load import load_config
from sweeper_rl.core.floor import survey
from sweeper_rl.core.mapfile import read_map_file
from sweeper_rl.core.world import Site
from sweeper_rl.errors import UserError
from sweeper_rl.files import replacing
from sweeper_rl.study.picture import draw_episode_picture


def run(arguments: Namespace) -> int:
    config, start = load_config(arguments.config, arguments.robot, arguments.changes), arguments.start
    if start and not all(map(math.isfinite, start)):
        raise UserError("--start should be three finite numbers; correct it")
    found = read_map_file(arguments.map)
    floor = survey(found.scene, config.robot, (start[0], start[1]) if start else None)
    if arguments.out:
        path, nothing = np.array([[*start, 0]] if start else np.zeros((0, 4))), np.zeros((0, 2))
        picture = draw_episode_picture(Site(found.scene, floor, 0, False), 0 * floor.bits, path, nothing, nothing)
        with replacing(arguments.out) as scratch:
            picture.save(scratch, "PNG")
    (height, width), resolution = found.shape, found.scene.resolution
    if arguments.json:
        sizes = {"width": width, "height": height, "resolution": resolution}
        print(json.dumps(sizes | {"free_m2": found.free_area, "reachable_m2": floor.area, "warnings": found.warnings}))
    else:
        print(
            f"{width} x {height} pixels of {resolution:g} m: {found.free_area:.1f} m^2 free, {floor.area:.1f} reachable"
        )
        print(*(f"warning: {text}\n" for text in found.warnings), sep="", end="")
    return 0
