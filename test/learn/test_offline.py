import numpy as np
import pytest
import torch
from helpers import TINY, config_with, flags
from safetensors.numpy import load_file

from sweeper_rl.cli.main import main
from sweeper_rl.config.learning import Offline
from sweeper_rl.config.load import load_config
from sweeper_rl.datasets.reading import Decisions
from sweeper_rl.drivers.actions import MENU
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.learn.offline import Cloning, Iql, chances, expectile_loss, nearest_choices
from sweeper_rl.task.rewards import TERMS

LEFT, RIGHT = (1, 1), (1, -1)
SMALL = {f"reward.{name}": 0 for name in TERMS} | {"policy.observation": "classic", "train.hidden": "16,16"}
SMALL |= {"train.minibatch": 64, "train.learning_rate": 0.01, "train.precision": "float32", "train.optimizer": "adam"}


def fork(episodes=50):
    """Two decisions. One episode in five goes left, and only its second decision removes a piece."""
    goes_left = np.arange(episodes) % 5 == 0
    observations = np.zeros((episodes, 3, 26), np.float16)
    observations[:, 1, 0] = np.where(goes_left, 1, -1)
    actions = np.zeros((episodes, 2, 2), np.float32)
    actions[:, 0] = np.where(goes_left[:, None], LEFT, RIGHT)
    terms = np.zeros((episodes, 2, len(TERMS)), np.float32)
    terms[:, 1, list(TERMS).index("remove")] = goes_left
    rows = (3 * np.arange(episodes)[:, None] + [0, 1]).ravel()
    finished, numbers = np.tile([False, True], episodes), np.arange(episodes).repeat(2)
    return Decisions(
        observations.reshape(-1, 26), rows, actions.reshape(-1, 2), terms.reshape(len(rows), -1), finished, numbers
    )


@pytest.mark.parametrize(
    ("kind", "changes", "turn"),
    [
        (Cloning, {}, -1),
        (Cloning, {"offline.best_share": 0.1}, 1),
        (Iql, {}, 1),
        (Iql, {"reward.remove": -1}, -1),
        (Iql, {"policy.actions": "gaussian"}, 1),
    ],
)
def test_cloning_follows_the_majority_and_iql_the_later_reward_under_any_weights(kind, changes, turn):
    torch.set_num_threads(1)
    config = config_with(SMALL, {"reward.remove": 1}, changes)
    learner = kind(config, fork())
    for k in range(10):
        learner.iterate(config, 1 - k / 10)
    assert turn * learner.model.export().act(np.zeros(26, np.float32))[1] > 0.5


def test_favour_goes_by_how_far_a_return_falls_short_of_the_good_ones():
    rewards = np.array([5, 5, 5, 5, 4, 5, 0, 0], float)
    shares = chances(fork(4), rewards, Offline(favour=6))[::2]
    assert shares / shares[0] == pytest.approx(np.exp([0, 0, -0.6, -6]))


def test_the_expectile_by_hand():
    assert expectile_loss(torch.tensor([2.0, -1.0]), 0.9).item() == pytest.approx((0.9 * 4 + 0.1 * 1) / 2)


def test_an_action_off_the_menu_takes_the_nearest_row():
    assert (nearest_choices(MENU + 0.03, MENU)[:, 0] == np.arange(len(MENU))).all()


@pytest.mark.slow
def test_a_run_resumes_exactly_keeps_the_datas_robot_and_ppo_carries_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main("record --policy random --robot neato --episodes 2 --task.max_steps 60 --out d".split()) == 0
    train = ["train", *flags(TINY), "--train.anneal", "false"]
    for out, steps in (("whole", 24_000), ("parts", 12_000)):
        assert main([*train, "--algo", "iql", "--data", "d", "--steps", str(steps), "--out", out]) == 0
    monkeypatch.chdir("d")
    assert main(["train", "--resume", "--steps", "24000", "--out", "../parts"]) == 0
    whole, parts = (load_file(tmp_path / out / "policy.safetensors") for out in ("whole", "parts"))
    assert all((whole[name] == parts[name]).all() for name in whole)
    assert load_policy("../whole/policy.safetensors").robot.max_speed < 0.5

    assert main([*train, "--algo", "iql", "--config", "default", "--data", ".", "--steps", "1", "--out", "../c"]) == 0
    assert load_config("../c/config.yaml").offline == load_config("iql").offline

    start = ["--train.start_from", "../whole/policy.safetensors", "--train.tuning_rate", "0"]
    assert main([*train, *start, "--steps", "1", "--out", "../ppo"]) == 0
    assert np.allclose(load_file("../ppo/policy.safetensors")["weight.0"], whole["weight.0"], atol=1e-6)

    assert main([*train, "--data", ".", "--out", "../no"]) == main([*train, "--algo", "bc", "--out", "../no"]) == 2
    assert "give --data" in capsys.readouterr().err and not (tmp_path / "no").exists()
