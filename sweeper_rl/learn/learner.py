"""What PPO and GRPO share. A learner does one iteration and returns, so its caller can pause, save or change it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sweeper_rl.config.schema import Config, Policy
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Records
from sweeper_rl.env.batch import Env
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer
from sweeper_rl.learn.stopper import Stopper
from sweeper_rl.learn.update import Batch, autocast, clipped_update, working_dtype
from sweeper_rl.task.observation import layout


class Experience(NamedTuple):
    """The first five have a row per decision."""

    observations: Tensor
    outputs: Tensor
    choices: Tensor
    gaps: Floats  # advantages, in any unit
    returns: Floats | None  # what the critic should have said; None leaves it untrained
    terms: Floats
    steps: int
    rollouts: Records


class Iteration(NamedTuple):
    steps: int
    decisions: int
    terms: Floats  # each term's unweighted sum
    ended: Records  # the jobs that ended
    rollouts: Records  # those that ended under the stopper's eye
    rules_seconds: float
    figures: dict[str, float]


def _motion(observations: Tensor, policy: Policy) -> dict[str, float]:
    """The mean speed and leftward turn, as shares of the robot's limits. Both follow the lidar in any observation."""
    at = next(iter(layout(policy).values()))
    speed, turn = observations[:, at : at + 2].float().mean(0).tolist()
    return {"speed": speed, "turn": turn}


class Learner(ABC):
    def __init__(self, config: Config, env: Env, jobs: int) -> None:
        """The first `jobs` robots of the environment do whole jobs."""
        train = config.train
        self.env, self.dtype, self._device, self._hold = env, working_dtype(train), train.device, config.policy.hold
        with torch.random.fork_rng([]):
            torch.manual_seed(train.seed)
            self.model = ActorCritic(config).to(train.device)
        self.optimizer = Optimizer(self.model, self.dtype)
        self.generator = torch.Generator().manual_seed(train.seed)
        self.stopper = Stopper(len(env.jobs))
        env.reset(np.arange(jobs))
        # First episodes have limits of different lengths, or every robot would be at the same stage of its job.
        self._shortened = np.arange(jobs) > 0
        env.jobs["max_steps"][:jobs] = np.ceil(env.jobs["max_steps"][:jobs] * (1 - np.arange(jobs) / jobs))

    def iterate(self, config: Config, share_left: float) -> Iteration:
        """Gather experience under the config's present weights, and learn from it."""
        model, train, self._ended = self.model, config.train, [self.env.jobs[:0]]
        self.stopper.open(config, 1 - share_left)
        with torch.no_grad(), autocast(self._device, self.dtype):
            found = self._gather(config)
        self.stopper.close(taught=found.returns is not None)
        gaps = torch.from_numpy(found.gaps).to(self._device)
        if found.returns is None:
            train, targets = train.model_copy(update={"value_weight": 0.0}), torch.zeros_like(gaps)
        else:
            model.rescale_values(returns := torch.from_numpy(found.returns).to(self._device))
            targets = (returns - model.value_shift) / model.value_scale
        with torch.no_grad():
            log_probs = model.likelihood(found.outputs, found.choices)[0]
        batch = Batch(found.observations, found.choices, log_probs, (gaps - gaps.mean()) / (gaps.std() + 1e-8), targets)
        figures = clipped_update(model, self.optimizer, batch, train, share_left, self.generator)
        figures |= _motion(found.observations, config.policy)
        jobs = np.concatenate(self._ended)
        return Iteration(found.steps, len(gaps), found.terms, jobs, found.rollouts, self.stopper.seconds, figures)

    def arrays(self) -> dict[str, Array]:
        """The state that a checkpoint saves and overwrites, besides the torch objects."""
        own = {"shortened": self._shortened, "rollouts": self.stopper.rollouts, "last_batch": self.stopper.last}
        return own | {f"env.{name}": array for name, array in self.env.arrays().items()}

    @abstractmethod
    def _gather(self, config: Config) -> Experience: ...

    def _observe(self, slots: Ints | Bools) -> Tensor:
        return torch.from_numpy(self.env.observations[slots]).to(self._device, self.dtype)

    def _predict(self, observations: Tensor) -> tuple[Tensor, Floats]:
        outputs, values = self.model(observations)
        return outputs, (values * self.model.value_scale + self.model.value_shift).cpu().numpy()

    def _decisions_left(self, slots: Ints) -> Ints:
        steps = self.env.jobs["max_steps"][slots] - self.env.jobs["steps"][slots]
        return np.asarray(-(-steps // self._hold))

    def _next_jobs(self, slots: Ints) -> None:
        """A job that was cut counts as it stands: leaving it out would flatter the score."""
        self._ended.append(self.env.jobs[slots[~self._shortened[slots]]])
        self._shortened[slots] = False
        self.env.reset(slots)
