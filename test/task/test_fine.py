"""The observation `fine`, against the task's own count and against geometry."""

import math

import numpy as np
import pytest
from helpers import QUIET, box_scene, config_with, frame_at, started
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Policy
from sweeper_rl.core.arcs import ARCS, STRAIGHT
from sweeper_rl.drivers.actions import ARC_MENU
from sweeper_rl.env.episodes import home_site
from sweeper_rl.maps.floor import CELL, cell_mask
from sweeper_rl.task.mirror import observation_mirror
from sweeper_rl.task.observation import columns
from sweeper_rl.task.probes import HELD, KEPT_UP
from sweeper_rl.task.task import Task

WHERE = columns(config_with().policy)
SITE = home_site(config_with(), box_scene(4, 3, [(1.5, 1, 2, 1.6)]))


def part(task, name):
    values = task.observations[0, WHERE[name]]
    return values.reshape(len(ARCS), -1) if name.startswith("action_") else values


@given(st.floats(-1, 5), st.floats(-1, 4), st.floats(-7, 7), st.integers(0, 99))
def test_the_near_patch_is_the_unswept_floor_anywhere_on_or_off_the_map(x, y, yaw, seed):
    task = Task(config_with(), [SITE], 1)
    task.reset(0, 0, frame_at((x, y, yaw))[0, 0])
    task.sweep_at_random(0, np.random.default_rng(seed))
    ahead, left = np.meshgrid(np.arange(-8, 40) + 0.5, np.arange(-28, 28) + 0.5, indexing="ij")
    left += np.where(np.arange(48) % 2, 0.25, -0.25)[:, None]
    points = (x + 1j * y + 0.025 * (ahead + 1j * left) * np.exp(1j * yaw) - complex(*SITE.floor.origin)) / CELL
    unswept = np.pad(cell_mask(task.tiles(task.grids.bits, 0)), 400)
    sampled = unswept[np.floor(points.imag + 400).astype(int), np.floor(points.real + 400).astype(int)]
    expected = sampled.reshape(12, 4, 14, 4).mean(axis=(1, 3)).ravel()
    assert np.abs(part(task, "near_patch") - expected).mean() < 0.03  # a point on a cell's edge may fall either way
    assert np.abs(task.observations).max() <= 1


@pytest.mark.parametrize("arc", [STRAIGHT, 5, 8])
def test_an_actions_area_is_what_it_then_sweeps(arc):
    env = started(start=(1.0, 2.0, 0.3))
    for _ in range(4):
        env.step(ARC_MENU[[STRAIGHT]])
    promised = part(env.task, "action_area")[arc, HELD] ** 2 * 0.5 * 0.3**2
    env.step(ARC_MENU[[arc]])
    assert promised == pytest.approx(env.task.events["new_tiles"][0] * 0.01, rel=0.15)


def test_a_lane_along_a_wall_adds_less_border_than_one_through_the_open():
    along, through = (part(started(start=(1.0, y, 0.0)).task, "action_border") for y in (0.19, 2.0))
    assert through[STRAIGHT, KEPT_UP] < -0.9 and along[STRAIGHT, KEPT_UP] > -0.4


@pytest.mark.parametrize("gap", [0.2, 0.4, 0.6])
def test_room_is_the_share_of_the_probe_before_the_wall(gap):
    room = part(started(start=(4 - 0.17 - gap, 2.0, 0.0)).task, "action_room")
    assert (room[STRAIGHT, KEPT_UP] + 1) / 2 == pytest.approx(gap / 0.75, abs=0.03)


def test_a_mirrored_home_gives_the_mirrored_observation():
    def observed(flip):
        block = (2.0, 2.3, 2.5, 2.8) if flip > 0 else (2.0, 1.2, 2.5, 1.7)
        start, litter = (1.0, 2 + 0.1 * flip, 0.2 * flip), [(1.5, 2 - 0.6 * flip)]
        env = started(scene=box_scene(blocks=[block]), start=start, litter=litter)
        for _ in range(4):
            env.drive(np.array([[0.5, -0.4 * flip]]))
        return env.observations[0]

    mirror = observation_mirror(Policy())
    one, other = observed(1), observed(-1)
    errors = np.abs(one[mirror.sources] * mirror.signs - other)
    routeless = {name: where for name, where in WHERE.items() if not name.startswith("route")}  # it breaks ties one way
    assert {name for name, where in routeless.items() if errors[where].mean() > 0.03} == set()
    assert np.abs(one - other).mean() > 5 * errors.mean()


def test_every_profile_looks_different_and_the_reference_is_near_zero():
    def base(robot):
        config = load_config(robot=robot)
        task = Task(config, [home_site(config, box_scene())], 1)
        task.reset(0, 0, frame_at((2, 2, 0))[0, 0])
        return tuple(part(task, "base"))

    assert np.abs(base("reference")).max() < 0.05
    assert len({base(name) for name in ("reference", "neato", "roomba", "mower", "turtlebot3_burger")}) == 5


def test_unequal_wheels_do_not_bend_a_straight_arc():
    def bend(observation):
        env = started(changes=QUIET | {"policy.observation": observation}, start=(0.5, 2.0, 0.0))
        env.world.bodies["right_gain"] = 1.04
        for _ in range(15):
            env.step(ARC_MENU[[STRAIGHT]])
        return abs(env.world.frames["yaw"][0, -1])

    assert bend("fine") < math.radians(4) and bend("map") > math.radians(15)


def test_a_config_that_sizes_the_old_patches_keeps_their_observation():
    assert config_with({"policy.near_cells": 7}).policy.observation == "map"
    assert config_with({"policy.near_cells": 7, "policy.observation": "fine"}).policy.observation == "fine"
