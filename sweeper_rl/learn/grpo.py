"""GRPO: a group of rollouts branches from one state, and each is judged against the others. It needs no critic."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sweeper_rl.config.learning import Groups
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats, Ints
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.errors import UserError
from sweeper_rl.learn.learner import Iteration, Learner, mean_motion
from sweeper_rl.learn.ppo import Batch, update
from sweeper_rl.learn.precision import autocast
from sweeper_rl.learn.rules import discounted_length
from sweeper_rl.task.rewards import term_names

MAX_DECISIONS = 1_000_000  # per iteration; each takes about 2 kB
LEAST_SPREAD = 0.05  # of the batch's, so that a group of near-equal returns does not magnify noise


class GroupRollouts(NamedTuple):
    """The first five have a row for each decision that was made. Rollouts are numbered group after group."""

    observations: Tensor
    outputs: Tensor
    choices: Tensor
    numbers: Ints  # of the rollout that made it
    ages: Ints  # decisions before it in that rollout
    rewards: Floats  # [rollout, decision]; a cut rollout's are completed to its horizon
    final_values: Floats  # [rollout]: the return that the critic expects after the horizon, if it is asked
    terms: Floats  # [term]: unweighted sums
    steps: int  # of the world, over all robots


def returns_to_go(rewards: Floats, discount: float) -> Floats:
    """Along the last axis."""
    result = rewards.copy()
    for k in reversed(range(rewards.shape[-1] - 1)):
        result[..., k] += discount * result[..., k + 1]
    return result


def group_advantages(returns: Floats, settings: Groups) -> Floats:
    """For [group, rollout, decision] returns to go."""
    if settings.credit == "whole":
        returns = np.broadcast_to(returns[..., :1], returns.shape)
    advantages = returns - returns[:, :1]  # first, so that equal returns leave no rounding error
    advantages -= advantages.mean(axis=1, keepdims=True)
    if settings.scale == "group":
        advantages /= advantages.std(axis=1, keepdims=True) + LEAST_SPREAD * advantages.std() + 1e-8
    return np.asarray(advantages)


def _has_critic(config: Config) -> bool:
    return config.stopping.needs_critic or config.grpo.bootstrap


class Grpo(Learner):
    """Robot k leads group k. It is never cut and its job carries on, so training's scores are of unselected jobs.

    The other robots are places for branches. The critic, where the rules need one, gives the reward per decision
    up to the horizon, since an observation does not say how far off that is. With `grpo.bootstrap` it looks past it.
    """

    env: SimEnv

    def __init__(self, config: Config, env: SimEnv) -> None:
        settings = config.grpo
        longest_job = max(site.max_steps for site in env.sites)
        self._horizon = settings.horizon or math.ceil(longest_job / config.policy.hold)
        decisions = settings.groups * settings.size * self._horizon
        if decisions > MAX_DECISIONS:
            raise UserError(
                f"an iteration would hold {decisions:,} decisions, and the limit is {MAX_DECISIONS:,}; "
                "lower grpo.groups, grpo.size or grpo.horizon"
            )
        super().__init__(config, env, settings.groups)
        env.active[:] = False

    def iterate(self, config: Config, share_left: float) -> Iteration:
        train = config.train
        settings = config.grpo
        self.stopper.open(config, progress=1 - share_left)
        with torch.no_grad(), autocast(train.device, self.dtype):
            made = self._roll_out(config)
        self.stopper.close(trains_critic=_has_critic(config))
        rollouts = self.stopper.ended()
        rollouts = rollouts[rollouts["number"].argsort()]

        returns = returns_to_go(made.rewards, train.discount)
        if settings.bootstrap:
            decisions_after = np.maximum(rollouts["horizon"][:, None] - np.arange(self._horizon), 0)
            returns += (decisions_after > 0) * train.discount**decisions_after * made.final_values[:, None]
        by_group = returns.reshape(settings.groups, settings.size, -1)
        advantages = group_advantages(by_group, settings).reshape(returns.shape)
        totals = made.rewards.sum(axis=1).reshape(settings.groups, settings.size)
        rollouts["good"] = (totals > totals.mean(axis=1, keepdims=True)).ravel()

        reward_rates = None
        if settings.bootstrap:
            reward_rates = (returns[made.numbers, made.ages] * (1 - train.discount)).astype(np.float32)
        elif config.stopping.needs_critic:
            length_left = discounted_length(rollouts["horizon"][made.numbers] - made.ages, train.discount)
            reward_rates = (returns[made.numbers, made.ages] / length_left).astype(np.float32)

        batch = Batch(made.observations, made.outputs, made.choices, advantages[made.numbers, made.ages], reward_rates)
        figures = update(self.model, self.optimizer, batch, train, share_left, self.generator)
        return Iteration(
            steps=made.steps,
            decisions=len(batch.advantages),
            terms=made.terms,
            ended=self._take_ended_jobs(),
            rollouts=rollouts,
            rules_seconds=self.stopper.seconds,
            figures=figures | mean_motion(batch.observations[None], config),
        )

    def _roll_out(self, config: Config) -> GroupRollouts:
        """Run every group to its horizon. A group starts as soon as there are places for its branches."""
        env = self.env
        stopper = self.stopper
        settings = config.grpo
        observations: list[Tensor] = []
        outputs: list[Tensor] = []
        choices: list[Tensor] = []
        numbers: list[Ints] = []
        ages: list[Ints] = []
        rewards = np.zeros((settings.groups * settings.size, self._horizon), np.float32)
        final_values = np.zeros(len(rewards), np.float32)
        actions = np.zeros((len(env.active), 2), np.float32)
        terms = np.zeros(len(term_names(config.reward)))
        steps = 0

        groups_begun = 0
        while groups_begun < settings.groups or env.active.any():
            groups_begun = self._branch(groups_begun, settings)
            slots = np.flatnonzero(env.active)
            observation = self._observe(slots)
            output, reward_rates = self._predict(observation)

            cut = stopper.judge(slots, reward_rates * discounted_length(stopper.left(slots), config.train.discount))
            if cut.any():
                final_values[stopper.rollouts["number"][slots[cut]]] = reward_rates[cut] / (1 - config.train.discount)
                self._complete(slots[cut], rewards)
                kept = torch.from_numpy(~cut)
                slots = slots[~cut]
                observation = observation[kept]
                output = output[kept]
            if not len(slots):
                continue

            choice = self.model.choose(output, self.generator)
            actions[slots] = self.model.actions(choice)
            outcome = env.step(actions)
            number = stopper.rollouts["number"][slots]
            age = stopper.rollouts["age"][slots]
            rewards[number, age] = stopper.note(slots, outcome.terms[slots])
            observations.append(observation)
            outputs.append(output)
            choices.append(choice)
            numbers.append(number)
            ages.append(age)
            terms += outcome.terms.sum(axis=0)
            steps += outcome.steps
            is_over = ~env.active[slots] | (stopper.left(slots) == 0)
            goes_on = is_over & ~outcome.finished[slots]
            if settings.bootstrap and goes_on.any():
                final_rates = self._predict(self._observe(slots[goes_on])).values
                final_values[number[goes_on]] = final_rates / (1 - config.train.discount)
            self._stop(slots[is_over])

        leaders = env.jobs[: settings.groups]
        self._next_jobs(np.flatnonzero(leaders["finished"] | leaders["timed_out"]))
        env.active[:] = False
        return GroupRollouts(
            observations=torch.cat(observations),
            outputs=torch.cat(outputs),
            choices=torch.cat(choices),
            numbers=np.concatenate(numbers, dtype=np.int64),
            ages=np.concatenate(ages, dtype=np.int64),
            rewards=rewards,
            final_values=final_values,
            terms=terms,
            steps=steps,
        )

    def _branch(self, begun: int, settings: Groups) -> int:
        """Start as many groups as there are places for. Returns how many have begun in all."""
        per_leader = settings.size - 1
        free = settings.groups + np.flatnonzero(~self.env.active[settings.groups :])
        leaders = np.arange(begun, min(begun + len(free) // per_leader, settings.groups))
        if len(leaders):
            branches = free[: len(leaders) * per_leader]
            self.env.branch(leaders.repeat(per_leader), branches)
            slots = np.column_stack([leaders, branches.reshape(len(leaders), -1)]).ravel()
            self.env.active[slots] = True
            horizons = np.minimum(self._decisions_left(slots), self._horizon)
            self.stopper.begin(slots, horizons, numbers=begun * settings.size + np.arange(len(slots)))
        return begun + len(leaders)

    def _complete(self, slots: Ints, rewards: Floats) -> None:
        """A cut rollout stays in its group's mean, or the survivors would be judged against a flattered one."""
        rollouts = self.stopper.rollouts[slots]
        decisions = np.arange(self._horizon)
        unrun = (decisions >= rollouts["age"][:, None]) & (decisions < rollouts["horizon"][:, None])
        rewards[rollouts["number"]] += np.where(unrun, self.stopper.completion(slots)[:, None], 0)
        self._stop(slots)

    def _stop(self, slots: Ints) -> None:
        self.env.active[slots] = False
        self.stopper.end(slots)
