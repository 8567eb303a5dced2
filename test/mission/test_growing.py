"""The coverage of a job on a live map, fed by hand."""

import numpy as np
import pytest
from helpers import box_scene, config_with, frame_at, scan_of
from slam_stand_in import map_of

from sweeper_rl.core.geometry import compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.mission.growing import GrowingCoverage

HALL = box_scene(12, 3, [(x, y, x + 0.3, y + 0.5) for x, y in [(2, 0), (4, 2.5), (6.5, 0), (8, 2.5), (10, 0)]])
LANE = [(x, 1.5, 0.0) for x in np.arange(1, 11, 0.05).tolist()]


def drifted(pose):
    """The further from the start, the more. A loop closure undoes that."""
    x, y, _ = pose
    return x, y + 0.004 * (x - 1) ** 2, 0.008 * (x - 1)


def shifted(pose):
    return compose((0.3, -0.25, 0.05), pose)


class Walk:
    def __init__(self, believed=lambda pose: pose):
        self._scans, self.now, self.believed = [(LANE[0], scan_of(HALL, LANE[0]))], 0.0, believed
        self._last, start = LANE[0], believed(LANE[0])
        self.coverage = GrowingCoverage(config_with(), self.live_map(), frame_at(start)[0, 0], start)

    def live_map(self, believed=None):
        return map_of([((believed or self.believed)(pose), points) for pose, points in self._scans])

    def step(self, pose, has_scan):
        self.now += 0.1
        before = dict(zip(("from_x", "from_y", "from_yaw"), self.believed(self._last), strict=True))
        frames, self._last = frame_at(self.believed(pose), self.now, **before), pose
        scan = PlacedScan(self.believed(pose), scan_of(HALL, pose)) if has_scan else None
        self.coverage.update(frames, scan)
        self._frame = frames[0, 0]
        return scan

    def show(self, live):
        self.coverage = self.coverage.on(live, self._frame)

    def along(self, poses):
        for number, pose in enumerate(poses, 1):
            if scan := self.step(pose, has_scan=number % 5 == 0):
                self._scans.append((pose, scan.points))
            if number % 20 == 0:
                self.show(self.live_map())
        return self

    def swept_share_of_the_lane(self, aside=0.0, lane=LANE):
        places = np.array([(x, y + aside) for x, y, _ in lane[3:-3]])
        return 1 - self.coverage.is_unswept(places).mean()


def test_the_floor_grows_past_several_canvases_and_nothing_swept_is_lost():
    walk = Walk()
    first = walk.coverage
    assert first.tally.is_exploring and first.tally.floor * CELL**2 < 13 and "m^2" in first.tally.in_words
    assert first.task.frontiers.any()
    walk.along(LANE + LANE[-1:] * 100)
    last = walk.coverage
    assert last is not first and last.job_mark is first.job_mark and walk.swept_share_of_the_lane() == 1
    assert last.tally.swept * CELL**2 == pytest.approx(10 * 0.3, rel=0.03)
    assert not last.tally.is_exploring and last.tally.floor * CELL**2 == pytest.approx(33.5, rel=0.05)
    assert not last.again(last.task.config, frame_at(LANE[-1], walk.now)[0, 0]).tally.is_exploring
    assert last.mapped.max_steps > first.mapped.max_steps


@pytest.mark.parametrize("believed", [drifted, shifted])
def test_swept_floor_moves_with_a_loop_closure(believed):
    walk = Walk(believed).along(LANE)
    before = walk.coverage.tally.swept
    assert walk.swept_share_of_the_lane() < 0.7
    walk.believed = lambda pose: pose
    walk.along(LANE[-1:] * 20)
    assert min(map(walk.swept_share_of_the_lane, (-0.1, 0, 0.1))) > 0.98
    assert max(map(walk.swept_share_of_the_lane, (-0.2, 0.2))) < 0.02
    assert walk.coverage.tally.swept == pytest.approx(before, rel=0.03)


@pytest.mark.parametrize("steps", [20, 40, 100])
@pytest.mark.parametrize("error", [(0.05, 0.1, 0.0), (0.45, -0.4, 0.05)], ids=["slight", "large"])
@pytest.mark.parametrize("map_comes_first", [False, True])
def test_a_parked_robots_path_moves_once_however_short_it_is(steps, error, map_comes_first):
    lane = LANE[:steps]
    walk = Walk(lambda pose: compose(error, pose)).along(lane)
    walk.coverage.is_parked = True
    corrected = walk.live_map(believed=tuple)
    if map_comes_first:
        walk.show(corrected)
    walk.believed = tuple
    walk.step(lane[-1], has_scan=True)
    walk.show(corrected)
    assert min(walk.swept_share_of_the_lane(aside, lane) for aside in (-0.1, 0, 0.1)) > 0.98
    assert max(walk.swept_share_of_the_lane(aside, lane) for aside in (-0.2, 0.2)) < 0.02


def test_a_map_that_is_too_large_is_not_taken_up():
    coverage = Walk().coverage
    small = coverage.live
    huge = LiveMap(np.zeros((20, 1100), np.int8), 0.05, (0.0, 1.0))
    assert coverage.on(huge, frame_at(LANE[0])[0, 0]) is coverage and coverage.is_too_large and coverage.live is small
    at_once = GrowingCoverage(config_with(), huge, frame_at(LANE[0])[0, 0], LANE[0])
    assert at_once.is_too_large and at_once.live is huge and at_once.floor.area < 5
