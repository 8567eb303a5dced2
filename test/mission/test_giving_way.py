"""Letting someone pass."""

import numpy as np
import pytest
from helpers import Onlooker, box_scene, frame_at

from sweeper_rl.core.geometry import compose
from sweeper_rl.maps.layers import Disc
from sweeper_rl.mission.giving_way import Errand, GiveWay, Lane, to_be_let_past
from sweeper_rl.mission.movers import Mover
from sweeper_rl.mission.trail import Place, Trail

ROOM = box_scene(3, 3)


def walking_east(x, y, now=0.0):
    return Mover(Disc(x, y, 0.15), (0.4, 0.0), (1.0, 0.0), (x, y), seen_at=now, moved_at=now)


def coverage_with(mover, pose, scene=ROOM):
    robot = Onlooker(scene, pose)
    robot.look_at(scene)
    robot.coverage.surroundings.movers.known = [mover]
    return robot.coverage


def test_a_lane_runs_from_the_mover_to_the_first_wall():
    mover = walking_east(2, 1.5)
    lane = Lane.of(mover, coverage_with(mover, (1.0, 1.0, 0.0)))
    ahead, at_its_side, beside, behind = lane.depth(np.array([(2.5, 1.5), (2.5, 1.8), (2.5, 2.0), (1.9, 1.5)]))
    assert ahead > at_its_side > beside == behind == 0
    assert lane.length == pytest.approx(0.9, abs=0.06) and lane.ends_near(Place(2.7, 1.5))


def test_it_lets_someone_past_who_would_corner_it_but_not_one_who_stands_or_walks_away():
    blind_alley, place = box_scene(3, 0.7), Place(2.7, 0.35)
    coming = walking_east(2, 0.35)
    leaving = coming._replace(heading=(-1.0, 0.0), velocity=(-0.4, 0.0))
    standing = coming._replace(velocity=(0.0, 0.0), moved_at=-10)
    for mover, expected in ((coming, coming), (leaving, None), (standing, None)):
        coverage = coverage_with(mover, (*place, 0.0), blind_alley)
        assert to_be_let_past(coverage, place, Errand.of(coverage)) == expected


@pytest.mark.parametrize("yaw", [0.0, 1.5, np.pi])
def test_it_leaves_the_lane_without_touching_and_waits_until_the_mover_is_past(yaw):
    pose, mover = (2.0, 1.5, yaw), walking_east(1.4, 1.5)
    coverage = coverage_with(mover, pose)
    give_way = GiveWay(mover, coverage, frame_at(pose)[0, 0], Errand.of(coverage), Trail())
    for now in np.arange(0, 8, 0.1):
        coverage.surroundings.movers.known = [walking_east(1.4, 1.5, now)]
        speed, turn = give_way.command(frame_at(pose, now)[0, 0])
        pose = compose(pose, (0.1 * speed, 0.0, 0.1 * turn))
        assert np.hypot(pose[0] - 1.4, pose[1] - 1.5) > 0.15 + 0.17
    assert abs(pose[1] - 1.5) > 0.15 + 0.17 and speed == 0

    for x in np.arange(1.4, pose[0] + 0.1, 0.04):
        coverage.surroundings.movers.known = [walking_east(x, 1.5, now)]
        command = give_way.command(frame_at(pose, now)[0, 0])
        assert (command is None) == (x >= pose[0])


def test_it_waits_no_longer_for_someone_who_has_gone():
    pose, mover = (2.0, 1.5, 0.0), walking_east(1.4, 1.5)
    coverage = coverage_with(mover, pose)
    give_way = GiveWay(mover, coverage, frame_at(pose)[0, 0], Errand.of(coverage), Trail())
    assert give_way.command(frame_at(pose)[0, 0])
    coverage.surroundings.movers.known = []
    assert give_way.command(frame_at(pose)[0, 0]) is None


def test_in_a_passage_it_stands_until_someone_waits_for_it_and_then_reverses():
    passage, pose, coming = box_scene(4, 0.6), (2.0, 0.3, np.pi), walking_east(1.2, 0.3)
    coverage = coverage_with(coming, pose, passage)
    westward = Errand(np.array([(0.5, 0.3)]), length=1.5, worth=1.0)
    give_way = GiveWay(coming, coverage, frame_at(pose)[0, 0], westward, Trail())
    assert give_way.command(frame_at(pose)[0, 0]) == (0, 0)

    coverage.surroundings.movers.known = [walking_east(1.62, 0.3, now=1.0)._replace(held_at=1.0)]
    assert give_way.command(frame_at(pose, 1.0)[0, 0]) == pytest.approx((-0.1, 0))
