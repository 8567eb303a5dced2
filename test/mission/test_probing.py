"""Feeling for a way past the marks of hidden things."""

import numpy as np
from helpers import Onlooker, box_scene, frame_at

from sweeper_rl.mission.probing import TRIES, Prober
from sweeper_rl.mission.touches import Hidden, Touch

PASSAGE, POSE = box_scene(5, 1.0), (1.0, 0.5, 0.0)
FRAME = frame_at(POSE)[0, 0]


def after_an_edge(scene=PASSAGE):
    """Its mark leaves too little room at either side, and the most at the north."""
    robot = Onlooker(PASSAGE, POSE)
    touches = robot.coverage.surroundings.touches
    touches.all.append(Touch(Hidden.DROP, (1.6, 0.46, 0.0)))
    touches.reconsider()
    robot.look_at(scene, seconds=6)
    assert robot.coverage.tally.put_off
    return Prober(robot.coverage)


def test_it_feels_along_the_wall_where_the_mark_leaves_most_room_and_goes_well_past():
    x, y = np.array(after_an_edge().way_past_the_touches(FRAME)).T
    assert y[np.abs(x - 1.97) < 0.1].min() > 0.75
    assert x[-1] > 3


def test_it_gives_up_after_a_few_tries():
    prober = after_an_edge()
    assert [bool(prober.way_past_the_touches(FRAME)) for _ in range(TRIES + 1)] == [True] * TRIES + [False]


def test_it_does_not_probe_through_what_the_lidar_sees():
    with_a_door = box_scene(5, 1.0, [(1.4, 0, 1.45, 1.0)])
    assert not after_an_edge(with_a_door).way_past_the_touches(FRAME)
