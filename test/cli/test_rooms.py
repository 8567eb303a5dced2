import json

import numpy as np
import pytest
from flat import FLAT
from helpers import box_scene, rectangle
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sweeper_rl.cli.main import main
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_file import checked_places, load_places, save_places
from sweeper_rl.maps.room_outlines import room_labels, with_found_rooms

HOME = box_scene(8, 4, [(4.5, 0, 4.6, 3.1)])


@given(st.floats(3, 5), st.floats(0.2, 2.8), st.floats(0.7, 0.9))
def test_a_wall_with_a_door_makes_two_rooms_that_hold_all_the_floor(wall, door, width):
    scene = box_scene(8, 4, [(wall, 0, wall + 0.1, door), (wall, door + width, wall + 0.1, 4), (1, 1, 1.2, 1.2)])
    places = with_found_rooms(Places(), scene)
    left, right = sorted(map(places.room_shape, places.rooms), key=lambda shape: shape.centroid.x)
    assert left.bounds[2] == pytest.approx(wall, abs=0.35) and right.bounds[0] == pytest.approx(wall, abs=0.35)
    assert (room_labels(places, scene)[scene.free] > 0).mean() > 0.998


@pytest.fixture
def rooms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(HOME, tmp_path / "m.yaml")
    return lambda out: main(["rooms", "m.yaml", "--out", out, "--json"])


def test_a_second_run_keeps_what_the_owner_wrote_and_fills_the_gaps(rooms, tmp_path, capsys):
    path = tmp_path / "p.yaml"
    assert rooms("p.yaml") == 0
    assert json.loads(capsys.readouterr().out)["rooms"] == pytest.approx({"room_1": 18, "room_2": 13.7}, abs=0.3)
    assert len(np.unique(Image.open(tmp_path / "p.png"))) > 4

    edited = path.read_text().replace("room_1", "Lounge") + "dock: {x: 1, y: 1}  # by the socket\n"
    path.write_text(edited)
    assert rooms("p.yaml") == 0 and path.read_text() == edited

    lounge = {"Lounge": load_places(path).rooms["Lounge"]}
    owners = checked_places({"rooms": lounge, "dock": {"x": 1, "y": 1}, "keep_out": {"rug": rectangle(2, 2, 3, 3)}})
    save_places(owners, path)
    assert rooms("p.yaml") == 0
    after = load_places(path)
    assert list(after.rooms) == ["Lounge", "room_1"] and after.model_copy(update={"rooms": lounge}) == owners


@pytest.mark.parametrize("out", ["m.yaml", "other.yaml"])
def test_neither_the_map_nor_another_homes_places_are_overwritten(rooms, tmp_path, out):
    save_map(FLAT, tmp_path / "m.yaml")
    save_places(checked_places({"rooms": {"attic": rectangle(7, 7, 9, 9)}}), tmp_path / "other.yaml")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert rooms(out) == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
