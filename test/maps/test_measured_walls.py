"""Walls measured by the lidar, and the floor between them."""

import numpy as np
import pytest
from helpers import box_scene, rectangle, scan_of, zones_of
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.floor import CELL, fine_grid, measure_clearance, survey
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.maps.reach import FloorSurveyor
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.inexact import shift_walls

ROOM = box_scene(3, 2.5, [(1.3, 1, 1.6, 1.3)])
TOUR = [(x, y, x) for x in np.arange(0.3, 2.8, 0.2) for y in (0.35, 0.7, 1.7, 2.15)]


def two_rooms(door):
    """A wall at x = 2 with a doorway of this width, to a cell."""
    free = np.ones((160, 280), bool)
    free[:, 160:176] = (np.abs(np.arange(160) - 79.5) * CELL < door / 2)[:, None]
    return Scene.from_grid(free, CELL, (0.0, 0.0))


def measured(mapped, true, poses):
    layers = LayeredMap(mapped)
    for seed, pose in enumerate(poses):
        layers.walls.see(pose, scan_of(true, pose, noise=0.01, seed=seed))
    return layers


def clearance_at(clearance, origin, places):
    columns, rows = ((places - origin) // CELL).astype(int).T
    return clearance[rows, columns]


def test_a_map_that_is_right_is_left_alone():
    walls = measured(ROOM, ROOM, TOUR).walls
    assert walls.revision == 0 and np.array_equal(walls.free, fine_grid(ROOM)[0])


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_the_gap_to_shifted_walls_is_measured_and_can_be_restored(seed):
    true = shift_walls(ROOM, 0.03, seed)
    walls, truth = measured(ROOM, true, TOUR).walls, measure_clearance(true)
    places = np.random.default_rng(seed).uniform((0.1, 0.1), (2.9, 2.4), (3000, 2))
    real = clearance_at(*truth, places)
    beside_a_wall = (real > 0.15) & (real < 0.25)
    before, after = (
        np.abs(clearance_at(field, walls.origin, places) - real)[beside_a_wall].mean()
        for field in (walls.mapped_distance, walls.clearance)
    )
    assert after < 0.006 < before
    again = MeasuredWalls(ROOM)
    again.restore(walls.offsets)
    assert np.array_equal(again.free, walls.free)


@pytest.mark.parametrize(("on_map", "really"), [(0.35, 0.4), (0.4, 0.35)], ids=["opens", "closes"])
def test_a_doorway_a_few_centimetres_off_decides_a_whole_room(on_map, really):
    mapped, true, robot = two_rooms(on_map), two_rooms(really), Robot()
    layers = measured(mapped, true, [(x, 1.0, 0.0) for x in np.linspace(1.2, 1.85, 30)])
    surveyor = FloorSurveyor(layers, robot, before := survey(mapped, robot, (1, 1)))
    surveyor.drove((1.2, 1.0), (1.7, 1.0))
    assert surveyor.revise() and not surveyor.revise()
    assert surveyor.floor.area == pytest.approx(survey(true, robot, (1, 1)).area, rel=0.01)
    assert abs(surveyor.floor.area - before.area) > 2


def test_a_later_survey_of_one_corner_gives_what_a_whole_one_would():
    mapped, robot = box_scene(6, 5), Robot()
    layers = LayeredMap(mapped)
    piecewise = FloorSurveyor(layers, robot, survey(mapped, robot))
    whole = FloorSurveyor(layers, robot, survey(mapped, robot))
    for surveyor in (piecewise, whole):
        surveyor.drove((1, 1), (1.1, 1))
    first, second = rectangle(1, 3, 1.3, 3.3), rectangle(4.5, 3.5, 4.8, 3.8)
    for zones in (zones_of(first=first), zones_of(first=first, second=second)):
        layers.set_zones(zones)
        assert piecewise.revise()
    assert whole.revise()
    is_floor = whole.floor.cells > 0
    for name in ("bits", "links", "anchor"):
        assert np.array_equal(getattr(piecewise.floor, name)[is_floor], getattr(whole.floor, name)[is_floor])


def test_the_way_that_the_robot_came_stays_open():
    mapped, robot = two_rooms(0.4), Robot()
    layers = measured(mapped, two_rooms(0.35), [(x, 1.0, 0.0) for x in np.linspace(1.2, 1.85, 30)])
    surveyor = FloorSurveyor(layers, robot, before := survey(mapped, robot, (1, 1)))
    surveyor.drove((1.2, 1.0), (2.8, 1.0))
    assert surveyor.revise() and surveyor.floor.area == pytest.approx(before.area, rel=0.03)


@given(st.integers(0, 1000))
@settings(max_examples=5)
def test_shifted_walls_keep_their_limit_use_it_and_never_vanish(seed):
    mapped = box_scene(6, 5, [(3, 0, 3.05, 5)])
    true, walls = shift_walls(mapped, 0.03, seed), MeasuredWalls(mapped)
    off = clearance_at(walls.mapped_distance, walls.origin, true.walls.reshape(-1, 2) + CELL / 4)
    assert 0.015 < np.abs(off).max() < 0.03 + CELL
    assert survey(true, Robot(), (1, 1)).area < 15.5  # the wall one pixel thick still parts the room
