"""The environment that a training run learns in."""

import sys

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.env.bases import draw_base
from sweeper_rl.env.batch import Env, SimEnv
from sweeper_rl.env.episodes import Stream, generator, training_sites
from sweeper_rl.env.lived_in import LivedInEnv, lived_in_sites
from sweeper_rl.env.mixed import MixedEnv
from sweeper_rl.env.teams import TeamEnv
from sweeper_rl.env.unmapped import UnmappedEnv


def training_env(config: Config) -> Env:
    """With its kernels compiled, so that the budget goes to learning."""
    train = config.train
    if not (train.goals or train.bases):
        return single_env(config, announces=True)
    goals = train.goals or (config.task.coverage_goal,)
    own_share = 1 - train.bases_share if train.bases else 1.0
    own = [_part(config, number, own_share / len(goals), goal) for number, goal in enumerate(goals)]
    others = []
    for number in range(train.bases):
        base = draw_base(config, number, generator(Stream.TRAINING_BASES, train.seed, number))
        others.append(_part(base, len(goals) + number, train.bases_share / train.bases, goals[number % len(goals)]))
    return MixedEnv(own, others)


def _part(config: Config, number: int, share: float, goal: float) -> SimEnv:
    """With its share of the robots and the scenes, and random streams of its own."""
    train = config.train
    changes = {
        "train.seed": int(np.random.SeedSequence([train.seed, number]).generate_state(1)[0] >> 1),
        "train.robots": max(round(share * train.robots), 1),
        "train.scenes": max(round(share * train.scenes), 1),
        "task.coverage_goal": goal,
    }
    return single_env(changed(config, changes), announces=number == 0)


def single_env(config: Config, announces: bool = False) -> SimEnv:
    """For one base and one goal."""
    train = config.train
    sites = training_sites(config)
    if announces:
        print("Loading the kernels; the first start compiles them, which takes about a minute.", file=sys.stderr)
    if train.team_size > 1:
        _warm_up(TeamEnv(config, sites, 1, train.team_size))
        return TeamEnv(config, sites, max(train.robots // train.team_size, 1), train.team_size, train.pose_error)
    robots = train.robots if train.world == "twin" else 1
    if train.unmapped:
        _warm_up(UnmappedEnv(config, sites, 1))
        return UnmappedEnv(config, sites, robots, train.pose_error)
    if train.algo == "grpo":  # a robot for each group's job, and places for the branches
        robots = config.grpo.groups + min(robots, config.grpo.groups * (config.grpo.size - 1))
    if train.world == "twin" and not train.map and train.lived_in_share * len(sites) >= 1:
        lived_in = lived_in_sites(config, sites)
        _warm_up(LivedInEnv(config, lived_in[:1], 1))
        return LivedInEnv(config, lived_in, robots, train.pose_error)
    _warm_up(SimEnv(config, sites[:1], train.world, 1))
    return SimEnv(config, sites, train.world, robots, train.pose_error)


def _warm_up(env: SimEnv) -> None:
    """One step of one robot, or of one team, runs every kernel."""
    env.reset(np.arange(1))
    env.step(np.zeros((len(env.active), 2)))
    env.task.complete_observations()
    env.close()
