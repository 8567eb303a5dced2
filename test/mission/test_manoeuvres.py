"""Manoeuvres, on a base that does just as it is told."""

import math

import numpy as np
import pytest
from helpers import frame_at

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import compose
from sweeper_rl.mission.manoeuvres import BackOff, Follow
from sweeper_rl.mission.trail import Place, Trail

ORIGIN = 0.0, 0.0, 0.0
FIRST = frame_at(ORIGIN)[0, 0]


def carry_out(manoeuvre, sense=lambda _: {}, is_held=False):
    """Returns [step, (x, y, yaw)] and [step, (speed, turn)]. `sense` gives a frame's other fields at a pose."""
    poses, commands = [ORIGIN], []
    while command := manoeuvre.command(frame_at(poses[-1], 0.1 * len(commands), **sense(poses[-1]))[0, 0]):
        commands.append(command)
        poses.append(ORIGIN if is_held else compose(poses[-1], (0.1 * command.speed, 0.0, 0.1 * command.turn)))
        assert len(commands) < 600, "it never ends"
    return np.array(poses), np.array(commands)


def trail_along(curvature=0.0):
    """It ends at the origin."""
    trail = Trail()
    for x in np.arange(-0.7, 0.01, 0.07):
        trail.extend(Place(x, curvature * x**2 / 2))
    return trail


@pytest.mark.parametrize("seed", range(8))
def test_it_follows_a_winding_way_to_its_end_whichever_way_it_faces(seed):
    rng = np.random.default_rng(seed)
    headings = rng.uniform(-np.pi, np.pi) + rng.normal(0, 0.1, 60).cumsum()
    way = 0.025 * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)
    follow = Follow([Place(*place) for place in way], FIRST, Robot())
    poses, commands = carry_out(follow)
    assert math.dist(poses[-1, :2], way[-1]) <= 0.03 and not follow.fell_short
    assert np.linalg.norm(poses[:, None, :2] - way, axis=-1).min(axis=1).max() < 0.04
    assert commands[:, 0].min() >= 0 and np.abs(commands[:, 1]).max() <= Robot().max_turn


@pytest.mark.parametrize(
    "make",
    [
        lambda: Follow([Place(1, 0)], FIRST, Robot()),
        lambda: Follow([Place(-1, 0)], FIRST, Robot()),
        lambda: BackOff(0.2, trail_along(), FIRST, Robot()),
    ],
    ids=["ahead", "turning", "back"],
)
def test_a_manoeuvre_that_is_held_gives_up_and_says_so(make):
    manoeuvre = make()
    _, commands = carry_out(manoeuvre, is_held=True)
    assert manoeuvre.fell_short and 5 < len(commands) < 80


@pytest.mark.parametrize("sensor", ["bumper", "cliff"])
def test_it_backs_off_until_the_sensor_is_clear_and_a_little_more(sensor):
    back_off = BackOff(0.03, trail_along(), FIRST, Robot())
    poses, commands = carry_out(back_off, lambda pose: {sensor: pose[0] > -0.1})
    assert poses[-1, 0] == pytest.approx(-0.13, abs=0.015) and not back_off.fell_short
    assert set(commands[:, 0]) == {-0.1}


@pytest.mark.parametrize("curvature", [-2, 2])
def test_it_backs_along_the_curve_that_it_came_by(curvature):
    poses, _ = carry_out(BackOff(0.25, trail_along(curvature), FIRST, Robot()))
    assert np.abs(poses[:, 1] - curvature * poses[:, 0] ** 2 / 2).max() < 0.02 < abs(poses[-1, 1])


@pytest.mark.parametrize("robot", [Robot(reverse_limit=0.025), Robot(max_reverse=0)], ids=["an inch", "never"])
def test_a_base_that_cannot_back_off_an_edge_turns_away_from_it(robot):
    back_off = BackOff(0.01, trail_along(), FIRST, robot)
    poses, commands = carry_out(back_off, lambda pose: {"cliff": abs(pose[2]) < 2})
    assert poses[:, 0].min() > -0.035 and commands[:, 0].max() <= 0
    assert abs(poses[-1, 2]) >= 2 and back_off.fell_short
