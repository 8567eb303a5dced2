"""`sweeper map`."""

import json
import math
from argparse import Namespace

import numpy as np

from sweeper_rl.config.load import load_config
from sweeper_rl.core.geometry import between
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.picture import draw_reach
from sweeper_rl.files import replacing
from sweeper_rl.maps.floor import find_reach, is_too_large, require_small_enough
from sweeper_rl.maps.mapfile import read_map_file
from sweeper_rl.maps.scene import Scene


def run(arguments: Namespace) -> int:
    config = load_config(arguments.config, arguments.robot, arguments.changes)
    start = arguments.start
    if start and not all(map(math.isfinite, start)):
        raise UserError("--start should be three finite numbers; correct it")
    map_file = read_map_file(arguments.map)
    scene = map_file.scene()
    require_small_enough(scene)  # as every other command gets it: turned by the origin's yaw
    as_drawn = Scene.from_grid(map_file.free, map_file.resolution, (0.0, 0.0))
    if not is_too_large(as_drawn):  # the image's own grid is better, as turning it blurs the walls
        scene = as_drawn
        start = between(map_file.origin, start) if start else None
    start = start[:2] if start else None
    reach = find_reach(scene, config.robot, start)
    if arguments.out:
        with replacing(arguments.out) as scratch:
            draw_reach(reach, np.reshape(start or [], (-1, 2))).save(scratch, "PNG")
    height, width = map_file.free.shape
    free = int(map_file.free.sum()) * map_file.resolution**2
    if arguments.json:
        sizes = {"width": width, "height": height, "resolution": map_file.resolution}
        print(json.dumps(sizes | {"free_m2": free, "reachable_m2": reach.area, "warnings": map_file.warnings}))
    else:
        size = f"{width} x {height} pixels of {map_file.resolution:g} m"
        print(f"{size}: {free:.1f} m^2 free, {reach.area:.1f} reachable")
        for text in map_file.warnings:
            print(f"warning: {text}")
    return 0
