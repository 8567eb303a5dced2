"""What every learner has: a network and an optimiser; and, unless it learns offline, robots with jobs.

A learner does one iteration and returns, so its caller can pause, save or change it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Records
from sweeper_rl.drivers.policy_file import is_mirrored
from sweeper_rl.env.batch import Env
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.optimizer import Optimizer
from sweeper_rl.learn.precision import working_dtype
from sweeper_rl.learn.stopper import Stopper
from sweeper_rl.task.observation import columns


class Iteration(NamedTuple):
    steps: int
    decisions: int
    terms: Floats  # [term]: unweighted sums
    ended: Records  # the jobs that ended
    rollouts: Records  # those that ended while the stopper watched
    rules_seconds: float
    figures: dict[str, float]


class Prediction(NamedTuple):
    outputs: Tensor  # [robot, output]: the actor's logits or means
    values: Floats  # [robot], in units of reward


def mean_motion(observations: Tensor, config: Config) -> dict[str, float]:
    """The mean speed and leftward turn in [decision, robot, feature] observations, as shares of the robot's limits."""
    where = columns(config.policy)
    speeds, turns = (observations[..., where[name]].float().mean(dim=0) for name in ("speed", "turn"))
    if is_mirrored(config):  # it circles left as often as right, which would cancel out
        turns = turns.abs()
    return {"speed": speeds.mean().item(), "turn": turns.mean().item()}


class BaseLearner(ABC):
    def __init__(self, config: Config) -> None:
        train = config.train
        self.dtype = working_dtype(train)
        self._device = train.device
        with torch.random.fork_rng([]):
            torch.manual_seed(train.seed)
            self.model = ActorCritic(config).to(train.device)
        self.optimizer = Optimizer(self.model, self.dtype)
        self.generator = torch.Generator().manual_seed(train.seed)

    @abstractmethod
    def iterate(self, config: Config, share_left: float) -> Iteration:
        """Gather experience under the config's present weights, and learn from it."""

    @property
    def watches_rollouts(self) -> bool:
        """Whether early stopping keeps an account of them."""
        return False

    def close(self) -> None:  # noqa: B027 (only a learner with robots has anything to close)
        pass

    def state(self) -> dict[str, Array]:
        """By name, all that the next iteration depends on. The arrays may share the learner's memory."""
        state = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        state["random"] = self.generator.get_state().numpy()
        return state | self._arrays()

    def load_state(self, state: Mapping[str, Array]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))
        self.generator.set_state(torch.from_numpy(state["random"]))
        for name, array in self._arrays().items():
            array[...] = state[name]

    def _tensors(self) -> dict[str, Tensor]:
        model = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        optimizer = {f"optimizer.{name}": tensor for name, tensor in self.optimizer.tensors().items()}
        return model | optimizer

    def _arrays(self) -> dict[str, Array]:
        return {}


class Learner(BaseLearner):
    """One that drives robots."""

    def __init__(self, config: Config, env: Env, jobs: int) -> None:
        """The first `jobs` robots of the environment do whole jobs."""
        super().__init__(config)
        self.env = env
        self._hold = config.policy.hold
        self.stopper = Stopper(len(env.jobs))
        self._ended_jobs = [env.jobs[:0]]

        # First episodes have limits of different lengths, or every robot would be at the same stage of its job.
        slots = np.arange(jobs)
        env.reset(slots)
        env.jobs["max_steps"][slots] = np.ceil(env.jobs["max_steps"][slots] * (1 - slots / jobs))
        self._shortened = slots > 0

    @property
    def watches_rollouts(self) -> bool:
        return self.stopper.watching

    def close(self) -> None:
        self.env.close()

    def _arrays(self) -> dict[str, Array]:
        own = {"shortened": self._shortened, "rollouts": self.stopper.rollouts, "last_batch": self.stopper.last}
        return own | {f"env.{name}": array for name, array in self.env.arrays().items()}

    def _observe(self, slots: Ints | Bools) -> Tensor:
        return torch.from_numpy(self.env.observations[slots]).to(self._device, self.dtype)

    def _predict(self, observations: Tensor) -> Prediction:
        outputs, scaled_values = self.model(observations)
        values = scaled_values * self.model.value_scale + self.model.value_shift
        return Prediction(outputs, values.cpu().numpy())

    def _decisions_left(self, slots: Ints) -> Ints:
        steps = self.env.jobs["max_steps"][slots] - self.env.jobs["steps"][slots]
        return np.asarray((steps + self._hold - 1) // self._hold)  # rounded up

    def _next_jobs(self, slots: Ints) -> None:
        """A job that was cut counts as it stands: leaving it out would flatter the score."""
        is_comparable = ~self._shortened[slots] & ~self.env.jobs["head_start"][slots] & (slots < self.env.scored)
        self._ended_jobs.append(self.env.jobs[slots[is_comparable]])
        self._shortened[slots] = False
        self.env.reset(slots)

    def _take_ended_jobs(self) -> Records:
        """Those since the last call."""
        ended = np.concatenate(self._ended_jobs)
        self._ended_jobs = [self.env.jobs[:0]]
        return ended
