"""PPO: every robot drives on from one iteration to the next, and a critic judges each decision."""

import numpy as np
import torch

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Bools, Floats, Ints
from sweeper_rl.env.batch import Env
from sweeper_rl.learn.learner import Experience, Learner
from sweeper_rl.learn.rules import annuity
from sweeper_rl.task.rewards import term_names, weights


def advantages(rewards: Floats, values: Floats, ended: Bools, discount: float, gae_lambda: float) -> Floats:
    """Generalised advantage estimates for [decision, robot]. `values` has one more row, for where the rollout stops."""
    result, running = np.empty_like(rewards), np.zeros_like(rewards[0])
    for k in reversed(range(len(rewards))):
        onward = np.where(ended[k], 0, discount)
        running = rewards[k] + onward * (values[k + 1] + gae_lambda * running) - values[k]
        result[k] = running
    return result


class Ppo(Learner):
    """For the stopping rules, a rollout is a whole episode."""

    def __init__(self, config: Config, env: Env) -> None:
        train, (robots, features) = config.train, env.observations.shape
        super().__init__(config, env, robots)
        length = train.rollout if train.world == "twin" else train.solo_rollout
        self._observations = torch.empty((length + 1, robots, features), dtype=self.dtype, device=train.device)

    def _gather(self, config: Config) -> Experience:
        env, model, seen, train = self.env, self.model, self._observations, config.train
        length, robots = len(seen) - 1, seen.shape[1]
        terms = np.empty((length, robots, len(term_names(config.reward))), np.float32)
        values, future = np.empty((length + 1, robots), np.float32), np.zeros((length, robots), np.float32)
        ended, everyone = np.empty((length, robots), bool), np.arange(robots)
        outputs, choices, steps, watched = [], [], 0, bool(config.stopping.rules)
        output, values[0] = self._predict(seen[0].copy_(torch.from_numpy(env.observations)))
        if not watched:
            self.stopper.forget()
        elif not self.stopper.watching:
            self.stopper.begin(everyone, self._decisions_left(everyone))
            self.stopper.judge(everyone, values[0])
        for k in range(length):
            outputs.append(output)
            choices.append(model.choose(output, self.generator))
            outcome = env.step(model.actions(choices[-1]))
            terms[k], ended[k] = outcome.terms, outcome.finished | outcome.timed_out
            steps += outcome.steps
            if watched:
                self.stopper.note(everyone, terms[k])
            if outcome.timed_out.any():  # the job would have gone on, so its last state keeps its value
                future[k, outcome.timed_out] = self._predict(self._observe(outcome.timed_out))[1]
            self._restart(np.flatnonzero(ended[k]))
            output, values[k + 1] = self._predict(seen[k + 1].copy_(torch.from_numpy(env.observations)))
            if watched and len(cut := np.flatnonzero(self.stopper.judge(everyone, values[k + 1]))):
                future[k, cut] = self.stopper.completion(cut) * annuity(self._decisions_left(cut), train.discount)
                ended[k, cut] = True
                self._restart(cut)
                seen[k + 1, cut] = self._observe(cut)
                output[cut], values[k + 1, cut] = self._predict(seen[k + 1, cut])
                self.stopper.judge(cut, values[k + 1, cut])

        rewards = np.einsum("drt,t->dr", terms, weights(config.reward)) + np.float32(train.discount) * future
        gaps = advantages(rewards, values, ended, train.discount, train.gae_lambda)
        rollouts = self.stopper.ended()
        rollouts["good"] = rollouts["surprise"] > 0
        return Experience(
            seen[:-1].flatten(0, 1), torch.cat(outputs), torch.cat(choices), gaps.ravel(), (gaps + values[:-1]).ravel(),
            np.einsum("drt->t", terms, dtype=np.float64), steps, rollouts,
        )  # fmt: skip

    def _restart(self, slots: Ints) -> None:
        if len(slots):
            self._next_jobs(slots)
            if self.stopper.watching:
                self.stopper.end(slots)
                self.stopper.begin(slots, self._decisions_left(slots))
