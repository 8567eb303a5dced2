"""Learning from a data set alone: behaviour cloning, and implicit Q-learning (IQL; Kostrikov et al., 2021).

Cloning makes every recorded action more likely. IQL does so more for the actions that turned out well. To know those,
it fits a value V to the better of the data's Q-values, and Q to the reward plus the next V. It never asks Q about an
action that the data lacks. The policy's own critic is V, so PPO can carry on from the result.
"""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor, nn

from sweeper_rl.config.learning import Offline
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats, Ints
from sweeper_rl.datasets.reading import Decisions
from sweeper_rl.learn.learner import BaseLearner, Iteration, mean_motion
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer
from sweeper_rl.learn.precision import autocast
from sweeper_rl.learn.rules import ROLLOUT
from sweeper_rl.task.events import JOB
from sweeper_rl.task.rewards import weights

UPDATES = 32  # in an iteration
GOOD = 0.9  # the quantile of the returns from which an episode counts as good
MOST_WEIGHT = 20.0  # of one decision in IQL's cloning
TARGET_RATE = 0.05  # share of the way by which the target network moves to the Q-network, at each update


class Minibatch(NamedTuple):
    observations: Tensor
    choices: Tensor
    decisions: Ints  # their rows in the data


def nearest_choices(actions: Floats, menu: Floats) -> Ints:
    """[decision, 1] rows of the menu. Other drivers, and a robot's brake, do not keep to it."""
    return np.asarray((np.square(menu).sum(axis=1) - 2 * actions @ menu.T).argmin(axis=1, keepdims=True))


def chances(data: Decisions, rewards: Floats, settings: Offline) -> Floats:
    """Of each decision, to be drawn for a minibatch. They go by its episode's return."""
    returns = np.bincount(data.episodes, rewards)
    better = len(returns) - rankdata(returns, "max")  # how many episodes are
    is_kept = better < math.ceil(settings.best_share * len(returns))

    # As a share of all that the good episodes were paid and charged, so that equally good episodes are drawn alike.
    good_return = np.quantile(returns, GOOD, method="higher")
    turnover = np.bincount(data.episodes, np.abs(rewards))[returns >= good_return].mean()
    shortfall = np.maximum(good_return - returns, 0) / max(turnover, 1e-9)
    shares = (is_kept * np.exp(-settings.favour * shortfall))[data.episodes]
    return np.asarray(shares / shares.sum())


def expectile_loss(errors: Tensor, expectile: float) -> Tensor:
    """A squared error in which a target above the prediction weighs `expectile`, and one below it the rest."""
    return (torch.where(errors > 0, expectile, 1 - expectile) * errors.square()).mean()


class Cloning(BaseLearner):
    def __init__(self, config: Config, data: Decisions) -> None:
        super().__init__(config)
        self._data = data
        self._observations = torch.from_numpy(data.observations)
        choices = nearest_choices(data.actions, self.model.menu) if self.model.uses_menu else data.actions
        self._choices = torch.from_numpy(choices)

    def iterate(self, config: Config, share_left: float) -> Iteration:
        train = config.train
        learning_rate = (share_left if train.anneal else 1.0) * train.learning_rate
        rewards = self._data.terms @ weights(config.reward)
        random = np.random.default_rng(int(torch.randint(2**62, (), generator=self.generator)))
        drawn = random.choice(len(rewards), (UPDATES, train.minibatch), p=chances(self._data, rewards, config.offline))

        figures = []
        for decisions in drawn:
            observations = self._observe(self._data.rows[decisions])
            batch = Minibatch(observations, self._choices[decisions].to(train.device), decisions)
            figures.append(self._update(batch, rewards[decisions], config, learning_rate))

        means = {name: float(np.mean([each[name] for each in figures])) for name in figures[0]}
        return Iteration(
            steps=drawn.size * config.policy.hold,
            decisions=drawn.size,
            terms=self._data.terms[drawn.ravel()].sum(axis=0, dtype=np.float64),
            ended=np.zeros(0, JOB),
            rollouts=np.zeros(0, ROLLOUT),
            rules_seconds=0.0,
            figures=means | {"learning_rate": learning_rate} | mean_motion(observations[:, None], config),
        )

    def _observe(self, rows: Ints) -> Tensor:
        return self._observations.index_select(0, torch.from_numpy(rows)).to(self._device, self.dtype)

    def _update(self, batch: Minibatch, rewards: Floats, config: Config, learning_rate: float) -> dict[str, float]:
        with autocast(self._device, self.dtype):
            outputs, values = self.model(batch.observations)
        log_probs, entropy = self.model.likelihood(outputs, batch.choices)
        policy_loss = -log_probs.mean()
        loss = policy_loss + 0 * values.sum()  # the optimiser expects a gradient for the critic too
        _descend(self.model, self.optimizer, loss, config, learning_rate)
        return {"entropy": entropy.item(), "policy_loss": policy_loss.item()}


class QNetwork(ActorCritic):
    """It has the policy's shape, with the actor's outputs as each action's lead over the critic's."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        if not self.uses_menu:  # Q is then a parabola in the action, whose top the actor's outputs give
            self.curvature = nn.Linear(self.critic.weight.shape[1], 2)

    def q(self, observations: Tensor, choices: Tensor) -> Tensor:
        if self.log_std is None:
            leads, level = self(observations)
            return torch.add(level, leads.gather(1, choices)[:, 0])
        hidden = self.trunk(observations)
        level = self.critic(hidden if self.critic_trunk is None else self.critic_trunk(observations))[:, 0]
        steepness = nn.functional.softplus(self.curvature(hidden) + self.log_std)
        return torch.sub(level.float(), (steepness * (choices - self.actor(hidden)).square()).sum(dim=1))


class Iql(Cloning):
    def __init__(self, config: Config, data: Decisions) -> None:
        super().__init__(config, data)
        with torch.random.fork_rng([]):
            torch.manual_seed(config.train.seed + 1)
            self._q = QNetwork(config).to(self._device)
        self._target = copy.deepcopy(self._q).requires_grad_(False)
        self._q_optimizer = Optimizer(self._q, self.dtype)

        # Values are learned in units of the returns' likely spread, about the mean return.
        rewards = data.terms @ weights(config.reward)
        horizon = 1 / (1 - config.train.discount)
        self.model.value_shift.fill_(float(rewards.mean()) * horizon)
        self.model.value_scale.fill_(max(float(rewards.std()) * math.sqrt(horizon), 1e-2))

    def _update(self, batch: Minibatch, rewards: Floats, config: Config, learning_rate: float) -> dict[str, float]:
        model, settings = self.model, config.offline
        goes_on = torch.from_numpy(~self._data.finished[batch.decisions]).to(self._device)
        with autocast(self._device, self.dtype):
            with torch.no_grad():
                target_q = self._target.q(batch.observations, batch.choices)
                _, next_values = model(self._observe(self._data.rows[batch.decisions] + 1))
            outputs, values = model(batch.observations)
            q = self._q.q(batch.observations, batch.choices)

        # Q learns the reward plus the next state's value.
        onward = config.train.discount * goes_on * (next_values * model.value_scale + model.value_shift)
        returns = torch.from_numpy(rewards).to(self._device) + onward
        q_loss = nn.functional.mse_loss(q, (returns - model.value_shift) / model.value_scale)

        # V learns an upper expectile of Q, and the policy clones each action by its advantage over V.
        value_loss = expectile_loss(target_q - values, settings.expectile)
        advantages = (target_q - values).detach()
        worth = (settings.sharpness * advantages / (advantages.std() + 1e-8)).exp().clamp_max(MOST_WEIGHT)
        log_probs, entropy = model.likelihood(outputs, batch.choices)
        policy_loss = -(worth * log_probs).sum() / (worth.sum() + 1e-12)

        _descend(self._q, self._q_optimizer, q_loss, config, learning_rate)
        _descend(model, self.optimizer, policy_loss + config.train.value_weight * value_loss, config, learning_rate)
        with torch.no_grad():
            for target, present in zip(self._target.parameters(), self._q.parameters(), strict=True):
                target.lerp_(present, TARGET_RATE)
            for target_buffer, present_buffer in zip(self._target.buffers(), self._q.buffers(), strict=True):
                target_buffer.copy_(present_buffer)
        losses = {"entropy": entropy, "policy_loss": policy_loss, "value_loss": value_loss, "q_loss": q_loss}
        return {name: loss.item() for name, loss in losses.items()}

    def _tensors(self) -> dict[str, Tensor]:
        own = {
            "q": self._q.state_dict(),
            "target": self._target.state_dict(),
            "q_optimizer": self._q_optimizer.tensors(),
        }
        named = {f"{part}.{name}": tensor for part, tensors in own.items() for name, tensor in tensors.items()}
        return super()._tensors() | named


def _descend(network: nn.Module, optimizer: Optimizer, loss: Tensor, config: Config, learning_rate: float) -> None:
    network.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), config.train.max_grad_norm, foreach=True)
    optimizer.step(learning_rate)
