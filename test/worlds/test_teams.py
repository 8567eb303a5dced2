import math

import numpy as np
import pytest
from helpers import QUIET, box_scene, config_with

from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import home_site
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("world", ["twin", "bullet"])]
FACING = (1.0, 2.0, 0.0), (2.0, 2.0, math.pi)


def pair(world, starts=FACING, litter=(), scenario=None):
    config = config_with(QUIET)
    env = SimEnv(config, [home_site(config, box_scene(), as_room=True)], world, 2, team_size=2)
    env.world.props = build_props([scenario])
    for slot, start in enumerate(starts):
        env.start(slot, Episode(0, start, np.array(litter, float).reshape(-1, 2), slot))
    return env


def drive(env, speeds, decisions):
    for _ in range(decisions):
        env.drive(np.column_stack([speeds, [0.0, 0.0]]))


def test_robots_see_each_other_and_collide(world):
    env = pair(world)
    drive(env, [0, 0], 1)
    assert env.world.frames["ranges"][:, -1, 0] == pytest.approx([0.83, 0.83], abs=0.01)
    drive(env, [0.3, 0.3], 10)
    assert np.ptp(env.world.bodies["x"]) == pytest.approx(0.34, abs=0.01) and env.world.frames["bumper"].all()


def test_the_floor_and_the_litter_are_the_teams(world):
    env = pair(world, [(1.0, 1.0, 0.0), (1.0, 3.0, 0.0)], litter=[(1.5, 1), (1.5, 3), (3.5, 2)])
    drive(env, [0.3, 0.3], 10)
    lanes = np.sum(env.world.bodies["x"] - 1 + 0.06) * 0.3
    assert env.jobs["swept"] * 0.0125**2 == pytest.approx([lanes, lanes], rel=0.05)
    assert env.world.bodies["litter"][:, 0].tolist() == [[3.5, 2], [3.5, 2]]
    assert (env.jobs["litter_total"] - env.jobs["removed"]).tolist() == [1, 1]


def test_a_mover_waits_for_any_of_them(world):
    cat = Scenario(movers={"cat": {"radius": 0.1, "speed": 0.5, "path": [[2, 0.5], [2, 3.5]]}})
    env = pair(world, scenario=cat)
    drive(env, [0, 0], 20)
    assert env.world.situations["places"][:, -1, 0, 1] == pytest.approx([1.68, 1.68], abs=0.02)
