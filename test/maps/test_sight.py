import numpy as np
import pytest
from helpers import box_scene, placed_scan

from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.maps.sight import Sight

POST = 2, 1.95, 2.1, 2.05


def passes(sight, *place, width=0.0, depth=0.1, **options):
    return sight.passes(np.array([place]), width, depth, **options)[0]


@pytest.mark.parametrize("yaw", [0, 1, -np.pi])
def test_beams_pass_before_a_thing_and_beside_it_but_not_through_it(yaw):
    sight = Sight(placed_scan(box_scene(blocks=[POST]), (1.0, 2.0, yaw)))
    assert passes(sight, 1.8, 2) and not passes(sight, 1.8, 2, depth=0.3)
    assert not passes(sight, 2.05, 2) and not passes(sight, 3, 2)
    assert passes(sight, 2.05, 2.15) and not passes(sight, 2.05, 2.15, width=0.15)


def test_silence_counts_only_ahead_and_only_if_it_is_trusted():
    sight = Sight(placed_scan(box_scene(8, 2), (4.0, 1.0, 0.0), reach=2))
    assert passes(sight, 5, 1)
    assert not passes(sight, 3, 1) and not passes(sight, 5, 1, trust_silence=False)


def test_an_empty_scan_shows_no_floor_to_be_free():
    assert not passes(Sight(PlacedScan((1.0, 1.0, 0.0), np.zeros((0, 2)))), 2, 1, trust_silence=False)


def test_beams_start_at_the_lidar_and_not_at_the_axle():
    sight = Sight(placed_scan(box_scene(), (1.0, 2.0, np.pi / 2)), lidar=(0.1, 0.0))
    assert sight.place == pytest.approx((1, 2.1)) and sight.robot_at == (1, 2)
    assert np.hypot(*(sight.returns - (1, 2.1)).T) == pytest.approx(sight.ranges)


@pytest.mark.parametrize("seed", range(10))
def test_no_place_inside_a_thing_is_ever_seen_through(seed):
    rng = np.random.default_rng(seed)
    corners = 0.05 * rng.integers((30, 0), 70, (4, 2))
    pose = 0.8, rng.uniform(0.5, 3.5), rng.uniform(-np.pi, np.pi)
    scene = box_scene(blocks=[(*corner, *corner + 0.3) for corner in corners])
    sight = Sight(placed_scan(scene, pose, noise=0.01, seed=seed, reach=6))
    inside = (corners + rng.uniform(0, 0.3, (200, 4, 2))).reshape(-1, 2)
    in_the_open = rng.uniform((0.3, 0.3), (1.2, 3.7), (200, 2))
    assert not sight.passes(inside, 0.05, 0.12).any()
    assert sight.passes(in_the_open, 0.05, 0.12).mean() > 0.95
