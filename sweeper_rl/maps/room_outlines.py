"""Rooms as polygons that an owner can edit."""

import itertools

import numpy as np
import shapely
from skimage import measure, segmentation

from sweeper_rl.core.types import Ints
from sweeper_rl.maps.entries import Corners
from sweeper_rl.maps.places import MAX_PLACES, Places, plain_name
from sweeper_rl.maps.polygons import corners_of, pixels_under
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.splitting import SMALLEST_ROOM, split_into_rooms

INTO_THE_WALLS = 0.1  # m, so that an outline with few corners still holds all of its floor
ROUGHNESS = 0.06  # m


def with_found_rooms(places: Places, scene: Scene) -> Places:
    """The rooms that are there stay as they are. The floor outside them is split into new ones."""
    labels = split_into_rooms(scene)
    if places.rooms:
        taken = room_labels(places, scene) > 0
        labels = measure.label(np.where(taken, 0, labels))
        is_small = np.bincount(labels.ravel()) * scene.resolution**2 < SMALLEST_ROOM
        labels[is_small[labels]] = 0
    used = set(map(plain_name, places.rooms))
    names = (name for number in itertools.count(1) if (name := f"room_{number}") not in used)
    found = dict(zip(names, _outlines(labels, scene)[: MAX_PLACES - len(places.rooms)], strict=False))
    return places.model_copy(update={"rooms": places.rooms | found})


def room_labels(places: Places, scene: Scene) -> Ints:
    """[row, column] over the scene's pixels: each room's place in the file, from 1, and 0 for what is in none."""
    labels = np.zeros(scene.free.shape, int)
    for number, name in enumerate(places.rooms, 1):
        labels[pixels_under(scene, places.room_shape(name))] = number
    return labels


def _outlines(labels: Ints, scene: Scene) -> list[Corners]:
    grown = segmentation.expand_labels(labels, INTO_THE_WALLS / scene.resolution)
    grown[scene.free] = labels[scene.free]
    outlines = []
    for room in measure.regionprops(grown):
        rings = measure.find_contours(np.pad(room.image_filled, 1), fully_connected="high")
        corner = np.array(room.bbox[:2]) - 0.5  # less the padding, and to the pixel's centre
        parts = [shapely.Polygon((ring + corner)[:, ::-1] * scene.resolution + scene.origin) for ring in rings]
        outlines.append(corners_of(max(parts, key=lambda part: part.area).simplify(ROUGHNESS)))
    return outlines
