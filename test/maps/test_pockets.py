"""Floor that an obstacle cuts off."""

import numpy as np
import pytest
from helpers import box_scene

from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.floor import CELL, SIDE, survey
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.pockets import CutOff
from sweeper_rl.maps.reach import FloorSurveyor

TWO_ROOMS = box_scene(5, 3, [(3, 0, 3.1, 1), (3, 1.8, 3.1, 3)])
DOOR = 3, 1, 3.05, 1.8
FACES_OF_A_SOFA = [(1, 1, 2.2, 1.02), (1, 2, 2.2, 2.02), (1, 1, 1.02, 2), (2.2, 1, 2.22, 2.02)]


class Home:
    def __init__(self):
        self.layers = LayeredMap(TWO_ROOMS)
        self.surveyor = FloorSurveyor(self.layers, Robot(), survey(TWO_ROOMS, Robot()))
        self.surveyor.drove((0.4, 0.4), (0.5, 0.4))

    def mark(self, *blocks):
        marks = np.zeros(self.layers.cells.shape, bool)
        for block in blocks:
            rows, columns = self.layers.cells.holding(np.reshape(block, (2, 2)))
            marks[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1] = True
        self.layers.obstacles.set_felt(marks)
        self.surveyor.revise()

    def cut_off_at(self, x, y):
        return self.surveyor.cut_off[self.layers.cells.coarser(SIDE).holding(np.array([x, y]))]


def test_a_room_is_blocked_for_as_long_as_its_door_is_shut():
    home = Home()
    whole = home.surveyor.floor
    home.mark(DOOR)
    assert (home.cut_off_at(4, 2), home.cut_off_at(2, 2)) == (CutOff.BLOCKED, CutOff.NOT)
    assert whole.cells[home.surveyor.cut_off == CutOff.BLOCKED].sum() * CELL**2 == pytest.approx(5.3, abs=0.2)
    home.mark()
    assert not home.surveyor.cut_off.any() and home.surveyor.floor.area == pytest.approx(whole.area, abs=0.02)


def test_a_sofas_inside_is_covered_and_so_not_waited_for():
    home = Home()
    home.mark(*FACES_OF_A_SOFA)
    assert home.cut_off_at(1.6, 1.5) == CutOff.COVERED
    assert CutOff.BLOCKED not in home.surveyor.cut_off


def test_floor_where_the_robot_has_been_is_no_sofas_inside():
    home = Home()
    home.surveyor.drove((1.6, 1.5), (0.5, 0.4))
    home.mark(*FACES_OF_A_SOFA)
    assert home.cut_off_at(1.6, 1.5) == CutOff.BLOCKED


@pytest.mark.parametrize(("gap", "expected"), [(0.3, CutOff.BLOCKED), (0.45, CutOff.NOT)])
def test_a_door_that_is_ajar_blocks_only_if_the_body_does_not_fit(gap, expected):
    home = Home()
    home.mark((3, 1 + gap, 3.05, 1.8))
    assert home.cut_off_at(4, 2) == expected
