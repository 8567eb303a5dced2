import numpy as np
from helpers import box_scene
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.floor import survey
from sweeper_rl.mission.team.balance import NOBODY, split_work
from sweeper_rl.mission.team.patches import Patches

PLACES = np.argwhere(np.ones((24, 16))) / 2
METRES = cdist(PLACES, PLACES)
UNSPLIT = np.full(len(PLACES), NOBODY)


@given(st.integers(0, 2**32 - 1), st.integers(2, 8))
def test_robots_that_start_together_get_compact_parts_that_take_equally_long(seed, robots):
    rng = np.random.default_rng(seed)
    seconds, start = rng.uniform(5, 40, len(PLACES)), rng.integers(len(PLACES))
    owners = split_work(METRES, seconds, np.full(robots, start), UNSPLIT, speed=0.5)
    loads = np.bincount(owners, seconds, robots)
    assert np.abs(loads / loads.mean() - 1).max() < 0.15
    to_middles = [np.hypot(*(PLACES[owners == k] - PLACES[owners == k].mean(axis=0)).T).mean() for k in range(robots)]
    assert max(to_middles) < 0.6 * np.sqrt(12 * 8 / robots)  # a square's is 0.38 of its side


def test_parts_stay_with_their_robots_and_one_that_is_done_takes_over_work():
    seconds, robots_at = np.full(len(PLACES), 10.0), np.array([0, len(PLACES) - 1])
    before = split_work(METRES, seconds, robots_at, UNSPLIT, speed=0.5)
    assert before[robots_at].tolist() == [0, 1]
    assert (split_work(METRES, seconds, robots_at, before, speed=0.5) == before).mean() > 0.95
    seconds[before == 0] = 0
    loads = np.bincount(split_work(METRES, seconds, robots_at, before, speed=0.5), seconds)
    assert 0.4 < loads[0] / loads.sum() < 0.55


def test_distances_lead_round_walls_and_clutter_takes_longer():
    legs = [(x, y, x + 0.1, y + 0.1) for x in (3.8, 4.5, 5.2) for y in (0.7, 1.4, 2.1)]
    floor = survey(box_scene(6, 3, [(2.95, 0, 3.05, 2.3), *legs]), Robot())
    patches = Patches(floor)
    left, right = patches.holding(np.array([(2.6, 0.3), (3.4, 0.3)]))
    assert 4 < patches.metres[left, right] < 6
    is_left = np.arange(floor.bits.shape[1]) < floor.bits.shape[1] // 2
    in_the_open, in_clutter = (patches.seconds(floor.bits, floor.bits * side, Robot()) for side in (is_left, ~is_left))
    assert in_clutter.sum() > in_the_open.sum() > 8 / (0.3 * 0.5)
