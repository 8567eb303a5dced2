"""Things that are not on the map."""

import numpy as np
import pytest
from helpers import box_scene, placed_scan
from scipy import ndimage

from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.obstacles import Obstacles
from sweeper_rl.maps.sight import Sight

CELLS = Cells((0.0, 0.0), (320, 320))
HERE = 1.0, 2.0, 0.3
BOX, SCREEN = (2, 1.8, 2.4, 2.2), (1.4, 1.5, 1.5, 2.5)
BEFORE_THE_BOX = np.array([1.8, 2.0])
EXACT_WITHIN = 0.4


def look(obstacles, blocks, scans=4, pose=HERE, standing=True):
    for seed in range(scans):
        sight = Sight(placed_scan(box_scene(blocks=blocks), pose, noise=0.005, seed=seed))
        off_the_walls = (np.abs(sight.returns - 2) < 1.9).all(axis=1)
        obstacles.see(sight, off_the_walls & standing)


@pytest.fixture
def obstacles():
    return Obstacles(CELLS, EXACT_WITHIN)


def test_it_takes_two_scans_to_mark_a_thing(obstacles):
    look(obstacles, [BOX], scans=1)
    assert obstacles.clearance_at(np.array([1.9, 2.15])) > 0.07
    assert np.count_nonzero(~obstacles.field.free) < 3
    look(obstacles, [BOX])
    assert obstacles.clearance_at(BEFORE_THE_BOX) == pytest.approx(0.2, abs=0.02)


def test_what_moves_or_is_far_off_is_not_marked(obstacles):
    look(obstacles, [BOX], standing=False)
    look(obstacles, [(3.3, 1.8, 3.6, 2.2)])
    assert obstacles.field.free.all()


def test_a_mark_lasts_while_it_is_hidden_and_goes_once_beams_pass_it(obstacles):
    look(obstacles, [BOX])
    look(obstacles, [SCREEN], scans=10)
    assert obstacles.clearance_at(BEFORE_THE_BOX) == pytest.approx(0.2, abs=0.02)
    look(obstacles, [])
    assert obstacles.field.free.all()


def test_the_lidar_cannot_clear_what_was_felt(obstacles):
    felt = CELLS.distances(CELLS.whole, 2.1, 2) < 0.1
    obstacles.set_felt(felt)
    look(obstacles, [], scans=10)
    obstacles.forget_seen(CELLS.whole)
    assert np.array_equal(~obstacles.field.free, felt)


def test_a_thing_that_was_forgotten_is_marked_again(obstacles):
    look(obstacles, [BOX])
    obstacles.forget_seen(CELLS.around(2, 2, 0.5))
    assert obstacles.field.free.all()
    look(obstacles, [BOX])
    assert obstacles.clearance_at(BEFORE_THE_BOX) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_comes_and_goes_the_clearance_is_the_distance_to_the_marks(obstacles, seed):
    rng = np.random.default_rng(seed)
    for _ in range(4):
        left, bottom = rng.uniform((1.4, 1.2), (2.2, 2.5))
        pose = 1.0, rng.uniform(1.5, 2.5), rng.uniform(-3, 3)
        look(obstacles, [(left, bottom, left + 0.3, bottom + 0.3)], pose=pose)
        assert not obstacles.field.free.all()
        distances = np.maximum(ndimage.distance_transform_edt(obstacles.field.free) - 0.5, 0) * CELL
        near = EXACT_WITHIN - CELL
        assert np.allclose(obstacles.field.metres.clip(max=near), distances.clip(max=near), atol=1e-6)
