"""The sections that say how a policy is learned."""

import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sweeper_rl.config.section import Count, Listed, OneOrMore, Real, Section, Word, key

RULE_NAMES = "catastrophe", "cost_anomaly", "stalled", "low_value", "group_rank", "group_gap"


class Train(Section):
    """The budget and the learner."""

    algo: Annotated[Literal["ppo", "grpo", "bc", "iql"], Word] = key("ppo", "`bc` and `iql` learn from `data` alone")
    data: Annotated[tuple[str, ...], OneOrMore] = key((), "folders of Minari data sets, for `bc` and `iql`")
    world: Annotated[Literal["twin", "bullet", "ros"], Word] = key("twin", "where experience comes from")
    minutes: Real = key(5.0, "wall-clock budget; 0 for none", 0, 1e6)
    steps: Count = key(0, "budget in steps of 0.1 s, over all robots; 0 for none", 0, 10**15)
    seed: Count = key(0, "seeds the network, the scenes and the episodes", 0, 2**31 - 1)
    map: str = key("", "train on this ROS map, or this folder of maps, instead of generated scenes")
    start_from: str = key(
        "auto",
        "a policy file, `pretrained` or `nothing`; `auto` is `pretrained` for a map or another robot, if it fits",
    )
    scenes: Count = key(128, "generated scenes to train in", 1, 5000)
    home_share: Real = key(0.0, "share of those scenes that are whole homes", 0, 1)
    lived_in_share: Real = key(
        0.125, "share of them that have doors, low obstacles, drops and movers, in the twin", 0, 1
    )
    swept_share: Real = key(0.0, "share of the jobs that start on floor which is partly swept already", 0, 1)
    unmapped: bool = key(False, "the twin's robots have no map, and find the floor as they go; for PPO")
    goals: Annotated[tuple[Annotated[Real, Field(ge=0.01, le=1)], ...], Listed] = Field(
        default=(), description="coverage goals for PPO to share out among the twin's robots", max_length=16
    )
    bases: Count = key(0, "other bases to draw, with their own size, speed, roller, lidar and delay; for PPO", 0, 64)
    bases_share: Real = key(0.35, "share of the twin's robots and scenes that those get", 0.01, 0.99)
    pose_error: Real = key(0.02, "half the twin's episodes have a wandering pose error of up to this, m", 0, 0.3)
    robots: Count = key(1024, "robots in the twin; the other worlds have one", 1, 16_384)
    team_size: Count = key(1, "so many of them clean one scene together; for PPO", 1, 8)
    team_spirit: Real = key(0.5, "share of a robot's reward that is its team's mean, and not its own", 0, 1)
    rollout: Count = key(16, "decisions per robot and iteration in the twin", 2, 16_384)
    solo_rollout: Count = key(512, "decisions per iteration in the other worlds", 2, 16_384)
    hidden: Annotated[tuple[Annotated[Count, Field(ge=1, le=4096)], ...], Listed] = Field(
        default=(256, 256), description="widths of the hidden layers", min_length=1, max_length=8
    )
    network: str = key("", "FILE.py:NAME, which builds hidden layers of your own in place of those")
    activation: Annotated[Literal["relu", "tanh"], Word] = key("relu", "of the hidden layers")
    shared_trunk: bool = key(True, "actor and critic share the hidden layers")
    mirrored: bool = key(True, "the network treats left and right alike; for the observation `fine` with a menu")
    optimizer: Annotated[Literal["muon", "adam"], Word] = key("muon", "`muon` orthogonalises hidden layers' updates")
    epochs: Count = key(1, "passes over each rollout", 1, 100)
    minibatch: Count = key(4096, "decisions per gradient step", 2, 10**6)
    learning_rate: Real = key(4e-3, "at the start", 0, 1)
    tuning_rate: Real = key(1e-3, "in its place, when starting from a trained policy", 0, 1)
    anneal: bool = key(True, "learning rate and entropy bonus fall to 0 over the budget")
    discount: Real = key(0.96, "per decision", 0, 0.9999)
    gae_lambda: Real = key(0.6, "of generalised advantage estimation", 0, 1)
    clip: Real = key(0.2, "PPO's limit on the probability ratio", 0.01, 10)
    entropy: Real = key(0.01, "weight of the entropy bonus", 0, 10)
    value_weight: Real = key(2.0, "weight of the critic's loss", 0, 100)
    max_grad_norm: Real = key(0.5, "gradients are scaled down to this norm", 1e-3, 1e6)
    precision: Annotated[Literal["auto", "float32", "bfloat16"], Word] = key("auto", "`auto`: bfloat16 where fast")
    device: Annotated[Literal["cpu", "cuda"], Word] = key("cpu", "where the network runs")
    threads: Count = key(0, "0 for every core", 0, 1024)
    check_at: Real = key(0.0, "share of the budget at which the network is given a quick score; 0 for never", 0, 1)
    least_score: Real = key(0.0, "the run ends there if that score is lower", 0, 1000)
    checkpoint_seconds: Real = key(30.0, "between checkpoints", 0, 1e6)
    eval_episodes: Count = key(8, "in the closing evaluation", 0, 1000)
    eval_world: Annotated[Literal["bullet", "twin"], Word] = key("bullet", "where that takes place")
    note: str = Field(default="", description="your own words on the run, for reports", max_length=2000)

    @field_validator("network")
    @classmethod
    def _names_code(cls, text: str) -> str:
        if text and not re.fullmatch(r".+\.py:\w+", text, re.IGNORECASE):
            raise ValueError("should be FILE.py:NAME")
        return text

    @property
    def is_offline(self) -> bool:
        return self.algo in ("bc", "iql")


class Offline(Section):
    """Learning from a data set."""

    best_share: Real = key(1.0, "learn only from this share of the episodes, those with the highest returns", 0.001, 1)
    favour: Real = key(
        0.0, "an episode that earned nothing is drawn about exp(this) times less often than a good one", 0, 50
    )
    expectile: Real = key(0.7, "of IQL's value: 0.5 is the data's mean, and nearer 1 is nearer its best", 0.5, 0.999)
    sharpness: Real = key(1.5, "IQL weighs a decision by exp(this x its advantage, in standard deviations)", 0, 100)


class Groups(Section):
    """GRPO. The rollouts of a group branch from one state."""

    size: Count = key(8, "rollouts in a group", 2, 256)
    groups: Count = key(128, "per iteration; `train.robots` branches run at once", 1, 4096)
    horizon: Count = key(8, "decisions in a rollout; 0 for whole episodes", 0, 16_384)
    credit: Annotated[Literal["rest", "whole"], Word] = key("rest", "a decision earns the return after it, or all")
    scale: Annotated[Literal["batch", "group"], Word] = key("group", "whose spread is the unit of advantage")
    bootstrap: bool = key(False, "a critic values what follows the horizon")


class Stopping(Section):
    """Which rollouts are cut, and what they then earn."""

    catastrophe: bool = key(False, "cut on a lasting `event`")
    event: Annotated[Literal["collision", "loiter", "revisit"], Word] = key("collision", "the reward term it marks")
    events: Real = key(6.0, "how much of that term, without a break", 0.01, 1e6)
    cost_anomaly: bool = key(False, "cut on a reward far below the last 8, or on too high a cost in those")
    deviations: Real = key(3.0, "how far below", 0.1, 100)
    cost_limit: Real = key(4.0, "how high, as a multiple of the last batch's mean", 1, 1e6)
    stalled: bool = key(False, "cut when nothing is gained for `patience`, while others advance")
    patience: Real = key(0.4, "share of the horizon", 0.001, 1)
    low_value: bool = key(False, "cut when the return so far plus the value is too low")
    threshold: Real = key(0.7, "share of the last batch's mean return", 0, 1)
    first_margin: Real = key(2.0, "below that, in deviations of the critic's error, at the start", 0, 100)
    last_margin: Real = key(1.0, "and at the end of the budget", 0, 100)
    group_rank: bool = key(False, "cut the bottom share")
    first_share: Real = key(0.1, "that share, over all checks, at the start", 0, 1)
    last_share: Real = key(0.3, "and at the end of the budget", 0, 1)
    group_gap: bool = key(False, "cut when the return so far is `gap` below the mean")
    gap: Real = key(0.8, "share of the mean's size", 0, 1)
    against: Annotated[Literal["group", "last_batch"], Word] = key("group", "what rank and gap compare with")
    sureness: Real = key(
        0.0, "no rule cuts unless the rollout trails by this many deviations of the luck to come", 0, 100
    )
    checks: Count = key(3, "evenly spaced points at which value, rank and gap are judged", 1, 100)
    grace: Real = key(0.05, "share of the horizon in which no rule acts", 0, 1)
    spared: Real = key(0.05, "random share that is never cut, besides one rollout of each group", 0, 1)
    completion: Annotated[Literal["penalty", "value"], Word] = key("penalty", "`value` takes over as the critic warms")
    penalty: Real = key(0.25, "per decision left, in deviations of a decision's reward", 0.001, 100)
    value_penalty: Real = key(0.05, "the same, charged on top of the value", 0.001, 100)
    warmup: Count = key(50, "iterations for which the critic is cold", 1, 10**6)

    @property
    def rules(self) -> list[str]:
        return [name for name in RULE_NAMES if getattr(self, name)]

    @property
    def needs_critic(self) -> bool:
        return bool(self.rules) and (self.low_value or self.completion == "value" or self.against == "last_batch")
