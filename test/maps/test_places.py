import numpy as np
import pytest
from flat import FLAT, PLACES
from helpers import box_scene, config_with, rectangle
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places_file import checked_places, load_places, save_places
from sweeper_rl.maps.places_fit import fitted_zones, require_reachable
from sweeper_rl.maps.polygons import is_free
from sweeper_rl.maps.zones import Zones

CLEAN = "version: 1\ndock: {x: 1, y: 2, yaw: 0.5}\nkeep_out:\n  rug: [[2, 0], [3, 0], [3, 1], [2, 1]]\n"
POINTS = np.array([(2.5, 0.5), (1.5, 0.5), (3.8, 3.8)])


def loaded(folder, text):
    (folder / "places.yaml").write_bytes(text.encode())
    return load_places(folder / "places.yaml")


def test_a_mask_is_the_same_as_its_polygon_and_says_nothing_beyond_its_edge(tmp_path):
    save_map(box_scene(3.5, 3.5, [(2, 0, 3, 1)]), tmp_path / "mask.yaml")
    for text in (CLEAN, "version: 1\nkeep_out_mask: mask.yaml\n"):
        zones = Zones.of(loaded(tmp_path, text), box_scene())
        assert is_free(zones.walled_off(box_scene()), POINTS).tolist() == [False, True, True]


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


NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=20).filter(str.strip)


@given(NAMES | st.sampled_from(["no", "null", "1.0", "~", "a: b", "=1+1", "[x]", "007"]))
def test_any_name_is_saved_and_chosen_as_it_is(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("places") / "places.yaml"
    save_places(checked_places({"rooms": {name: rectangle(0, 0, 1, 1)}}), path)
    assert load_places(path).rooms_in(name) == (name,)


def test_rooms_are_chosen_in_order_whatever_their_case():
    assert PLACES.rooms_in('STUDY, "küche, <B>",hall,study') == ("study", "Küche, <b>", "hall")
    with pytest.raises(UserError, match="no room 'attic'; choose from 'hall', 'study', 'Küche, <b>'"):
        PLACES.rooms_named(["attic"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"dock": {"x": 1.65, "y": 0.5}}, "is in a wall"),
        ({"dock": {"x": 4.6, "y": 0.4}}, "is in the keep-out zone 'rug'"),
        ({"dock": {"x": 0.25, "y": 1, "yaw": 0}}, "no straight approach"),
        ({"keep_out": {"mat": rectangle(3.2, 1, 3.5, 2)}}, "zone 'mat' cuts the room 'Küche, <b>' off"),
        ({"keep_out": {"mat": rectangle(30, 1, 31, 2)}}, "drawn for another map"),
        ({"rooms": {"attic": rectangle(7, 7, 9, 9)}}, "drawn for another map"),
    ],
)
def test_places_that_do_not_suit_the_home_are_named(change, cause):
    config, places = config_with(), checked_places(PLACES.model_dump() | change)
    with pytest.raises(UserError, match=cause):
        site = home_site(config, FLAT, (1, 1, 0), zones=fitted_zones(places, FLAT, config.robot))
        require_reachable(places, list(places.rooms), site, config.robot)
