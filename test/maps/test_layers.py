import numpy as np
import pytest
from helpers import box_scene, rectangle, zones_of

from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.floor import survey
from sweeper_rl.maps.layers import Detour, Disc, LayeredMap

ROOM = box_scene()


def test_each_layer_lowers_the_clearance_and_leaves_the_walls_alone():
    layers = LayeredMap(ROOM)
    before = layers.clearance.copy()
    layers.set_zones(zones_of(rug=rectangle(3, 1, 4, 3)))
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.3, abs=0.02)
    layers.obstacles.set_felt(layers.cells.distances(layers.cells.whole, 2.4, 2) < 0.1)
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.21, abs=0.02)
    layers.set_detours(Detour.MOVER, [Disc(2.7, 2.3, 0.2)])
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.1, abs=0.02)
    assert np.array_equal(layers.walls.clearance, before)

    layers.set_detours(Detour.MOVER, [])
    layers.obstacles.set_felt(np.zeros(layers.cells.shape, bool))
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.3, abs=0.02)
    layers.set_zones(zones_of())
    assert np.array_equal(layers.clearance, before)


def test_a_guess_closes_the_tiles_around_it_but_takes_no_floor_away():
    layers, floor = LayeredMap(ROOM), survey(ROOM, Robot())
    layers.set_detours(Detour.GUESS, [Disc(2.0, 2.0, 0.04)])
    closed = floor.nodes.reshape(-1, 2)[layers.closed_tiles(floor, 0.17)]
    assert len(closed) > 8 and np.hypot(*(closed - (2, 2)).T).max() < 0.21
    assert layers.floor_revision == 0 < layers.revision

    layers.set_detours(Detour.GUESS, [])
    assert not len(layers.closed_tiles(floor, 0.17)) and layers.clearance_at(2, 2) > 1.9
