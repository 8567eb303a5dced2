import math

import numpy as np
import pytest
from helpers import QUIET, drive, started

from sweeper_rl.task.observation import columns, observation_size

LITTER = [(2.0, 2.0), (1.0, 2.6)]  # 1 m ahead, and 0.6 m to the left


def by_name(env):
    return {name: env.observations[0, where] for name, where in columns(env.config.policy).items()}


@pytest.mark.parametrize(("observation", "size"), [("map", 256), ("classic", 26)])
def test_the_parts_fill_the_observation_and_name_the_motion(observation, size):
    env = started(changes=QUIET | {"policy.observation": observation})
    assert observation_size(env.config.policy) == size
    env.observations[:] = np.nan
    drive(env, 0.25, -0.25 * env.config.robot.max_turn, 5)
    seen = by_name(env)
    assert np.isfinite(env.observations).all()
    assert np.array_equal(np.concatenate(list(seen.values())), env.observations[0])
    assert [*seen["speed"], *seen["turn"]] == pytest.approx([0.5, -0.25], abs=0.02)


def test_litter_and_the_route_lie_where_their_names_say():
    seen = by_name(started(litter=LITTER))
    assert seen["litter_known"] == 2 / 8
    assert [*seen["litter_1_direction"], *seen["litter_1_nearness"]] == pytest.approx([0, 0.75, 0.25], abs=1e-3)
    assert [*seen["litter_2_direction"], *seen["litter_2_nearness"]] == pytest.approx([5 / 6, 0, 1 / 6], abs=1e-3)
    assert not seen["litter_3_direction"].any() and seen["litter_3_nearness"] == 0
    assert seen["coverage_left"] == pytest.approx(2 * math.sqrt(0.952) - 1)
    assert seen["route_worth"] > 0.9 and seen["lingered"] == 0


def test_the_classic_litter_lies_where_its_names_say():
    seen = by_name(started(changes=QUIET | {"policy.observation": "classic"}, litter=LITTER))
    assert [*seen["litter_1_bearing"], *seen["litter_1_distance"]] == pytest.approx([0.5, 0.6], abs=1e-3)
    assert [*seen["litter_2_bearing"], *seen["litter_2_distance"]] == pytest.approx([0, 1], abs=1e-3)
