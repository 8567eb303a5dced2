"""Speed as ratios, each side measured in the same run on the same cores."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import TICKS
from sweeper_rl.core.kernel import core_count
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.actions import ARC_MENU
from sweeper_rl.drivers.catalogue import BEST
from sweeper_rl.drivers.policy_file import Network, load_policy
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import draw_episode, training_sites
from sweeper_rl.env.training import single_env
from sweeper_rl.learn.network import ActorCritic, build_trunk
from sweeper_rl.learn.precision import working_dtype
from sweeper_rl.learn.training import Training
from sweeper_rl.runs.folder import RunFolder

RACE_SECONDS = 600.0
RACE_EPISODES = 20  # the baseline's latest, whose mean score is the goal


class Baseline(NamedTuple):
    """How Stable-Baselines3's PPO did."""

    decisions_per_second: float
    epochs: int
    scores: list[float]  # of its training episodes, in order


def measure(seconds: float, announce: Callable[[str], None]) -> dict[str, Any]:
    """`seconds` is the time given to each of the five measurements."""
    config = Config()
    driver = load_policy(BEST)
    announce("our training")
    ours = _train(config, lambda row: row["seconds"] >= 2 * seconds)["decisions_per_second"]
    announce("Stable-Baselines3")
    baseline = _train_baseline(config, seconds)
    announce("the worlds")
    twin = _twin_rate(config, driver, seconds)
    bullet = _bullet_rate(driver, seconds)
    return {
        "train_ratio": ours / baseline.decisions_per_second,
        "world_ratio": twin / bullet,
        "decisions_per_second": ours,
        "baseline_decisions_per_second": baseline.decisions_per_second,
        "epochs": config.train.epochs,
        "baseline_epochs": baseline.epochs,
        "twin_steps_per_second": twin,
        "bullet_steps_per_second": bullet,
        "bullet_share_of_bare": bullet / _bare_rate(config, driver, seconds),
        "matmul_share": ours * _flops_per_decision(config) / _matmul_rate(config),
        "cores": core_count(),
    }


def race() -> dict[str, float]:
    """Throughput can be gamed, so also time us to the score of the baseline's latest training episodes."""
    config = Config()
    goal = float(np.mean(_train_baseline(config, RACE_SECONDS).scores[-RACE_EPISODES:]))
    row = _train(config, lambda row: row["score"] >= goal)
    return {"race_baseline_score": goal, "race_score": row["score"], "race_seconds": row["seconds"]}


def _train(config: Config, enough: Callable[[dict[str, float]], bool]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        training = Training(config, RunFolder(Path(folder)))
        row = training.iterate()
        while training.share_left and not enough(row):
            row = training.iterate()
        training.close()
    return row


class _OurTrunk(BaseFeaturesExtractor):
    def __init__(self, space: gymnasium.Space[Any], config: Config) -> None:
        super().__init__(space, config.train.hidden[-1])
        self.trunk = build_trunk(config).module

    def forward(self, observations: torch.Tensor) -> Any:
        return torch.cat(self.trunk(observations).unbind(), 1)  # the mirrored twins, side by side


def _train_baseline(config: Config, seconds: float) -> Baseline:
    env = gymnasium.wrappers.TransformAction(
        gymnasium.make("SweeperBullet-v1"), lambda choice: ARC_MENU[choice], gymnasium.spaces.Discrete(len(ARC_MENU))
    )
    network = {"features_extractor_class": _OurTrunk, "features_extractor_kwargs": {"config": config}, "net_arch": []}
    model = PPO("MlpPolicy", env, policy_kwargs=network, device="cpu", seed=0)
    scores: list[float] = []

    def note_scores(step: dict[str, Any], _: dict[str, Any]) -> bool:
        scores.extend(info["score"] for info in step["infos"] if "score" in info)
        return True

    began = time.perf_counter()
    while time.perf_counter() - began < seconds:
        model.learn(model.n_steps, note_scores, reset_num_timesteps=False)
    elapsed = time.perf_counter() - began
    env.close()
    return Baseline(model.num_timesteps / elapsed, model.n_epochs, scores)


def _rate(act: Callable[[], Floats], step: Callable[[Floats], int], seconds: float) -> float:
    """Steps per second of `step` alone: the policy's time is not the world's."""
    steps = 0
    spent = 0.0
    while spent < seconds:
        actions = act()
        began = time.perf_counter()
        steps += step(actions)
        spent += time.perf_counter() - began
    return steps / spent


def _twin_rate(config: Config, driver: Network, seconds: float) -> float:
    env = single_env(changed(config, {"train.robots": 1024}))

    def step(actions: Floats) -> int:
        steps = env.step(actions).steps
        env.reset(np.flatnonzero(~env.active))
        env.task.complete_observations()
        return steps

    return _rate(lambda: driver.act(env.observations), step, seconds)


def _bullet_rate(driver: Network, seconds: float) -> float:
    env = gymnasium.make("SweeperBullet-v1")
    observation, _ = env.reset(seed=0)

    def step(action: Floats) -> int:
        nonlocal observation
        observation, _, finished, timed_out, info = env.step(action)
        if finished or timed_out:
            observation, _ = env.reset()
        return int(info["terms"]["time"])

    rate = _rate(lambda: driver.act(observation), step, seconds)
    env.close()
    return rate


def _bare_rate(config: Config, driver: Network, seconds: float) -> float:
    """The same robot, room, wheel speeds and rays with no task. Motion sets the solver's work, so it is replayed."""
    env = SimEnv(config, training_sites(config), "bullet", 1)
    episode = draw_episode(config, env.sites, np.random.default_rng(0))  # as the environment draws from seed 0
    world: Any = env.world
    env.start(0, episode)
    physics = world.physics[0]
    began = time.perf_counter()
    with mock.patch.object(physics, "run_motors", wraps=physics.run_motors) as ticks:
        while env.active[0] and time.perf_counter() - began < seconds:
            env.step(driver.act(env.observations))
    physics.build(env.sites[episode.site].scene, episode.start)
    bearings = np.linspace(0, 2 * np.pi, config.robot.lidar_beams, endpoint=False)
    ends = config.robot.lidar_range * np.column_stack([np.cos(bearings), np.sin(bearings)])
    began = time.perf_counter()
    for count, call in enumerate(ticks.call_args_list, 1):
        physics.tick(*call.args)
        if count % (config.policy.hold * TICKS) == 0:
            x, y, _ = physics.pose()
            physics.cast(x, y, ends + np.array((x, y)))
    rate = ticks.call_count / TICKS / (time.perf_counter() - began)
    env.close()
    return rate


def _flops_per_decision(config: Config) -> float:
    """One forward pass to act; then per epoch one forward, and two backward but for the first layer's input."""
    model = ActorCritic(config)
    first_layer = sum(weight.numel() for weight in next(model.trunk.children()).parameters() if weight.ndim == 2)
    forward = sum(weight.numel() for weight in model.parameters() if weight.ndim == 2)
    backward = 2 * forward - first_layer
    return 2.0 * (forward + config.train.epochs * (forward + backward))


def _matmul_rate(config: Config, side: int = 1024) -> float:
    """Floating-point operations per second in large products: the most that this processor could give a network."""
    matrix = torch.randn(side, side).to(working_dtype(config.train))
    products = 0
    began = time.perf_counter()
    while time.perf_counter() - began < 1.0:
        torch.mm(matrix, matrix)
        products += 1
    return 2 * side**3 * products / (time.perf_counter() - began)
