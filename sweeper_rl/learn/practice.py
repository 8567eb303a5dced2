"""Practice in one home: rounds of fine-tuning in the twin, each kept only if the network then cleans it sooner.

The rounds also look for the home's own `edge` weight. Where it is too low the robot has to come back for slivers, and
where it is too high the robot is neater than the goal needs.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.drivers.practised import Practice, save_practice
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import Stream, generator
from sweeper_rl.env.one_home import on_other_days, trial_episodes
from sweeper_rl.env.trial import Trial
from sweeper_rl.learn.ppo import Ppo
from sweeper_rl.maps.scene import Scene

ROUNDS = 4  # at least
LONGEST_ROUND = 120.0  # s
DAYS = 3  # with moved furniture, for learning; the trial has as many of its own
TRIAL_DECISIONS = 150_000  # about
FEWEST_JOBS, MOST_JOBS = 12, 120  # in a trial
EDGE_STEP = 1.3  # the factor by which a round changes that weight
SURE = 1.5  # standard errors by which a network must beat the one that has not practised
LEARNING = {"train.robots": 256, "train.rollout": 32, "train.minibatch": 2048, "train.learning_rate": 6e-4}


def practice_config(config: Config, network: Network) -> Config:
    """The network's own rewards and shape, as `config`'s robot. The user's keys go on top of this."""
    trained = network.trained_with
    assert trained.reward
    own = {"train.discount": trained.discount, "train.hidden": network.hidden, "train.entropy": 0.003}
    return changed(config.model_copy(update={"reward": trained.reward, "policy": network.settings}), LEARNING | own)


class Practising:
    """Making one saves the network as it is, so that the folder works however early the practice ends."""

    def __init__(
        self, config: Config, network: Network, scene: Scene, start: Pose | None, record: Practice, folder: Path
    ) -> None:
        self.record = record
        self._config, self._folder = config, folder
        self._best = network
        save_practice(folder, record, network)

        torch.set_num_threads(use_threads(config.train.threads))
        rng = generator(Stream.PRACTICE, config.train.seed, 0)
        sites = on_other_days(config, scene, start, DAYS, rng)
        self._learner = Ppo(config, SimEnv(config, sites, "twin", config.train.robots))
        unseen = on_other_days(config, scene, start, DAYS, rng)
        job_decisions = 2 * unseen[0].floor.ideal_seconds(config.robot) / (config.policy.hold * STEP)
        jobs = int(np.clip(TRIAL_DECISIONS / job_decisions, FEWEST_JOBS, MOST_JOBS))
        self._trial = Trial(config, unseen, trial_episodes(config, unseen, start, jobs, rng))
        self._learner.env.step(np.zeros((config.train.robots, 2)))  # compiles the kernels before the clock starts

    def run(self, seconds: float, may_go_on: Callable[[float], bool]) -> None:
        """`may_go_on` is asked often, and given the share of the time that has passed."""
        began = time.monotonic()

        def is_allowed() -> bool:
            share = (time.monotonic() - began) / seconds
            return may_go_on(min(share, 1.0)) and share < 1

        before = self._trial.run(self._best, may_go_on=is_allowed)
        if before is None:
            return
        trial_seconds = 1.2 * (time.monotonic() - began)
        best = before
        self._save(before, best)
        edge, factor = self._config.reward.edge, 1.0
        direction = EDGE_STEP
        for rounds_left in range(max(ROUNDS, math.ceil(seconds / LONGEST_ROUND)), 0, -1):
            tuning_seconds = (began + seconds - time.monotonic()) / rounds_left - trial_seconds
            if tuning_seconds < trial_seconds and rounds_left > 1:  # a large home: fewer, longer rounds
                continue
            candidate = self._fine_tune(edge * factor, tuning_seconds, is_allowed)
            steps = self._trial.run(candidate, best.mean(), is_allowed)
            if steps is None and not is_allowed():
                return
            self.record.rounds += 1
            if steps is not None and steps.mean() < best.mean() and is_surely_sooner(steps, before):
                self._best, best = candidate, steps
                edge *= factor
                self.record.rounds_kept += 1
            elif factor != 1:
                direction = 1 / direction
            factor = direction
            self._save(before, best)

    def _fine_tune(self, edge: float, seconds: float, is_allowed: Callable[[], bool]) -> Network:
        """From the best network so far. The robots carry on with their jobs, so all stages of one are met."""
        config = changed(self._config, {"reward.edge": edge})
        model = self._learner.model
        model.take(self._best)
        ends = time.monotonic() + seconds
        while (left := ends - time.monotonic()) > 0 and is_allowed():
            self._learner.iterate(config, left / seconds)
        return model.export(config)

    def _save(self, before: Floats, best: Floats) -> None:
        self.record.minutes_before = float(before.mean() * STEP / 60)
        self.record.minutes_after = float(best.mean() * STEP / 60)
        save_practice(self._folder, self.record, self._best)


def is_surely_sooner(steps: Floats, before: Floats) -> bool:
    """From the steps of the same jobs."""
    saved = before - steps
    return bool(saved.mean() > SURE * saved.std(ddof=1) / math.sqrt(len(saved)))
