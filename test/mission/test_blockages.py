"""Coming back later."""

import numpy as np
import pytest
from helpers import Onlooker, box_scene, config_with

from sweeper_rl.core.frames import STEP
from sweeper_rl.maps.floor import CELL, SIDE
from sweeper_rl.mission.blockages import Patience, Retries

WALL, DOOR = [(2, 0, 2.1, 0.6), (2, 1.4, 2.1, 2)], (2, 0.6, 2.1, 1.4)
OPEN, SHUT = box_scene(3.6, 2, WALL), box_scene(3.6, 2, [*WALL, DOOR])


def retry_times(seconds, is_blocked=True, is_idle=False):
    retries = Retries()
    return [now for now in range(seconds) if retries.is_due(now, is_blocked, is_idle)]


def seconds_waited(put_off):
    """`put_off` gives the area at each second."""
    patience = Patience(config_with())
    return next(now for now in range(5000) if patience.has_run_out(round(now / STEP), put_off(now)))


def test_a_door_that_stays_shut_is_tried_ever_more_rarely_unless_there_is_nothing_else_to_do():
    assert np.diff([0, *retry_times(1000)]).tolist() == [40, 80, 160, 320, 320]
    assert retry_times(50, is_idle=True) == [15, 30, 45]
    assert retry_times(1000, is_blocked=False) == []


def test_the_more_floor_is_put_off_the_longer_it_is_waited_for():
    nook, room, wing = (seconds_waited(lambda _, area=area: area) for area in (0.5, 5, 60))
    assert 15 < nook < room == pytest.approx(120, abs=1) and wing > 2 * room


def test_the_wait_begins_anew_when_one_of_two_doors_has_opened():
    assert seconds_waited(lambda now: 8 if now < 100 else 4) == pytest.approx(220, abs=1)


def test_the_wait_begins_anew_when_more_floor_has_been_swept_since():
    patience = Patience(config_with())
    assert not patience.has_run_out(0, put_off=5, swept=3)
    assert not patience.has_run_out(9000, put_off=5, swept=20)
    assert patience.has_run_out(10_300, put_off=5, swept=20.5)


def test_a_shut_room_is_put_off_and_counts_once_its_door_opens():
    robot = Onlooker(OPEN, (1.3, 1.0, 0.0))
    whole = robot.coverage.tally.floor
    robot.look_at(SHUT, seconds=6)
    tally = robot.coverage.tally
    assert tally.put_off * CELL**2 == pytest.approx(2.7, abs=0.2)  # the roller misses a strip along the walls
    assert tally.floor + tally.unvisited == pytest.approx(whole, rel=0.03)
    robot.look_at(OPEN, seconds=6)
    assert robot.coverage.tally.put_off == 0 and robot.coverage.tally.floor == pytest.approx(whole, rel=0.01)


def test_a_door_out_of_sight_is_forgotten_so_that_the_robot_goes_to_look():
    robot = Onlooker(OPEN, (1.3, 1.0, 0.0))
    robot.look_at(SHUT, seconds=6)
    robot.pose = 0.4, 1.0, 0.0
    behind_a_screen = box_scene(3.6, 2, [*WALL, DOOR, (0.8, 0.7, 0.85, 1.3)])
    robot.look_at(behind_a_screen, seconds=30)
    assert robot.coverage.tally.put_off > 0
    while_shut = robot.coverage.tally.floor
    robot.look_at(behind_a_screen, seconds=12)
    assert robot.coverage.tally.put_off == 0
    assert robot.coverage.tally.floor == pytest.approx(while_shut, rel=0.08)

    robot.pose = 2.6, 1.0, 0.0
    robot.look_at(OPEN)
    assert robot.coverage.tally.floor > 1.6 * while_shut


def test_someone_who_stands_for_a_moment_on_the_last_floor_does_not_end_the_job():
    room, with_someone = box_scene(2.4, 2), box_scene(2.4, 2, [(1.9, 0, 2.4, 0.5)])
    robot = Onlooker(room, (1.3, 0.7, 0.0))
    untouched = np.zeros_like(robot.coverage.untouched)
    corner = robot.coverage.map.cells.coarser(SIDE).around(2.25, 0.15, 0.4)
    untouched[corner] = robot.coverage.untouched[corner]
    robot.coverage.restore(untouched)
    robot.look_at(with_someone, seconds=3)
    assert not robot.coverage.tally.finished
    robot.look_at(with_someone, seconds=9)
    assert robot.coverage.tally.finished
