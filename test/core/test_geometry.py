import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transforms3d.euler import euler2quat

from sweeper_rl.core.frames import FRAME
from sweeper_rl.core.geometry import between, compose, wrap
from sweeper_rl.core.mounts import Mounts
from sweeper_rl.core.scan import is_blind, read_scan, scan_points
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


@given(st.sampled_from([0, 90, 180]), st.booleans(), st.sampled_from([1, -1]))
def test_an_object_front_left_stays_there_however_the_lidar_is_mounted(degrees, flipped, direction):
    def link(parent, child, x, roll, yaw):
        rotation = Fields(**dict(zip("wxyz", euler2quat(roll, 0, yaw), strict=True)))
        moved = Fields(rotation=rotation, translation=Fields(x=x, y=0, z=0.1))
        return Fields(header=Fields(frame_id=parent), child_frame_id=child, transform=moved)

    mounts, yaw = Mounts("base_footprint"), math.radians(degrees)
    chain = [link("base_footprint", "base_link", 0, 0, 0), link("base_link", "laser", -0.1, math.pi * flipped, yaw)]
    mounts.add(Fields(transforms=chain))
    ranges = np.zeros(360)
    ranges[(45 - degrees) * (-1 if flipped else 1) * direction % 360] = math.sqrt(2)
    scan = Fields(ranges=ranges, range_min=0, range_max=100, angle_min=0, angle_increment=math.radians(direction))
    assert mounts.find("laser").to_base(read_scan(scan)) == pytest.approx(np.array([[0.9, 1]]))


@pytest.mark.parametrize("ranges", [[], [1.0], [0.0] * 360, [math.nan] * 360, [math.inf] * 360])
def test_a_scan_with_next_to_no_returns_is_blind(ranges):
    points = read_scan(Fields(ranges=ranges, range_min=0, range_max=100, angle_min=0, angle_increment=0.017))
    assert is_blind(len(points), len(ranges)) and not is_blind(288, 360)


def test_a_leg_one_beam_wide_is_kept_and_an_empty_scan_is_no_error():
    ranges = np.full(360, 2.0)
    ranges[45] = 0.6
    assert sectors(ranges, np.radians(np.arange(360)))[4] == pytest.approx(0.6)
    assert np.isinf(sectors(np.zeros(0), np.zeros(0))).all()
