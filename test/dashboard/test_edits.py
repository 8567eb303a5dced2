import math

import pytest
from flat import KITCHEN, PLACES
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.dashboard.edits import MergeRooms, RenameRoom, SplitRoom
from sweeper_rl.dashboard.segments import numbered_rooms
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places_file import checked_places


@given(st.floats(2, 3), st.floats(0.7, 1.3), st.floats(0, math.tau), st.floats(0.05, 3))
def test_a_split_keeps_all_the_floor_and_a_merge_undoes_it(x, y, angle, length):
    line = [(x, y), (x + length * math.cos(angle), y + length * math.sin(angle))]
    split = SplitRoom(room="Study", line=line, name="nook").applied_to(PLACES)
    whole, larger, smaller = PLACES.room_shape("study"), split.room_shape("study"), split.room_shape("nook")
    assert larger.area >= smaller.area - 0.01 and larger.area + smaller.area == pytest.approx(whole.area, abs=0.01)
    merged = MergeRooms(rooms=("study", "nook")).applied_to(split)
    assert list(merged.rooms) == list(PLACES.rooms)
    assert merged.room_shape("study").symmetric_difference(whole).area < 0.02


def test_a_cut_goes_only_as_far_as_it_must():
    horseshoe = checked_places({"rooms": {"u": [(0, 0), (5, 0), (5, 4), (4, 4), (4, 1), (1, 1), (1, 4), (0, 4)]}})
    split = SplitRoom(room="u", line=[(0.1, 2), (0.9, 2)], name="arm").applied_to(horseshoe)
    assert split.room_shape("arm").bounds == (0, 2, 1, 4)
    with pytest.raises(UserError, match="into 3 parts"):
        SplitRoom(room="u", line=[(0, 2), (5, 2)], name="arm").applied_to(horseshoe)


def test_a_room_keeps_its_number_and_no_other_ever_gets_it(tmp_path):
    def numbers(places):
        return numbered_rooms(places, tmp_path / "segments.json")

    assert numbers(PLACES) == {"1": "hall", "2": "study", "3": KITCHEN}
    places = RenameRoom(room="study", name="office").applied_to(PLACES)
    assert numbers(places) == {"1": "hall", "2": "office", "3": KITCHEN}
    places = MergeRooms(rooms=("office", "hall")).applied_to(places)
    assert numbers(places) == {"2": "office", "3": KITCHEN}
    places = SplitRoom(room=KITCHEN, line=[(3.5, 1.6), (5, 1.6)], name="pantry").applied_to(places)
    assert numbers(places) == {"2": "office", "3": KITCHEN, "4": "pantry"}
