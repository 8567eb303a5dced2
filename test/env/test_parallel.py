import numpy as np
import pytest
from helpers import TINY, flags
from pettingzoo.test import parallel_api_test, parallel_seed_test

import sweeper_rl
from sweeper_rl.cli.main import main
from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.errors import UserError

pytestmark = pytest.mark.slow
PARTS = sweeper_rl.observation_parts("team")


def small_team(robots=3, **changes):
    return sweeper_rl.make_team_env(robots, changes={"train.scenes": 2, "train.home_share": 0} | changes)


@pytest.mark.filterwarnings("error::UserWarning")
def test_pettingzoos_own_checks():
    parallel_api_test(small_team(**{"task.max_steps": 90}), num_cycles=100)
    parallel_seed_test(small_team, num_cycles=20)


def test_a_robot_observes_its_nearest_teammates_in_its_own_frame():
    env = small_team()
    observations, _ = env.reset(seed=1)
    x, y, yaw, _ = env._env.world.truth[:, -1].T
    places = x + 1j * y
    for slot, observation in enumerate(observations.values()):
        others = sorted((np.delete(places, slot) - places[slot]) * np.exp(-1j * yaw[slot]), key=abs)
        for rank, other in enumerate(others, 1):
            direction = complex(*observation[PARTS[f"teammate_{rank}_direction"]])
            assert direction == pytest.approx(other / abs(other) / (1 + abs(other)), abs=1e-3)
        assert not observation[PARTS["teammate_3_direction"].start :].any()


def test_the_shipped_team_network_finishes_a_room_and_all_robots_end_together():
    env, network = small_team(), load_driver("team").network
    observations, _ = env.reset(seed=0)
    while env.agents:
        observations, _, finished, timed_out, infos = env.step({k: network.act(x) for k, x in observations.items()})
        assert all(observation in env.observation_space(name) for name, observation in observations.items())
    assert all(finished.values()) and not any(timed_out.values())
    assert infos["robot_2"]["coverage"] > 0.95 and 0.3 < infos["robot_2"]["pace90"] < 0.8
    with pytest.raises(UserError, match="reset"):
        env.step({})


def test_a_team_starts_from_the_one_robot_network_and_resumes(tmp_path):
    changes = TINY | {"train.hidden": "256,256", "train.tuning_rate": 0}
    words = ["train", "--config", "team", "--out", str(tmp_path / "run")]
    assert main([*words, "--steps", "700", *flags(changes)]) == 0
    assert main(["train", "--resume", "--steps", "2000", "--out", str(tmp_path / "run")]) == 0
    trained, alone = sweeper_rl.load_policy(tmp_path / "run" / "policy.safetensors"), load_driver("pretrained").network
    observations = small_team().reset(seed=0)[0]["robot_0"]
    expected = alone.outputs(observations[: PARTS["teammate_1_direction"].start])
    assert trained.outputs(observations) == pytest.approx(expected, abs=0.02)
