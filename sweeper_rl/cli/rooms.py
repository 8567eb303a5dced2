"""`sweeper rooms`."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.places_picture import draw_places
from sweeper_rl.files import replacing
from sweeper_rl.maps.floor import require_small_enough
from sweeper_rl.maps.mapfile import read_map_file, read_mask_file
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_file import load_places, save_places
from sweeper_rl.maps.places_fit import fitted_zones
from sweeper_rl.maps.room_outlines import room_labels, with_found_rooms


def run(arguments: Namespace) -> int:
    config = load_config(arguments.config, arguments.robot, arguments.changes)
    out: Path = arguments.out.expanduser()
    map_file = read_map_file(arguments.map)
    scene = map_file.scene()
    require_small_enough(scene)
    if out.resolve() == Path(arguments.map).expanduser().resolve():
        raise UserError(f"--out {out} is the map itself; choose another name, such as places.yaml")
    before = load_places(out) if out.exists() and out.stat().st_size else Places()
    zones = fitted_zones(before, scene, config.robot)
    places = with_found_rooms(before, scene)

    images = [Path(map_file.header.image)]
    if places.keep_out_mask:
        images.append(read_mask_file(places.keep_out_mask).image)
    picture = out.with_suffix(".png")
    if picture.resolve() in [path.resolve() for path in (*images, out)]:
        picture = out.with_suffix(".rooms.png")
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(picture) as scratch:
        draw_places(scene, places, zones).save(scratch, "PNG")
    if places != before:  # writing it anew would lose the owner's comments
        save_places(places, out)

    pixels = np.bincount(room_labels(places, scene)[scene.free], minlength=len(places.rooms) + 1)[1:]
    areas = dict(zip(places.rooms, (pixels * scene.resolution**2).round(2).tolist(), strict=True))
    new = [name for name in places.rooms if name not in before.rooms]
    if arguments.json:
        print(json.dumps({"rooms": areas, "new": new, "places": str(out), "picture": str(picture)}))
        return 0
    for name, area in areas.items():
        print(f"{area:7.1f} m^2  {name}{'' if name in new else '  (kept)'}")
    print(f"Look at {picture}, and give the rooms their names in {out}")
    return 0
