"""What a job has left, where and why."""

import math

import numpy as np
import pytest
from helpers import Onlooker, box_scene

from sweeper_rl.maps.floor import SIDE
from sweeper_rl.mission.leftovers import Leftover, Why, in_words, list_leftovers

WALL, DOOR = [(2, 0, 2.1, 0.6), (2, 1.4, 2.1, 2)], (2, 0.6, 2.1, 1.4)
TWO_ROOMS = box_scene(3.6, 2, WALL)
HERE = 1.3, 1.0, 0.0


def sweep_all_but(coverage, *rectangles):
    untouched = np.zeros_like(coverage.untouched)
    for rectangle in rectangles:
        rows, columns = coverage.map.cells.coarser(SIDE).holding(np.reshape(rectangle, (2, 2)) + 0.01)
        untouched[slice(*rows), slice(*columns)] = ~np.uint64(0)
    coverage.restore(untouched)


def test_each_place_has_its_own_reason_and_the_largest_comes_first():
    robot = Onlooker(TWO_ROOMS, HERE)
    robot.look_at(box_scene(3.6, 2, [*WALL, DOOR]), seconds=6)
    sweep_all_but(robot.coverage, (2.1, 0, 3.6, 2), (0.2, 0.2, 0.8, 0.8))
    room, patch = list_leftovers(robot.coverage)
    assert (room.why, patch.why) == (Why.BLOCKED, Why.NOT_YET)
    assert (room.area, patch.area) == pytest.approx((2.7, 0.36), abs=0.1)
    assert math.dist(room[2:], (2.85, 1)) < 0.15 and math.dist(patch[2:], (0.5, 0.5)) < 0.15


def test_slivers_are_not_listed():
    coverage = Onlooker(TWO_ROOMS, HERE).coverage
    sweep_all_but(coverage, (0.2, 0.2, 0.5, 0.5), (2.5, 1, 3.5, 1.1))
    assert list_leftovers(coverage) == []


def test_the_place_named_lies_in_the_leftover_whatever_its_shape():
    coverage = Onlooker(TWO_ROOMS, HERE).coverage
    sweep_all_but(coverage, (0, 0, 1.8, 0.2), (0, 0, 0.2, 1.8))
    (corner,) = list_leftovers(coverage)
    assert coverage.is_unswept(np.array([corner[2:]]))[0]


def test_a_sentence_names_the_first_few_and_counts_the_rest():
    stairs = Leftover(Why.DROP, 1.04, 2.0, -0.5)
    assert in_words([stairs]) == "1.0 m^2 at a drop near (2.0, -0.5)"
    assert in_words([stairs] * 5) == f"{stairs}; {stairs}; {stairs}; and 2 smaller places"
