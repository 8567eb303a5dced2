"""Floor where the map has furniture that has gone."""

import numpy as np
import pytest
from helpers import Onlooker, box_scene, placed_scan

from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.maps.sight import Sight

CHEST = 2, 1.7, 2.4, 2.3
HERE = 1.2, 2.0, 0.0


def look(walls, scene, scans=6, pose=HERE, **options):
    for seed in range(scans):
        walls.see_through(Sight(placed_scan(scene, pose, noise=0.01, seed=seed, **options)))


def is_free(walls, x, y):
    return walls.free[walls.cells.holding(np.array([x, y]))]


def test_it_takes_four_scans_in_a_row_to_free_it():
    walls = MeasuredWalls(box_scene(blocks=[CHEST]))
    look(walls, box_scene(), scans=3)
    look(walls, box_scene(blocks=[CHEST]), scans=1)
    look(walls, box_scene(), scans=3)
    assert not is_free(walls, 2.2, 2)
    look(walls, box_scene(), scans=1)
    assert is_free(walls, 2.2, 2) and walls.clearance[walls.cells.holding(np.array([2.2, 2]))] > 0.3


def test_something_black_is_not_taken_to_have_gone():
    walls = MeasuredWalls(box_scene(blocks=[CHEST]))
    look(walls, box_scene(), reach=1.5)  # no beam comes back from there
    assert walls.revision == 0


@pytest.mark.parametrize("seed", range(8))
def test_a_true_map_loses_no_wall_though_the_pose_is_a_little_off(seed):
    rng = np.random.default_rng(seed)
    corners = 0.05 * rng.integers((30, 10), 60, (5, 2))
    scene = box_scene(blocks=[(*corner, *corner + rng.choice([0.05, 0.1, 0.5], 2)) for corner in corners])
    walls = MeasuredWalls(scene)
    pose = np.array([1.1, rng.uniform(1, 3), rng.uniform(-3, 3)])
    for scan in range(8):
        points = placed_scan(scene, pose, noise=0.01, seed=scan)
        walls.see_through(Sight(points._replace(pose=tuple(pose + rng.uniform(-1, 1, 3) * (0.02, 0.02, 0.005)))))
    assert walls.revision == 0


@pytest.mark.parametrize("frees", [True, False])
def test_it_becomes_floor_unless_the_owner_says_no(frees):
    robot = Onlooker(box_scene(blocks=[CHEST]), HERE, {"job.clean_freed_floor": frees})
    mapped, bare = robot.coverage.floor.area, Onlooker(box_scene(), HERE).coverage.floor.area
    robot.look_at(box_scene(), seconds=6)
    assert robot.coverage.floor.area == pytest.approx(bare if frees else mapped, abs=0.02)
