"""Proximal policy optimisation (Schulman et al., 2017). Every robot drives on from one iteration to the next.

An iteration reads from top to bottom: the rollout, its advantages, and then the update, which takes a step on the
losses of each minibatch. GRPO has a rollout and advantages of its own, and the same update.

The stopper may cut episodes short. It is off by default, and a first reading can skip every line that names it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sweeper_rl.config.learning import Train
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Bools, Floats, Ints
from sweeper_rl.env.batch import Env
from sweeper_rl.learn.learner import Iteration, Learner, mean_motion
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer
from sweeper_rl.learn.precision import autocast
from sweeper_rl.learn.rules import discounted_length
from sweeper_rl.task.rewards import term_names, weights


class Rollout(NamedTuple):
    observations: Tensor  # [decision, robot, feature]
    outputs: Tensor  # [decision, robot, output]: the actor's logits or means
    choices: Tensor  # [decision, robot, 1 or 2]
    terms: Floats  # [decision, robot, term], unweighted
    rewards: Floats  # [decision, robot]; the last of a truncated episode includes what would have followed
    ended: Bools  # [decision, robot]: the episode's last decision
    values: Floats  # [decision + 1, robot]; the last row is for where the rollout stops
    steps: int  # of the world, over all robots


class Batch(NamedTuple):
    """What the update learns from: one row for each decision, in any order."""

    observations: Tensor
    outputs: Tensor  # the actor's, when it chose
    choices: Tensor
    advantages: Floats  # in any unit
    returns: Floats | None  # what the critic should have said; None leaves it untrained


class Ppo(Learner):
    def __init__(self, config: Config, env: Env) -> None:
        train = config.train
        robots, features = env.observations.shape
        super().__init__(config, env, robots)
        self._everyone = np.arange(robots)
        self._length = train.rollout if train.world == "twin" else train.solo_rollout
        self._observations = torch.empty((self._length + 1, robots, features), dtype=self.dtype, device=train.device)

    def iterate(self, config: Config, share_left: float) -> Iteration:
        train = config.train
        self.stopper.open(config, progress=1 - share_left)
        with torch.no_grad(), autocast(train.device, self.dtype):
            rollout = self._roll_out(config)
        self.stopper.close(trains_critic=True)

        advantages = estimate_advantages(
            rollout.rewards, rollout.values, rollout.ended, train.discount, train.gae_lambda
        )
        returns = advantages + rollout.values[:-1]

        batch = Batch(
            observations=rollout.observations.flatten(0, 1),
            outputs=rollout.outputs.flatten(0, 1),
            choices=rollout.choices.flatten(0, 1),
            advantages=advantages.ravel(),
            returns=returns.ravel(),
        )
        figures = update(self.model, self.optimizer, batch, train, share_left, self.generator)

        episodes = self.stopper.ended()  # what the stopper calls a rollout is a whole episode here
        episodes["good"] = episodes["surprise"] > 0  # for the stopper's log: it earned more than the critic expected
        return Iteration(
            steps=rollout.steps,
            decisions=advantages.size,
            terms=np.einsum("drk->k", rollout.terms, dtype=np.float64),
            ended=self._take_ended_jobs(),
            rollouts=episodes,
            rules_seconds=self.stopper.seconds,
            figures=figures | mean_motion(rollout.observations, config),
        )

    def _roll_out(self, config: Config) -> Rollout:
        """Let the present policy make a fixed number of decisions for every robot."""
        env = self.env
        discount = config.train.discount
        length, robots = self._length, len(self._everyone)
        observations = self._observations
        outputs: list[Tensor] = []
        choices: list[Tensor] = []
        terms = np.empty((length, robots, len(term_names(config.reward))), np.float32)
        ended = np.empty((length, robots), bool)
        values = np.empty((length + 1, robots), np.float32)
        final_values = np.zeros((length, robots), np.float32)  # of the state in which an episode was truncated
        steps = 0

        observations[0] = torch.from_numpy(env.observations)
        output, values[0] = self._predict(observations[0])
        self._set_stopper_watching(bool(config.stopping.rules), values[0])
        stopper_watches = self.stopper.watching

        for t in range(length):
            choice = self.model.choose(output, self.generator)
            outcome = env.step(self.model.actions(choice))
            outputs.append(output)
            choices.append(choice)
            terms[t] = outcome.terms
            ended[t] = outcome.finished | outcome.timed_out
            steps += outcome.steps
            if stopper_watches:
                self.stopper.note(self._everyone, terms[t])

            if outcome.timed_out.any():  # the job would have gone on, so its last state keeps its value
                final_values[t, outcome.timed_out] = self._predict(self._observe(outcome.timed_out)).values
            self._restart(np.flatnonzero(ended[t]))
            observations[t + 1] = torch.from_numpy(env.observations)
            output, values[t + 1] = self._predict(observations[t + 1])

            if stopper_watches:
                cut = np.flatnonzero(self.stopper.judge(self._everyone, values[t + 1]))
                if len(cut):  # truncate these too, at the stopper's price for the decisions that they had left
                    unrun = discounted_length(self._decisions_left(cut), discount)
                    final_values[t, cut] = self.stopper.completion(cut) * unrun
                    ended[t, cut] = True
                    self._restart(cut)
                    observations[t + 1, cut] = self._observe(cut)
                    output[cut], values[t + 1, cut] = self._predict(observations[t + 1, cut])
                    self.stopper.judge(cut, values[t + 1, cut])  # only so that it notes the new episodes' values

        rewards = np.einsum("drk,k->dr", terms, weights(config.reward))
        rewards += np.float32(discount) * final_values
        return Rollout(
            observations[:-1], torch.stack(outputs), torch.stack(choices), terms, rewards, ended, values, steps
        )

    def _restart(self, slots: Ints) -> None:
        """Give these robots new episodes."""
        if not len(slots):
            return
        self._next_jobs(slots)
        if self.stopper.watching:
            self.stopper.end(slots)
            self.stopper.begin(slots, self._decisions_left(slots))

    def _set_stopper_watching(self, wanted: bool, values: Floats) -> None:
        """Its rules can be switched on and off between iterations."""
        if not wanted:
            self.stopper.forget()
        elif not self.stopper.watching:
            self.stopper.begin(self._everyone, self._decisions_left(self._everyone))
            self.stopper.judge(self._everyone, values)


def estimate_advantages(rewards: Floats, values: Floats, ended: Bools, discount: float, gae_lambda: float) -> Floats:
    """Generalised advantage estimates (Schulman et al., 2016), as [decision, robot]. The shapes are `Rollout`'s.

    The paper's A[t] = delta[t] + discount * lambda * A[t + 1], with delta[t] = r[t] + discount * V[t + 1] - V[t],
    is written here as the lambda-return less V[t].
    """
    advantages = np.empty_like(rewards)
    advantage = np.zeros_like(rewards[0])
    for t in reversed(range(len(rewards))):
        discount_onward = np.where(ended[t], 0, discount)  # nothing carries over from the next episode
        lambda_return = rewards[t] + discount_onward * (values[t + 1] + gae_lambda * advantage)
        advantage = lambda_return - values[t]
        advantages[t] = advantage
    return advantages


def update(
    model: ActorCritic, optimizer: Optimizer, batch: Batch, train: Train, share_left: float, generator: torch.Generator
) -> dict[str, float]:
    """Take `train.epochs` passes over the batch. Returns figures averaged over the gradient steps."""
    annealing = share_left if train.anneal else 1.0
    learning_rate = annealing * train.learning_rate
    entropy_weight = annealing * train.entropy

    advantages = torch.from_numpy(batch.advantages).to(train.device)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    with torch.no_grad():
        old_log_probs = model.likelihood(batch.outputs, batch.choices).log_probs
    if batch.returns is None:
        value_weight = 0.0
        value_targets = torch.zeros_like(advantages)
    else:
        value_weight = train.value_weight
        returns = torch.from_numpy(batch.returns).to(train.device)
        model.rescale_values(returns)
        value_targets = (returns - model.value_shift) / model.value_scale

    parameters = list(model.parameters())  # once, as walking the modules takes as long as a small step
    minibatches = max(len(advantages) // train.minibatch, 1)
    figures = []
    for _ in range(train.epochs):
        shuffled = torch.randperm(len(advantages), generator=generator).to(train.device)
        for rows in shuffled.tensor_split(minibatches):
            # The minibatch, as the present network sees it. `index_select` is a faster `[rows]`.
            with autocast(train.device, batch.observations.dtype):
                outputs, values = model(batch.observations.index_select(0, rows))
            log_probs, entropy = model.likelihood(outputs, batch.choices.index_select(0, rows))
            advantage = advantages.index_select(0, rows)

            # The losses: the clipped surrogate objective, the critic's error, and a bonus for entropy.
            log_ratio = log_probs - old_log_probs.index_select(0, rows)
            ratio = log_ratio.exp()
            clipped_ratio = ratio.clamp(1 - train.clip, 1 + train.clip)
            policy_loss = -torch.minimum(ratio * advantage, clipped_ratio * advantage).mean()
            value_loss = torch.nn.functional.mse_loss(values, value_targets.index_select(0, rows))
            loss = policy_loss + value_weight * value_loss - entropy_weight * entropy

            # The step.
            for parameter in parameters:
                parameter.grad = None
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, train.max_grad_norm, foreach=True)
            optimizer.step(learning_rate)

            with torch.no_grad():
                approximate_kl = (ratio - 1 - log_ratio).mean()
                clip_share = (clipped_ratio != ratio).float().mean()
                figures.append(torch.stack([entropy, value_loss, approximate_kl, clip_share]))

    means = torch.stack(figures).mean(0).tolist()
    named = dict(zip(("entropy", "value_loss", "kl", "clip_share"), means, strict=True))
    return named | {"learning_rate": learning_rate}
