"""The robot may only retrace its own way."""

import math

import numpy as np
import pytest
from helpers import config_with

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import compose
from sweeper_rl.safety.gate import Gate, Source
from sweeper_rl.safety.reversing import WayBack


class Base:
    def __init__(self, robot=None):
        self.way_back, self.pose = WayBack(robot or Robot()), (3.0, -2.0, 1.0)
        self.move(0)

    def move(self, ahead, turn=0.0, steps=1):
        for _ in range(steps):
            self.pose = compose(self.pose, (ahead, 0.0, turn))
            self.way_back.follow(self.pose)

    def back_up(self):
        """For as long as it may. Returns the metres."""
        metres = 0.0
        while (speed := self.way_back.top_speed) and metres < 2:
            self.move(-0.1 * speed)
            metres += 0.1 * speed
        return metres


def test_a_robot_that_has_not_driven_may_not_reverse():
    assert WayBack(Robot()).top_speed == Base().way_back.top_speed == 0


@pytest.mark.parametrize(("profile", "limit"), [("reference", 0.3), ("create3", 0.025), ("turtlebot4", 0.025)])
def test_it_backs_up_as_far_as_the_base_allows_and_driving_on_earns_that_again(profile, limit):
    base = Base(load_config(robot=profile).robot)
    for _ in range(2):
        base.move(0.04, steps=25)
        assert 0 < base.way_back.top_speed <= 0.1
        assert limit - 0.006 < base.back_up() <= limit


def test_it_stops_where_its_way_began():
    base = Base()
    base.move(0.03, steps=5)
    assert 0.1 < base.back_up() <= 0.15


def test_after_a_turn_on_the_spot_there_is_unknown_floor_behind():
    base = Base()
    base.move(0.04, steps=25)
    base.move(0, math.pi / 2)
    assert base.way_back.top_speed == 0
    base.move(0, -math.pi / 2)
    assert base.way_back.top_speed == 0.1


def test_odometry_that_begins_anew_leaves_no_way_back():
    base = Base()
    base.move(0.04, steps=25)
    base.move(-0.7)  # onto its own way, but it did not drive there
    assert base.way_back.top_speed == 0


def test_a_base_that_cannot_reverse_never_does():
    base = Base(Robot(max_reverse=0))
    base.move(0.04, steps=25)
    assert base.way_back.top_speed == 0


def test_the_gate_stops_short_of_someone_who_has_stepped_in_behind():
    def reversing_toward(*points):
        gate = Gate(config_with(), timeout=0.4, armed=True)
        for x in np.arange(0, 1, 0.04):
            gate.way_back.follow((x, 0.0, 0.0))
        gate.see(np.array(points), np.array(points), now=0)
        gate.ask(Source.POLICY, (-1, 0), now=0)
        return gate.output(now=0).speed

    assert reversing_toward((0.2, 0)) == reversing_toward((-1, 0)) == -0.1
    assert reversing_toward((-0.2, 0)) == 0


@pytest.mark.parametrize("seed", range(10))
def test_however_it_is_steered_it_reverses_only_over_floor_that_it_has_driven(seed):
    rng, base = np.random.default_rng(seed), Base()
    driven, reversed_in_all = [base.pose[:2]], 0.0
    for _ in range(30):
        turn, forward, reversed_now = rng.uniform(-0.1, 0.1), rng.integers(3, 15), 0.0
        for _ in range(forward):
            base.move(0.03, turn)
            driven.append(base.pose[:2])
        turn = rng.uniform(-0.05, 0.05)
        for _ in range(rng.integers(60)):
            step = 0.1 * base.way_back.top_speed
            base.move(-step, turn)
            reversed_now += step
            assert min(math.dist(place, base.pose[:2]) for place in driven) < 0.06
        assert reversed_now <= 0.3
        reversed_in_all += reversed_now
    assert reversed_in_all > 1
