import numpy as np
import pytest
from helpers import box_scene

from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places import load_places
from sweeper_rl.maps.polygons import is_free

CLEAN = "version: 1\ndock: {x: 1, y: 2, yaw: 0.5}\nkeep_out:\n  rug: [[2, 0], [3, 0], [3, 1], [2, 1]]\n"
POINTS = np.array([(2.5, 0.5), (1.5, 0.5), (3.8, 3.8)])


def loaded(folder, text):
    (folder / "places.yaml").write_bytes(text.encode())
    return load_places(folder / "places.yaml")


def test_a_mask_is_the_same_as_its_polygon_and_says_nothing_beyond_its_edge(tmp_path):
    save_map(box_scene(3.5, 3.5, [(2, 0, 3, 1)]), tmp_path / "mask.yaml")
    for text in (CLEAN, "version: 1\nkeep_out_mask: mask.yaml\n"):
        assert is_free(loaded(tmp_path, text).walled_off(box_scene()), POINTS).tolist() == [False, True, True]


def test_a_file_as_people_save_it(tmp_path):
    typed = "\ufeff# My flat\n\n" + CLEAN.replace("dock", "Dock").replace("x:", "X:") + "rooms:\n"
    assert loaded(tmp_path, typed.replace("\n", "\r\n")) == loaded(tmp_path, CLEAN)
    assert loaded(tmp_path, CLEAN).dock.pose == (1, 2, 0.5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1\n", "", "has no version"),
        ("keep_out", "keepout", "unknown key keepout; use one of: dock"),
        ("y: 2", "y: two", "dock.y"),
        ("[3, 0], [3, 1]", "[3, 1], [3, 0]", "keep_out.rug: the polygon crosses itself"),
        (", [3, 1], [2, 1]", "", "keep_out.rug: the polygon has no area"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    with pytest.raises(UserError, match=cause):
        loaded(tmp_path, CLEAN.replace(old, new))
