"""What every world does with a scenario."""

import math

import numpy as np
import pytest
from helpers import QUIET, box_scene, config_with, rectangle

from sweeper_rl.core.frames import STEP
from sweeper_rl.env.batch import make_world
from sweeper_rl.env.episodes import home_site
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario

pytestmark = pytest.mark.parametrize("kind", ["twin", "bullet"])
CONFIG = config_with(QUIET)
SITE = home_site(CONFIG, box_scene())
RADIUS = CONFIG.robot.radius
AHEAD = rectangle(1.8, 1.5, 2.2, 2.5)  # of the usual start


class Played:
    def __init__(self, kind, start=(1.0, 2.0, 0.0), litter=(), **entries):
        self.world = make_world(kind, CONFIG, [SITE], 1)
        self.world.props = build_props([Scenario(**entries)])
        self.world.reset(0, Episode(0, start, np.array(litter, float).reshape(-1, 2), 0))

    @property
    def frame(self):
        return self.world.frames[0, -1].copy()

    def drive(self, speed, turn, seconds):
        """Returns each step's frame and situation."""
        frames, situations = [], []
        for _ in range(round(seconds / STEP / CONFIG.policy.hold)):
            self.world.step(np.array([[speed, turn]], float), np.ones(1, bool))
            frames.append(self.world.frames[0].copy())
            situations.append(self.world.situations[0].copy())
        return np.concatenate(frames), np.concatenate(situations)


@pytest.mark.parametrize("low", [False, True])
def test_an_obstacle_stops_the_body_and_the_lidar_sees_only_a_tall_one(kind, low):
    played = Played(kind, litter=[(2.5, 2.0)], obstacles={"box": {"polygon": AHEAD, "low": low}})
    assert played.frame["ranges"][0] > 1 if low else played.frame["ranges"][0] == pytest.approx(0.8, abs=0.005)
    assert played.frame["seen"] == low
    frames, situations = played.drive(0.5, 0, 3)
    assert frames["x"][-1] == pytest.approx(1.8 - RADIUS, abs=0.01)
    assert frames["bumper"][-1]
    assert (situations["touched"] == frames["bumper"]).all()


def test_a_door_shuts_and_opens_on_time(kind):
    played = Played(kind, obstacles={"door": {"polygon": AHEAD, "from": 0.6, "until": 1.2}})
    assert played.frame["ranges"][0] > 1
    played.drive(0, 0, 0.6)
    assert played.frame["ranges"][0] == pytest.approx(0.8, abs=0.005)
    played.drive(0, 0, 0.6)
    assert played.frame["ranges"][0] > 1
    frames, _ = played.drive(0.5, 0, 3.6)
    assert frames["x"][-1] > 2.5
    assert not frames["bumper"].any()


def test_an_obstacle_waits_until_the_robot_has_left_its_place(kind):
    played = Played(kind, obstacles={"box": {"polygon": rectangle(0.5, 1.5, 1.5, 2.5), "from": 0.1}})
    frames, situations = played.drive(0.3, 0, 3.6)
    assert not frames["bumper"].any()
    assert frames["x"][situations["present"] == 1][0] == pytest.approx(1.5 + RADIUS + 0.035, abs=0.02)


@pytest.mark.parametrize("degrees", [0, 15, 45, 75])
def test_the_cliff_reflex_stops_the_base_at_a_drop_that_the_lidar_cannot_see(kind, degrees):
    played = Played(kind, (1.5, 0.5, math.radians(degrees)), drops={"stairs": rectangle(2, 0, 3.5, 4)})
    assert played.frame["ranges"][0] > 1
    frames, situations = played.drive(0.5, 0, 4.5)
    first = frames["cliff"].argmax()
    assert frames["cliff"][first:].all()
    assert 2 - RADIUS < frames["x"][first] <= frames["x"].max() < 1.98
    assert frames["speed"][-1] == pytest.approx(0, abs=0.01)
    assert not situations["fell"].any()


def test_at_an_edge_the_base_still_turns_and_reverses(kind):
    played = Played(kind, (1.86, 2.0, 0.0), drops={"stairs": rectangle(2, 0, 3.5, 4)})
    frames, _ = played.drive(0, 0.5, 0.6)
    assert frames["cliff"].all()
    assert frames["turn"][-1] == pytest.approx(0.5, abs=0.02)
    frames, _ = played.drive(-0.5, 0, 1.2)
    assert frames["speed"][-1] == pytest.approx(-CONFIG.robot.max_reverse, abs=0.005)
    assert not frames["cliff"][-1]


def test_a_robot_that_backs_over_an_edge_falls_and_moves_no_more(kind):
    played = Played(kind, (1.8, 2.0, math.pi), drops={"stairs": rectangle(2, 0, 3.5, 4)})
    frames, situations = played.drive(-0.1, 0, 3)
    assert (situations["fell"] == (frames["x"] > 2)).all()
    assert 2 < frames["x"][-1] < 2.02


def test_a_mover_walks_to_and_fro_and_the_lidar_follows_it(kind):
    cat = {"radius": 0.1, "speed": 0.5, "path": [[1.5, 2], [1.8, 2], [1.8, 2.3]], "pause": 0.6}
    played = Played(kind, movers={"cat": cat})
    assert played.frame["ranges"][0] == pytest.approx(0.4, abs=0.005)
    _, situations = played.drive(0, 0, 0.6)
    assert played.frame["ranges"][0] == pytest.approx(0.7, abs=0.005)
    _, situations = played.drive(0, 0, 3.6)
    places = situations["places"][5::6, 0]  # every 0.6 s
    assert places == pytest.approx(
        np.array([[1.8, 2.3], [1.8, 2.3], [1.8, 2], [1.5, 2], [1.5, 2], [1.8, 2]]), abs=0.051
    )


def test_a_mover_waits_for_the_robot_and_the_bumper_feels_it(kind):
    played = Played(kind, movers={"dog": {"radius": 0.2, "speed": 1, "path": [[2, 2], [0.5, 2]]}})
    frames, situations = played.drive(0, 0, 1.5)
    waits_at = situations["places"][-1, 0, 0]
    assert waits_at == pytest.approx(1 + RADIUS + 0.055 + 0.2, abs=0.008)
    assert not frames["bumper"].any()
    frames, situations = played.drive(0.2, 0, 1.5)
    assert frames["bumper"][-1]
    assert frames["x"][-1] == pytest.approx(waits_at - 0.2 - RADIUS, abs=0.006)


def test_a_mover_waits_at_a_shut_door(kind):
    cat = {"radius": 0.1, "speed": 1, "path": [[3, 2], [1.5, 2]], "pause": 10}
    played = Played(kind, movers={"cat": cat}, obstacles={"door": {"polygon": AHEAD, "until": 1.5}})
    _, situations = played.drive(0, 0, 3)
    assert situations["places"][[13, -1], 0, 0] == pytest.approx([2.3, 1.5], abs=0.015)


def test_a_carried_robot_is_put_down_at_rest_and_no_sensor_tells(kind):
    played = Played(kind, carry={"at": 1.0, "to": [3, 3, 1.5]})
    frames, situations = played.drive(0.4, 0, 2.1)
    (step,) = np.flatnonzero(situations["carried"])
    lifted = frames[step]
    assert lifted["t"] == pytest.approx(1.0)
    assert (lifted["x"], lifted["y"], lifted["yaw"]) == (lifted["from_x"], lifted["from_y"], lifted["from_yaw"])
    assert (lifted["x"], lifted["y"], lifted["yaw"]) == (3, 3, 1.5)
    assert lifted["speed"] == lifted["turn"] == lifted["gyro"] == 0
    assert math.dist((frames["x"][step + 1], frames["y"][step + 1]), (3, 3)) < 0.01
    assert np.abs(frames["speed"]).max() < 0.42
    assert frames["y"][-1] > 3.3
    assert not frames["bumper"].any()


def test_the_battery_starts_at_the_given_charge(kind):
    assert Played(kind, battery=0.4).frame["battery"] == pytest.approx(0.4, abs=0.001)
    assert Played(kind).frame["battery"] > 0.79
