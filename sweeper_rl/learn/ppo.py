"""PPO, one iteration at a time, so that its caller can pause, save or change settings in between."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Bools, Floats, Records
from sweeper_rl.env.batch import Env
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer
from sweeper_rl.learn.update import Batch, autocast, clipped_update, working_dtype
from sweeper_rl.task.rewards import TERMS, weights


class Iteration(NamedTuple):
    steps: int
    decisions: int
    terms: Floats  # each term's unweighted sum
    ended: Records  # the jobs that ended
    figures: dict[str, float]


def advantages(rewards: Floats, values: Floats, ended: Bools, discount: float, gae_lambda: float) -> Floats:
    """Generalised advantage estimates for [decision, robot]. `values` has one more row, for where the rollout stops."""
    result, running = np.empty_like(rewards), np.zeros_like(rewards[0])
    for k in reversed(range(len(rewards))):
        onward = np.where(ended[k], 0, discount)
        running = rewards[k] + onward * (values[k + 1] + gae_lambda * running) - values[k]
        result[k] = running
    return result


class Ppo:
    def __init__(self, config: Config, env: Env) -> None:
        train, (robots, features) = config.train, env.observations.shape
        self.env, dtype = env, working_dtype(train)
        with torch.random.fork_rng([]):
            torch.manual_seed(train.seed)
            self.model = ActorCritic(config).to(train.device)
        self.optimizer = Optimizer(self.model, dtype)
        self.generator = torch.Generator().manual_seed(train.seed)
        length = train.rollout if train.world == "twin" else train.solo_rollout
        self._observations = torch.empty((length + 1, robots, features), dtype=dtype, device=train.device)
        env.reset(np.arange(robots))
        # First episodes are cut to different lengths, or every robot would be at the same stage of its job.
        self.cut_short = np.arange(robots) > 0
        env.jobs["max_steps"] = np.ceil(env.jobs["max_steps"] * (1 - np.arange(robots) / robots))

    def iterate(self, config: Config, share_left: float) -> Iteration:
        """Gather one rollout under the config's present weights, and learn from it."""
        with torch.no_grad():
            batch, iteration = self._gather(config)
        figures = clipped_update(self.model, self.optimizer, batch, config.train, share_left, self.generator)
        return iteration._replace(figures=figures)

    def _predict(self, observations: Tensor) -> tuple[Tensor, Floats]:
        outputs, values = self.model(observations)
        return outputs, (values * self.model.value_scale + self.model.value_shift).cpu().numpy()

    def _gather(self, config: Config) -> tuple[Batch, Iteration]:
        env, model, seen, train = self.env, self.model, self._observations, config.train
        length, robots = len(seen) - 1, seen.shape[1]
        terms = np.empty((length, robots, len(TERMS)), np.float32)
        values, future = np.empty((length + 1, robots), np.float32), np.zeros((length, robots), np.float32)
        ended = np.empty((length, robots), bool)
        outputs, choices, jobs, steps = [], [], [env.jobs[:0]], 0
        with autocast(seen):
            for k in range(length):
                output, values[k] = self._predict(seen[k].copy_(torch.from_numpy(env.observations)))
                outputs.append(output)
                choices.append(model.choose(output, self.generator))
                outcome = env.step(model.actions(choices[-1]))
                terms[k], ended[k] = outcome.terms, outcome.finished | outcome.timed_out
                steps += outcome.steps
                if outcome.timed_out.any():  # the job would have gone on, so its last state keeps its value
                    last = torch.from_numpy(env.observations[outcome.timed_out]).to(seen)
                    future[k, outcome.timed_out] = self._predict(last)[1]
                if ended[k].any():
                    jobs.append(env.jobs[ended[k] & ~self.cut_short])
                    self.cut_short &= ~ended[k]
                    env.reset(np.flatnonzero(ended[k]))
            values[length] = self._predict(seen[length].copy_(torch.from_numpy(env.observations)))[1]

        rewards = np.einsum("drt,t->dr", terms, weights(config.reward)) + np.float32(train.discount) * future
        gaps = advantages(rewards, values, ended, train.discount, train.gae_lambda)
        gap, returns = (torch.from_numpy(array).flatten().to(seen.device) for array in (gaps, gaps + values[:-1]))
        model.rescale_values(returns)
        chosen = torch.cat(choices)
        batch = Batch(
            observations=seen[:-1].flatten(0, 1),
            choices=chosen,
            log_probs=model.likelihood(torch.cat(outputs), chosen)[0],
            advantages=(gap - gap.mean()) / (gap.std() + 1e-8),
            targets=(returns - model.value_shift) / model.value_scale,
        )
        totals = np.einsum("drt->t", terms, dtype=np.float64)
        return batch, Iteration(steps, length * robots, totals, np.concatenate(jobs), {})
