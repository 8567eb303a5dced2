import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.core.frames import FRAME
from sweeper_rl.core.geometry import between, compose, wrap
from sweeper_rl.core.scan import scan_points
from sweeper_rl.core.sectors import fill_sectors

POSES = st.tuples(st.floats(-50, 50), st.floats(-50, 50), st.floats(-10, 10))


@given(POSES, POSES)
def test_between_undoes_compose(first, second):
    x, y, yaw = between(first, compose(first, second))
    assert (x, y, wrap(yaw - second[2])) == pytest.approx((*second[:2], 0), abs=1e-9)


def test_left_is_positive():
    assert compose((1, 1, math.pi / 2), (2, 1, 0)) == pytest.approx((0, 3, math.pi / 2))


def sectors(ranges, bearings):
    frame = np.zeros(1, FRAME)[0]
    fill_sectors(frame, scan_points(ranges, bearings), 0.17)
    return frame["ranges"]


def square_room(bearings):
    return 0.5 / np.maximum(np.abs(np.cos(bearings)), np.abs(np.sin(bearings)))


@given(
    st.integers(220, 505), st.floats(-math.pi, math.pi), st.sampled_from([1, -1]), st.sampled_from([0, np.nan, np.inf])
)
def test_any_lidar_gives_the_same_sectors(beams, first, direction, missing):
    bearings, usual = first + direction * np.arange(beams) * math.tau / beams, np.radians(np.arange(360))
    ranges = square_room(bearings)
    ranges[::5] = missing
    assert sectors(ranges, bearings) == pytest.approx(sectors(square_room(usual), usual), abs=0.05)


def test_a_leg_one_beam_wide_is_kept_and_an_empty_scan_is_no_error():
    ranges = np.full(360, 2.0)
    ranges[45] = 0.6
    assert sectors(ranges, np.radians(np.arange(360)))[4] == pytest.approx(0.6)
    assert np.isinf(sectors(np.zeros(0), np.zeros(0))).all()
