"""GRPO: a group of rollouts branches from one state, and each is judged against the others. It needs no critic."""

import math

import numpy as np
import torch

from sweeper_rl.config.learning import Groups
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats, Ints
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.errors import UserError
from sweeper_rl.learn.learner import Experience, Learner
from sweeper_rl.learn.rules import annuity
from sweeper_rl.task.rewards import term_names

MAX_DECISIONS = 1_000_000  # per iteration; each takes about 2 kB
LEAST_SPREAD = 0.05  # of the batch's, so that a group of near-equal returns does not magnify noise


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
    gaps = returns - returns[:, :1]  # first, so that equal returns leave no rounding error
    gaps -= gaps.mean(axis=1, keepdims=True)
    if settings.scale == "group":
        gaps /= gaps.std(axis=1, keepdims=True) + LEAST_SPREAD * gaps.std() + 1e-8
    return np.asarray(gaps)


class Grpo(Learner):
    """Robot k leads group k. It is never cut and its job carries on, so training's scores are of unselected jobs.

    The other robots are places for branches. The critic, where the rules need one, gives the reward per decision
    up to the horizon, since an observation does not say how far off that is.
    """

    env: SimEnv

    def __init__(self, config: Config, env: SimEnv) -> None:
        settings, longest = config.grpo, max(site.max_steps for site in env.sites)
        self._horizon = settings.horizon or math.ceil(longest / config.policy.hold)
        if (decisions := settings.groups * settings.size * self._horizon) > MAX_DECISIONS:
            raise UserError(
                f"an iteration would hold {decisions:,} decisions, and the limit is {MAX_DECISIONS:,}; "
                "lower grpo.groups, grpo.size or grpo.horizon"
            )
        super().__init__(config, env, settings.groups)
        env.active[:] = False

    def _gather(self, config: Config) -> Experience:
        env, stopper, settings, discount = self.env, self.stopper, config.grpo, config.train.discount
        rewards = np.zeros((settings.groups * settings.size, self._horizon), np.float32)
        actions, terms = np.zeros((len(env.active), 2), np.float32), np.zeros(len(term_names(config.reward)))
        seen, outputs, choices, places, steps, begun = [], [], [], [], 0, 0
        while begun < settings.groups or env.active.any():
            begun = self._branch(begun, settings)
            slots = np.flatnonzero(env.active)
            observations = self._observe(slots)
            output, rates = self._predict(observations)
            cut = stopper.judge(slots, rates * annuity(stopper.left(slots), discount))
            if cut.any():
                self._complete(slots[cut], rewards)
                kept = torch.from_numpy(~cut)
                slots, observations, output = slots[~cut], observations[kept], output[kept]
            if not len(slots):
                continue
            seen.append(observations)
            outputs.append(output)
            choices.append(self.model.choose(output, self.generator))
            places.append(place := np.array([stopper.rollouts[name][slots] for name in ("number", "age")]))
            actions[slots] = self.model.actions(choices[-1])
            outcome = env.step(actions)
            rewards[place[0], place[1]] = stopper.note(slots, outcome.terms[slots])
            terms, steps = terms + outcome.terms.sum(axis=0), steps + outcome.steps
            self._stop(slots[~env.active[slots] | (stopper.left(slots) == 0)])

        leaders = env.jobs[: settings.groups]
        self._next_jobs(np.flatnonzero(leaders["finished"] | leaders["timed_out"]))
        env.active[:] = False
        returns, (numbers, ages), rollouts = returns_to_go(rewards, discount), np.hstack(places), stopper.ended()
        gaps = group_advantages(returns.reshape(settings.groups, settings.size, -1), settings).reshape(returns.shape)
        rollouts = rollouts[rollouts["number"].argsort()]
        rollouts["good"] = gaps[:, 0] > 0
        rates = (returns[numbers, ages] / annuity(rollouts["horizon"][numbers] - ages, discount)).astype(np.float32)
        return Experience(
            torch.cat(seen), torch.cat(outputs), torch.cat(choices), gaps[numbers, ages],
            rates if config.stopping.needs_critic else None, terms, steps, rollouts,
        )  # fmt: skip

    def _branch(self, begun: int, settings: Groups) -> int:
        """Start as many groups as there are places for. Returns how many have begun in all."""
        free = settings.groups + np.flatnonzero(~self.env.active[settings.groups :])
        leaders = np.arange(begun, min(begun + len(free) // (settings.size - 1), settings.groups))
        if len(leaders):
            branches = free[: len(leaders) * (settings.size - 1)]
            self.env.branch(leaders.repeat(settings.size - 1), branches)
            slots = np.column_stack([leaders, branches.reshape(len(leaders), -1)]).ravel()
            self.env.active[slots] = True
            horizons = np.minimum(self._decisions_left(slots), self._horizon)
            self.stopper.begin(slots, horizons, begun * settings.size + np.arange(len(slots)))
        return begun + len(leaders)

    def _complete(self, slots: Ints, rewards: Floats) -> None:
        """A cut rollout stays in its group's mean, or the survivors would be judged against a flattered one."""
        rollouts, decisions = self.stopper.rollouts[slots], np.arange(self._horizon)
        unrun = (decisions >= rollouts["age"][:, None]) & (decisions < rollouts["horizon"][:, None])
        rewards[rollouts["number"]] += unrun * self.stopper.completion(slots)[:, None]
        self._stop(slots)

    def _stop(self, slots: Ints) -> None:
        self.env.active[slots] = False
        self.stopper.end(slots)
