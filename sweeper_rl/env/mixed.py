"""Several environments as one batch, each with its own base, goal and scenes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from sweeper_rl.core.types import Array, Floats, Ints
from sweeper_rl.env.batch import Outcome, SimEnv


class MixedEnv:
    def __init__(self, own: Sequence[SimEnv], others: Sequence[SimEnv]) -> None:
        """`own` have the config's robot. All must give the same observation."""
        self._envs = [*own, *others]
        self.scored = sum(len(env.active) for env in own)
        ends = accumulate((len(env.active) for env in self._envs), initial=0)
        self._rows = [slice(start, end) for start, end in pairwise(ends)]
        self.jobs = np.concatenate([env.jobs for env in self._envs], dtype=own[0].jobs.dtype)
        self._observations = np.concatenate([env.observations for env in self._envs])
        for env, rows in zip(self._envs, self._rows, strict=True):
            env.task.move_into(self.jobs[rows], self._observations[rows])

    @property
    def observations(self) -> Floats:
        for env in self._envs:
            env.task.complete_observations()
        return self._observations

    def reset(self, slots: Ints) -> None:
        for env, rows in zip(self._envs, self._rows, strict=True):
            env.reset(slots[(rows.start <= slots) & (slots < rows.stop)] - rows.start)

    def step(self, actions: Floats) -> Outcome:
        outcomes = []
        for env, rows in zip(self._envs, self._rows, strict=True):
            outcomes.append(env.step(actions[rows]))
            env.task.complete_observations()  # now, while its grids are in the processor's cache
        terms, steps, finished, timed_out = zip(*outcomes, strict=True)
        return Outcome(np.concatenate(terms), sum(steps), np.concatenate(finished), np.concatenate(timed_out))

    def arrays(self) -> dict[str, Array]:
        return {f"{k}.{name}": array for k, env in enumerate(self._envs) for name, array in env.arrays().items()}

    def close(self) -> None:
        for env in self._envs:
            env.close()
