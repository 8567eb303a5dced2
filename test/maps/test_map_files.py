import math
from contextlib import nullcontext

import numpy as np
import pytest
from helpers import box_scene
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from sweeper_rl.cli.main import main
from sweeper_rl.config.schema import Config, Robot
from sweeper_rl.core.discs import dilate
from sweeper_rl.core.geometry import compose
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import survey
from sweeper_rl.maps.mapfile import load_map, save_map
from sweeper_rl.maps.scene import Scene

HEADER = {"image": "m.png", "resolution": 0.1, "origin": [1, 2, 0], "negate": 0, "occupied_thresh": 0.65}


def write(folder, pixels, **changes):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / "m.png")
    header = HEADER | {"free_thresh": 0.196} | changes
    (folder / "m.yaml").write_text("".join(f"{key}: {value}\n" for key, value in header.items() if value is not None))
    return folder / "m.yaml"


def centres(scene):
    return (np.argwhere(scene.free)[:, ::-1] + 0.5) * scene.resolution + scene.origin


def test_the_top_row_of_the_image_is_furthest_in_y(tmp_path):
    assert centres(load_map(write(tmp_path, [[0, 254], [0, 0], [0, 0]]))) == pytest.approx(np.array([[1.15, 2.25]]))


def test_unexplored_grey_is_never_floor(tmp_path, caplog):
    assert load_map(write(tmp_path, [[205, 254]], free_thresh=0.25)).free.sum() == 1
    assert "grey" in caplog.text


@pytest.mark.parametrize(
    ("pixels", "changes"),
    [
        ([[0, 254, 254]], {"negate": 1}),
        ([[0, 100, 255]], {"mode": "raw"}),
        ([[[254, 254, 254, 255], [254, 254, 254, 0]]], {}),
        ([[254, 0]], {"image": "/home/someone/m.png"}),
    ],
)
def test_other_forms(tmp_path, pixels, changes):
    assert centres(load_map(write(tmp_path, pixels, **changes))) == pytest.approx(np.array([[1.05, 2.05]]))


@given(st.floats(-math.pi, math.pi))
def test_a_rotated_map_lands_where_its_origin_says(tmp_path_factory, yaw):
    pixels = np.zeros((60, 80))
    pixels[10:20, 40:70] = pixels[20:40, 40:50] = 254
    upright = centres(load_map(write(tmp_path_factory.mktemp("m"), pixels, origin=[0, 0, 0])))
    turned = centres(load_map(write(tmp_path_factory.mktemp("m"), pixels, origin=[1, 2, yaw])))
    assert turned.mean(axis=0) == pytest.approx(compose((1, 2, yaw), (*upright.mean(axis=0), 0))[:2], abs=0.03)
    assert len(turned) == pytest.approx(len(upright), rel=0.03)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resolution": None}, "resolution: field required"),
        ({"origin": "[0, 0, nan]"}, "origin.*0 for a yaw of nan"),
        ({"image": "gone.png"}, "cannot read map image"),
        ({"image": "m.yaml"}, "cannot read map image"),
        ({"negate": 1}, "no free cell"),
    ],
)
def test_a_bad_map_is_refused(tmp_path, changes, cause):
    with pytest.raises(UserError, match=cause):
        load_map(write(tmp_path, [[254]], **changes))


@given(st.integers(0, 1000))
def test_a_scene_survives_a_file_and_its_walls_enclose_it(tmp_path_factory, seed):
    scene = Scene.from_grid(np.random.default_rng(seed).random((9, 13)) < 0.6, 0.05, (-1.3, 0.2))
    path = tmp_path_factory.mktemp("m") / "m.yaml"
    save_map(scene, path)
    assert centres(load_map(path)) == pytest.approx(centres(scene))
    edges = np.diff(scene.free, axis=0).sum() + np.diff(scene.free, axis=1).sum()
    assert np.abs(np.diff(scene.walls, axis=1)).sum() == pytest.approx(edges * 0.05)


def test_reachable_floor_leaves_out_the_strip_along_walls():
    side, corners = 4 - 2 * 0.0375, (4 - math.pi) * 0.15**2
    assert survey(box_scene(), Robot()).area == pytest.approx(side**2 - corners, rel=0.002)


@pytest.mark.parametrize(("door", "whole"), [(0.35, False), (0.45, True)])
def test_a_door_counts_only_if_the_body_fits(door, whole):
    scene = box_scene(blocks=[(2, 0, 2.05, 2), (2, 2 + door, 2.05, 4)])
    assert (survey(scene, Robot(), (1, 1)).area > 14) == whole


def test_memory_follows_the_floor_and_not_the_canvas():
    canvas = np.zeros((2000, 2000), bool)
    canvas[900:980, 900:980] = True
    assert survey(Scene.from_grid(canvas, 0.05, (-50, -50)), Robot()).bits.shape == (44, 44)


@pytest.mark.parametrize(
    ("start", "cause"), [((0.35, 0.35), "inside a wall"), ((9, 9), "off the map"), ((0.15, 0.15), "closed pocket")]
)
def test_a_bad_start_is_refused(start, cause):
    with pytest.raises(UserError, match=cause):
        survey(box_scene(blocks=[(0.3, 0, 0.4, 0.4), (0, 0.3, 0.4, 0.4)]), Robot(), start)


def test_a_map_with_no_room_for_the_robot_is_refused():
    with pytest.raises(UserError, match="no reachable floor"):
        survey(box_scene(0.3, 4), Robot())


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 200), st.floats(0, 12))
def test_packed_dilation_equals_scipys(seed, rows, columns, radius):
    mask, away = np.random.default_rng(seed).random((rows, columns)) < 0.01, np.arange(-13, 14)
    disc = np.hypot(away[:, None], away) <= radius
    assert (dilate(mask, disc[13:, 13:]) == ndimage.binary_dilation(mask, disc)).all()


@pytest.mark.parametrize(
    ("pixels", "too_large"),
    [(np.ones((20, 140)), True), (abs(np.arange(110)[:, None] + np.arange(110) - 110) < 10, False)],
    ids=["small until turned", "large until turned"],
)
def test_map_and_eval_agree_on_what_is_too_large(tmp_path, monkeypatch, capsys, pixels, too_large):
    monkeypatch.setattr("sweeper_rl.maps.floor.MAX_AREA", 100)
    path = write(tmp_path, 254 * pixels, origin=[0, 0, math.pi / 4])
    with pytest.raises(UserError, match="spans over") if too_large else nullcontext():
        home_site(Config(), load_map(path))
    assert main(["map", str(path)]) == (2 if too_large else 0)
    assert ("spans over" in capsys.readouterr().err) == too_large
