import itertools
import math

import numpy as np
import pytest

from sweeper_rl.mission.trail import CRUMBS, SPACING, Place, Trail


def test_the_trail_cuts_its_loops_out():
    trail = Trail()
    for x, y in [(0, 0), (0.1, 0), (0.2, 0), (0.2, 0.1), (0.11, 0.1), (0.1, 0.01), (0.1, -0.1)]:
        trail.extend(Place(x, y))
    assert list(trail.crumbs) == [(0, 0), (0.1, 0), (0.1, -0.1)] and trail.last(0.05) == [(0.1, 0), (0.1, -0.1)]


def test_a_long_way_keeps_its_newest_part():
    trail = Trail()
    assert trail.last(1) == []
    for step in range(2 * CRUMBS):
        trail.extend(Place(step, 0))
    assert [crumb.x for crumb in trail.last(math.inf)] == list(range(CRUMBS, 2 * CRUMBS))


@pytest.mark.parametrize("seed", range(10))
def test_any_walk_leaves_a_way_back_to_its_start_with_no_gap_and_no_loop(seed):
    headings = np.random.default_rng(seed).normal(0, 0.5, 400).cumsum()
    walk = 0.03 * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)
    trail = Trail()
    for x, y in walk:
        trail.extend(Place(x, y))
    assert trail.crumbs[0] == tuple(walk[0]) and math.dist(trail.crumbs[-1], walk[-1]) < SPACING
    assert max(itertools.starmap(math.dist, itertools.pairwise(trail.crumbs))) < SPACING + 0.03
    assert min(itertools.starmap(math.dist, itertools.combinations(trail.crumbs, 2))) >= SPACING
