"""The environment that a training run learns in."""

import sys

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import training_sites
from sweeper_rl.env.lived_in import LivedInEnv, lived_in_sites


def training_env(config: Config) -> SimEnv:
    """With its kernels compiled, so that the budget goes to learning."""
    train = config.train
    sites = training_sites(config)
    print("Loading the kernels; the first start compiles them, which takes about a minute.", file=sys.stderr)
    robots = train.robots if train.world == "twin" else 1
    if train.algo == "grpo":  # a robot for each group's job, and places for the branches
        robots = config.grpo.groups + min(robots, config.grpo.groups * (config.grpo.size - 1))
    if train.world == "twin" and not train.map and train.lived_in_share * len(sites) >= 1:
        lived_in = lived_in_sites(config, sites)
        _warm_up(LivedInEnv(config, lived_in[:1], 1))
        return LivedInEnv(config, lived_in, robots, train.pose_error)
    _warm_up(SimEnv(config, sites[:1], train.world, 1))
    return SimEnv(config, sites, train.world, robots, train.pose_error)


def _warm_up(env: SimEnv) -> None:
    """One step of one robot runs every kernel."""
    env.reset(np.arange(1))
    env.step(np.zeros((1, 2)))
    env.close()
