"""A map that grows: its canvas, its frontiers, its walls, and the files that are kept of it."""

import math
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.errors import UserError
from sweeper_rl.maps.built_home import BuiltHome
from sweeper_rl.maps.canvas import Canvas, Fence, canvas_for
from sweeper_rl.maps.floor import BORDER, CELL, TILE, fine_grid
from sweeper_rl.maps.frontiers import find_frontiers
from sweeper_rl.maps.growing_walls import GrowingWalls
from sweeper_rl.maps.live_map import FREE, OCCUPIED, UNKNOWN, LiveMap, grown
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.maps.places_fit import fitted_zones

FAR_FENCE = Fence(0.0, 0.0, 100.0)
seeds = st.integers(0, 10_000)


def room(gap=0.0, origin=(0.0, 0.0)):
    """Three metres square, with a gap in the middle of its right wall."""
    pixels = np.full((62, 62), OCCUPIED, np.int8)
    pixels[1:-1, 1:-1] = FREE
    half = round(gap / 0.1)
    pixels[31 - half : 31 + half, -1] = UNKNOWN
    return LiveMap(pixels, 0.05, origin)


def drawn(live, fence=FAR_FENCE):
    canvas = Canvas(canvas_for(live, fence), fence)
    canvas.draw(live)
    return canvas


def frontier_places(canvas):
    tiles = np.argwhere(find_frontiers(canvas.picture, radius=0.17))
    return (tiles[:, ::-1] - BORDER + 0.5) * TILE + canvas.grid.origin


@given(seeds, st.integers(0, 5))
def test_a_grown_mask_is_scipys(seed, reach):
    mask = np.random.default_rng(seed).random((9, 14)) < 0.05
    assert np.array_equal(grown(mask, reach), ndimage.maximum_filter(mask, 2 * reach + 1, mode="constant"))


@given(seeds, st.floats(-20, 20), st.floats(-20, 20))
def test_the_canvas_holds_the_whole_map_wherever_its_origin_is(seed, x, y):
    pixels = np.random.default_rng(seed).choice(np.int8([FREE, OCCUPIED]), (30, 50))
    live = LiveMap(pixels, 0.05, (x, y))
    picture = live.resampled(canvas_for(live, FAR_FENCE))
    centres = live.grid.centres(*np.indices(pixels.shape).reshape(2, -1))
    assert np.array_equal(picture.pixels[picture.grid.holding(centres)], pixels.ravel())


@given(seeds)
def test_walls_that_are_drawn_bit_by_bit_have_the_clearance_of_the_whole(seed):
    rng, whole = np.random.default_rng(seed), room()
    for row, column in rng.integers(0, 55, (4, 2)):
        whole.pixels[row : row + 6, column : column + 6] = OCCUPIED
    canvas = Canvas(canvas_for(whole, FAR_FENCE), FAR_FENCE)
    walls = GrowingWalls(canvas.scene(), 0.4)
    for columns in (*np.sort(rng.integers(5, 60, 2)), 62):
        for window in canvas.draw(LiveMap(whole.pixels[:, :columns], 0.05, whole.origin)).windows:
            walls.redraw(canvas.picture, window)
    free, _ = fine_grid(canvas.scene())
    assert np.array_equal(walls.free, free) and 1 < free.sum() * CELL**2 / (whole.free.sum() * 0.05**2) < 1.06
    exact = np.maximum(ndimage.distance_transform_edt(free) - 0.5, 0) * CELL
    np.testing.assert_allclose(walls.clearance.clip(max=0.5), exact.clip(max=0.5), atol=1e-5)


@pytest.mark.parametrize("origin", [(0.0, 0.0), (0.09, -1.3)], ids=["inside", "at the canvas's edge"])
def test_a_doorway_is_a_frontier_and_a_crack_is_not(origin):
    places = frontier_places(drawn(room(0.8, origin))) - origin
    assert len(places) and np.abs(places - (3.0, 1.55)).max() < 0.65
    assert not len(frontier_places(drawn(room(0.2, origin))))


def test_stripes_between_beams_are_floor_but_a_shadow_is_not():
    live = room()
    live.pixels[10:50, 20:40:2] = live.pixels[5:15, 45:55] = UNKNOWN
    filled = live.without_stripes()
    assert filled.free[10:50, 20:40].all() and filled.unknown[5:15, 45:55].all()


def test_beyond_the_fence_is_neither_floor_nor_frontier():
    canvas = drawn(room(0.8), Fence(0.5, 1.5, 2.0))
    places = canvas.grid.centres(*np.nonzero(canvas.picture.free))
    assert canvas.reaches_the_fence and 1.9 < np.hypot(*(places - (0.5, 1.5)).T).max() <= 2.0
    assert not len(frontier_places(canvas))


def test_the_saved_map_is_nav2s_with_grey_for_the_unknown_and_its_places_fit_it(tmp_path):
    live = room(0.8, (-1.0, 2.0))
    live.pixels[20:30, 20:30] = UNKNOWN
    home = BuiltHome(tmp_path / "new", Robot())
    home.save(live, start=(-0.75, 4.5, 0.0))  # with its back to a wall
    assert sorted(os.listdir(home.folder)) == ["map.png", "map.yaml", "places.yaml"]
    assert set(np.unique(Image.open(home.folder / "map.png"))) == {0, 205, 254}
    scene, places = load_map(home.map_file), load_places(home.places_file)
    assert scene.free.sum() == live.free.sum() and scene.origin == pytest.approx((-1.0, 2.0))
    assert places.dock.pose == pytest.approx((-0.75, 4.5, math.pi), abs=0.001) and len(places.rooms) == 1
    assert not fitted_zones(places, scene, Robot())


@pytest.mark.parametrize("name", ["map.yaml", "map.png", "places.yaml"])
@pytest.mark.parametrize("has_saved", [False, True])
def test_a_file_of_the_owners_is_never_overwritten(tmp_path, name, has_saved):
    home = BuiltHome(tmp_path, Robot())
    for _ in range(2 * has_saved):
        home.save(room(), (1.0, 1.0, 0.0), with_rooms=False)
    (tmp_path / name).write_text("mine")
    os.utime(tmp_path / name, (1, 1))
    with pytest.raises(UserError, match="did not write"):
        home.save(room(), (1.0, 1.0, 0.0))
    assert (tmp_path / name).read_text() == "mine"
