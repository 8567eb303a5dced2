"""Whole jobs in PyBullet, with noise, in small homes that differ from their maps."""

import math

import numpy as np
import pytest
from helpers import box_scene, rectangle, run_job

from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.mission.leftovers import Why
from sweeper_rl.worlds.scenario import Scenario

ROOM = box_scene(2.6, 2)
TWO_ROOMS = box_scene(3.6, 1.6, [(2, 0, 2.1, 0.8)])
DOOR = rectangle(2, 0.8, 2.1, 1.6)
SHOES = {"shoes": {"polygon": rectangle(1.3, 0.8, 1.6, 1.1), "low": True}}
STAIRS = {"stairs": rectangle(1.9, 0, 2.6, 2)}
START = 0.6, 1.0, 0.0
CREEP = 0.001  # m in a step; unequal wheels move a robot that turns on the spot by less
COASTING = 0.02  # m that a base rolls on, as a command is held for three steps


@pytest.fixture(params=["planner", pytest.param("guided", marks=pytest.mark.slow)])
def clean(request):
    def run(scene, changes=None, **scenario):
        changes = {"task.max_steps": 4000} | (changes or {})
        return run_job(load_driver(request.param), "bullet", changes, scene, START, scenario=Scenario(**scenario))

    return run


def truly_swept(run, path):
    job = run.home.count_swept(from_the_start(path)[None], run.timeline.sweeping[None]).jobs[0]
    return job["swept"] / job["floor"]


def figures(run, path):
    return run.home.figures(from_the_start(path)[None])


def from_the_start(path):
    return np.vstack([(*START, 0), path])


def reversals(path):
    """The metres of each stretch that was driven backward, and the top speed in any."""
    ahead = (np.diff(path[:, :2], axis=0) * np.column_stack([np.cos(path[1:, 2]), np.sin(path[1:, 2])])).sum(axis=1)
    back = np.where(ahead < -CREEP, -ahead, 0)
    stretches = np.bincount(np.cumsum(ahead > CREEP), back)
    return stretches, -ahead.min() / 0.1


def test_the_room_behind_a_door_that_opens_later_is_swept(clean):
    run, path = clean(TWO_ROOMS, obstacles={"door": {"polygon": DOOR, "until": 70}})
    assert run.ending == "finished" and truly_swept(run, path) > 0.93
    assert path[:700, 0].max() < 2 and path[:, 0].max() > 3.3
    assert Why.BLOCKED not in [leftover.why for leftover in run.job.leftovers]


def test_the_room_behind_a_door_that_stays_shut_is_listed_as_left(clean):
    run, path = clean(TWO_ROOMS, {"job.wait_seconds": 20}, obstacles={"door": {"polygon": DOOR}})
    assert run.ending == "nothing reachable left" and run.job.steps < 1500
    assert run.tally.share == pytest.approx(truly_swept(run, path), abs=0.03) and run.tally.share > 0.93
    room = run.job.leftovers[0]
    assert room.why is Why.BLOCKED and room.area == pytest.approx(2.4, abs=0.3)
    assert math.dist((room.x, room.y), (2.85, 0.8)) < 0.3 and str(room) in run.job.status.reason


def test_a_low_box_is_not_pushed_at_for_long(clean):
    run, path = clean(ROOM, obstacles=SHOES)
    assert 0 < figures(run, path)["steps_against_low"] <= 30
    assert truly_swept(run, path) > 0.85 and run.ending != "out of time"


@pytest.mark.parametrize(
    "base", [{}, {"robot.reverse_limit": 0.025}, {"robot.max_reverse": 0}], ids=["reference", "an inch", "never"]
)
def test_it_gets_off_a_drop_within_the_bases_limits_on_reversing(clean, base):
    run, path = clean(ROOM, base, drops=STAIRS)
    assert run.ending in ("finished", "nothing reachable left") and 1.7 < path[:, 0].max() < 1.9
    assert truly_swept(run, path) > 0.85 and run.job.leftovers[0].why is Why.DROP
    robot, (stretches, top_speed) = run.env.config.robot, reversals(path)
    assert top_speed < robot.max_reverse + 0.02 and stretches.max() < robot.reverse_limit + COASTING
    assert stretches.max() > 0.015 or not robot.max_reverse


@pytest.mark.parametrize(("radius", "speed"), [(0.12, 0.8), (0.22, 0.3)], ids=["a cat", "a person"])
def test_a_mover_is_never_run_into_and_its_way_is_swept(clean, radius, speed):
    mover = {"path": [(1.3, 0.3), (2.2, 1.7)], "radius": radius, "speed": speed, "pause": 2}
    run, path = clean(ROOM, movers={"someone": mover})
    assert figures(run, path)["ran_into_movers"] == 0
    assert run.ending == "finished" and truly_swept(run, path) > 0.93


def test_furniture_that_was_moved_is_driven_round_and_its_old_place_is_swept(clean):
    mapped, today = box_scene(2.6, 2, [(1.8, 0, 2.6, 0.8)]), box_scene(2.6, 2, [(1.8, 1.2, 2.6, 2)])
    run, path = clean(mapped, true_map=today)
    assert np.hypot(*(path[:, :2] - (2.3, 0.3)).T).min() < 0.17 and path[:, 3].sum() < 10
    assert run.tally.share == pytest.approx(truly_swept(run, path), abs=0.03) and run.tally.share > 0.93
    assert run.job.leftovers[0].why is Why.COVERED
