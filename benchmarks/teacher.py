"""Another way to learn: the planner as the network's teacher, round after round (DAgger; Ross et al., 2011).

It writes a policy file, to compare with one from `sweeper train` with the same minutes and threads.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.actions import ARC_MENU
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.policy_file import Network, save_policy
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import draw_episode, training_sites
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.site import Site

ROUNDS = 8
JOB_DECISIONS = 700  # at most
EPOCHS, MINIBATCH, LEARNING_RATE = 3, 512, 2e-3
# A narrow search gives three times the lessons, and wheels that are true keep its actions on the menu.
CHANGES = {"train.scenes": 32, "train.home_share": 0.5, "planner.width": 30, "noise.wheel_gain": 0}


def lessons(
    config: Config, site: Site, pupil: Network, pupil_share: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, int]]:
    """What the planner would choose, at each decision of a job that the pupil partly drives."""
    env = SimEnv(config, [site], "twin", 1)
    env.start(0, draw_episode(config, [site], rng))
    teacher = PlannerDriver()
    teacher.begin(Situation(env.task, LayeredMap(site.scene, config.robot.radius), rng))
    found: list[tuple[np.ndarray, int]] = []
    while env.active[0] and len(found) < JOB_DECISIONS:
        choice = int(np.abs(ARC_MENU - teacher.act(env.world.frames[0, -1])).sum(axis=1).argmin())
        found.append((env.observations[0].copy(), choice))
        env.step(pupil.act(env.observations) if rng.random() < pupil_share else ARC_MENU[[choice]])
    return found


def learn(model: ActorCritic, optimizer: Optimizer, taught: list[tuple[np.ndarray, int]], rate: float) -> None:
    observations, choices = (torch.tensor(np.array(column)) for column in zip(*taught, strict=True))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(choices)).split(MINIBATCH):
            logits, values = model(observations[rows])
            model.zero_grad()
            (torch.nn.functional.cross_entropy(logits, choices[rows]) + 0 * values.sum()).backward()
            optimizer.step(rate)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, metavar="FILE")
    options.add_argument("--minutes", type=float, default=2.7)
    arguments = options.parse_args()
    torch.set_num_threads(use_threads(1))
    config = load_config(changes=CHANGES)
    sites, rng = training_sites(config), np.random.default_rng(0)
    model = ActorCritic(config)
    optimizer = Optimizer(model, torch.float32)
    taught = []
    began = time.monotonic()
    for number in range(ROUNDS):
        while time.monotonic() - began < 60 * arguments.minutes * (number + 1) / ROUNDS:
            site = sites[rng.integers(len(sites))]
            taught += lessons(config, site, model.export(), min(number / 4, 0.8), rng)
        learn(model, optimizer, taught, LEARNING_RATE * (1 - number / ROUNDS))
    save_policy(model.export(), arguments.out)
    print(f"Learned from {len(taught):,} of the planner's decisions: {arguments.out}")


if __name__ == "__main__":
    main()
