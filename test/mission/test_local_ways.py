import math

import numpy as np
import pytest
from helpers import box_scene, rectangle, zones_of

from sweeper_rl.maps.layers import Detour, Disc, LayeredMap
from sweeper_rl.mission.local_ways import LocalWays

RADIUS = 0.17
START, GOAL = (0.7, 1.5, 0.0), (2.3, 1.5)


def way_to(goal, layers, start=START, movers=()):
    ways = LocalWays(layers, start, RADIUS, movers)
    return np.array(ways.to_the_best(np.where(ways.distances_to(goal) < 0.03, 0, np.inf))).reshape(-1, 2)


def with_a_gap(bottom, top):
    return LayeredMap(box_scene(3, 3, [(1.4, 0, 1.6, bottom), (1.4, top, 1.6, 3)]))


def test_it_threads_a_gap_that_the_body_just_fits_and_not_a_narrower_one():
    way = way_to(GOAL, with_a_gap(2, 2.4))
    assert math.dist(way[-1], GOAL) < 0.03
    assert np.abs(way[np.abs(way[:, 0] - 1.5) < 0.1, 1] - 2.2).max() < 0.02
    assert not len(way_to(GOAL, with_a_gap(2, 2.3)))


def test_it_goes_round_a_mover_and_round_a_guess():
    layers, disc = LayeredMap(box_scene(3, 3)), Disc(1.5, 1.5, 0.2)
    assert np.abs(way_to(GOAL, layers)[:, 1] - 1.5).max() < 0.05
    assert np.hypot(*(way_to(GOAL, layers, movers=[disc]) - disc[:2]).T).min() > 0.2 + RADIUS
    layers.set_detours(Detour.GUESS, [disc])
    assert np.hypot(*(way_to(GOAL, layers) - disc[:2]).T).min() >= 0.2 + RADIUS


def test_it_keeps_out_of_a_zone():
    layers = LayeredMap(box_scene(3, 3))
    layers.set_zones(zones_of(rug=rectangle(1.4, 0, 1.6, 3)))
    assert not len(way_to(GOAL, layers))


def test_a_robot_that_is_too_near_a_wall_may_leave():
    way = way_to((1, 1.5), LayeredMap(box_scene(3, 3)), start=(0.15, 1.5, 0.0))
    assert math.dist(way[-1], (1, 1.5)) < 0.03


@pytest.mark.parametrize("seed", range(8))
def test_a_way_among_chair_legs_has_no_jump_and_room_for_the_body(seed):
    legs = 0.05 * np.random.default_rng(seed).integers((22, 10), (38, 50), (6, 2))
    layers = LayeredMap(box_scene(3, 3, [(*leg, *leg + 0.05) for leg in legs]))
    way = way_to(GOAL, layers)
    assert math.dist(way[-1], GOAL) < 0.03
    assert np.hypot(*np.diff([START[:2], *way], axis=0).T).max() < 0.06
    to_legs = np.linalg.norm((np.abs(way[:, None] - legs - 0.025) - 0.025).clip(0), axis=-1)
    assert to_legs.min() > RADIUS - 0.003
