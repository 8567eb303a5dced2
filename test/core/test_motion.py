"""Each user of the motion model against the twin, which runs all of it."""

import numpy as np
import pytest
from helpers import QUIET, box_scene, config_with

from sweeper_rl.core.arcs import ARCS
from sweeper_rl.core.drive import TICK, as_driven, lead
from sweeper_rl.core.frames import FRAME, STEP
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.motion import Facing, Placement, along_arc, along_slight_arc
from sweeper_rl.drivers.arcs import build_arcs
from sweeper_rl.env.episodes import home_site
from sweeper_rl.identify.log import DriveLog
from sweeper_rl.identify.response import IDEAL, predict
from sweeper_rl.safety.brake import Commander
from sweeper_rl.task.foresight import foresee
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.twin import TwinWorld

START = 3.0, 3.0, 0.0
SLUGGISH = {"robot.delay": 0.045, "robot.lag": 0.1, "robot.max_accel": 0.8, "robot.max_turn_accel": 3.0}


class Twin:
    """One noiseless robot on open floor, which takes a command every step."""

    def __init__(self, changes):
        self.config = config_with(QUIET, changes)
        self.world = TwinWorld(self.config, [home_site(self.config, box_scene(6, 6), START, as_room=True)], 1, 1)
        self.world.reset(0, Episode(0, START, np.zeros((0, 2)), 0))

    def drive(self, command, steps):
        """[step, (x, y, yaw)] from the pose before the first step."""
        x, y, yaw = self.world.truth[0, 0, :3]
        path = []
        for _ in range(steps):
            self.world.step(np.array([command], float), np.ones(1, bool))
            path.append(self.world.truth[0, 0, :3] - (x, y, yaw))
        to_start = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
        return np.array(path) @ to_start

    def pose(self):
        return self.world.truth[0, 0, :3].copy()


def test_both_forms_of_the_arc_follow_a_circle():
    exact = Placement(0.0, 0.0, 0.0)
    cheap = Facing(0.0, 0.0, 1.0, 0.0)
    for _ in range(20):
        exact = along_arc(exact, 0.025, 0.05)
        cheap = along_slight_arc(cheap, 0.025, 0.05)
    on_circle = 0.5 * np.sin(1), 0.5 * (1 - np.cos(1))
    assert exact == pytest.approx((*on_circle, 1), abs=1e-4)
    assert cheap == pytest.approx((*on_circle, np.cos(1), np.sin(1)), abs=1e-3)


def test_the_fit_predicts_the_twins_path():
    uneven = {"robot.delay": 0.23, "robot.left_scale": 0.95, "robot.track_scale": 1.1, "robot.friction": 0.1}
    twin = Twin(SLUGGISH | uneven)
    commands = np.random.default_rng(0).uniform((0, -1.2), (0.6, 1.2), (8, 2))
    for command in commands:
        twin.drive(command, 5)
    times = 5 * STEP * np.arange(len(commands) + 1)
    poses = np.column_stack([times, np.zeros((len(times), 4))])
    log = DriveLog("twin", np.column_stack([times[:-1], commands]), poses, np.zeros((0, 5)), np.zeros((0, 2)))
    robot = twin.config.robot
    values = {name: getattr(robot, name, ideal) for name, ideal in IDEAL.items()}
    motion, _ = predict(log, values, robot.track)
    predicted = [np.interp(times[-1], motion[0], row) for row in motion[1:]]
    # The twin bends its path once a step, and the fit once a tick.
    assert np.array(predicted) == pytest.approx(twin.pose() - START, abs=2e-3)


def test_foresight_predicts_the_twin_in_mid_ramp():
    twin = Twin(SLUGGISH | {"robot.delay": 0.32})
    command = np.array([0.5, -1.0])
    twin.drive(command, 5)
    view, frame = np.zeros(1, FRAME)[0], twin.world.frames[0, 0].copy()
    robot = twin.config.robot
    foresee(view, frame, command, as_record(as_driven(robot))[0], lead(robot))
    twin.drive(command, round(lead(robot) / STEP))
    assert (view["x"], view["y"]) == pytest.approx(twin.pose()[:2], abs=0.015)
    # A frame's velocities are means over its step, so foresight starts half a step behind.
    assert view["yaw"] == pytest.approx(twin.pose()[2], abs=0.035)
    assert view["speed"] == pytest.approx(twin.world.frames[0, 0]["speed"], abs=0.02)


@pytest.mark.parametrize("robot", [{}, SLUGGISH])
@pytest.mark.parametrize(("before", "arc"), [(0, 0), (0, 8), (7, 8), (16, 0), (0, 17), (11, 14)])
def test_arcs_end_where_the_twin_does(robot, before, arc):
    twin = Twin(robot)
    limits = twin.config.robot.max_speed, twin.config.robot.max_turn
    twin.drive(ARCS[before] * limits, 15)
    end = twin.drive(ARCS[arc] * limits, 10)[-1]
    arcs = build_arcs(as_driven(twin.config.robot), 10 * STEP, 1)
    # The twin's ticks make it answer up to a tick sooner than a base in continuous time.
    turn_change = abs(ARCS[arc, 1] - ARCS[before, 1]) * twin.config.robot.max_turn
    x, y, yaw = arcs.poses[before, arc, -1]
    assert (x, y) == pytest.approx(end[:2], abs=0.02)
    assert yaw == pytest.approx(end[2], abs=1e-6 + 1.5 * TICK * turn_change)


@pytest.mark.parametrize("robot", [{}, SLUGGISH])
@pytest.mark.parametrize("turn", [0.0, 0.8])
def test_the_brake_allows_just_the_room_that_the_twin_needs_to_stop(robot, turn):
    twin = Twin(robot)
    config = twin.config
    command = config.robot.max_speed, turn * config.robot.max_turn
    twin.drive(command, 15)
    frames = twin.world.frames.copy()
    x, y, yaw = twin.pose()
    twin.drive(command, config.policy.hold)
    twin.drive((0.0, command[1]), 9)
    stop = ((twin.pose()[0] - x) + 1j * (twin.pose()[1] - y)) * np.exp(-1j * yaw)

    def allowed_speed(spare):
        """With one return, straight on beyond where the twin stopped, that leaves `spare` metres over the margin."""
        hit = stop * (1 + (config.robot.radius + config.policy.brake_margin + spare) / abs(stop))
        frames["ranges"] = np.inf
        frames["ranges"][0, 0, 0] = abs(hit)
        frames["hits"][0, 0, 0] = hit.real, hit.imag
        return Commander(config)(np.array([[1.0, turn]]), frames)[0, 0]

    assert allowed_speed(0.025) == config.robot.max_speed
    assert allowed_speed(-0.005) < config.robot.max_speed
