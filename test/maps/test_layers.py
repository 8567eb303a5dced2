import numpy as np
import pytest
from helpers import box_scene, scan_of

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.maps.floor import survey
from sweeper_rl.maps.layers import LayeredMap, Obstacle

ROOM, HERE = box_scene(), (1.0, 2.0, 0.5)


def test_each_layer_lowers_the_clearance_and_leaves_the_walls_alone():
    layers = LayeredMap(ROOM)
    before = layers.clearance.copy()
    layers.set_zone("rug", np.array([(3, 1), (4, 1), (4, 3), (3, 3)]))
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.3, abs=0.02)
    layers.add_obstacle(Obstacle(2.5, 2, margin=0.04))
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.16, abs=0.01)
    assert np.array_equal(layers.walls.clearance, before)
    layers.take_back_findings()
    assert layers.clearance_at(2.7, 2) == pytest.approx(0.3, abs=0.02)
    layers.remove_zone("rug")
    assert np.array_equal(layers.clearance, before)


def test_an_obstacle_closes_the_tiles_around_it_until_the_lidar_sees_through_it():
    layers, floor = LayeredMap(ROOM), survey(ROOM, Robot())
    layers.add_obstacle(Obstacle(2.0, 2.0, margin=0.04))
    closed = floor.nodes.reshape(-1, 2)[layers.closed_tiles(floor, 0.17)]
    assert len(closed) > 8 and np.hypot(*(closed - (2, 2)).T).max() < 0.21

    for blocks in ([(2, 1.9, 2.2, 2.1)], [(1.4, 1.5, 1.5, 2.5)]):  # still there, and hidden
        layers.take_back_unseen(PlacedScan(HERE, scan_of(box_scene(blocks=blocks), HERE)))
        assert layers.obstacles
    layers.take_back_unseen(PlacedScan(HERE, scan_of(ROOM, HERE)))
    assert not len(layers.closed_tiles(floor, 0.17)) and layers.clearance_at(2, 2) > 1.9
