"""The twin as a vector environment of Stable-Baselines3: every robot in one compiled batch."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.env.gym import FineTwinVectorEnv, Info
from sweeper_rl.task.score import MEASURES


class SweeperVecEnv(VecEnv):
    """It takes the arguments of `SweeperTwin-v1`. A robot whose job ends is reset within the same step."""

    def __init__(
        self,
        num_envs: int = 1,
        config: str | None = None,
        robot: str | None = None,
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._twin = FineTwinVectorEnv(num_envs, config, robot, changes, render_mode)
        super().__init__(num_envs, self._twin.single_observation_space, self._twin.single_action_space)
        self._actions: Floats = np.zeros((num_envs, 2))

    def reset(self) -> Floats:
        observations, _ = self._twin.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: Floats) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[Info]]:
        observations, rewards, finished, timed_out, info = self._twin.step(self._actions)
        amounts = np.column_stack(list(info["terms"].values())).tolist()
        infos: list[Info] = [{"terms": dict(zip(info["terms"], row, strict=True))} for row in amounts]
        ended = finished | timed_out
        for slot in np.flatnonzero(ended):
            infos[slot] |= {name: float(info[name][slot]) for name in MEASURES}
            infos[slot] |= {"terminal_observation": observations[slot], "TimeLimit.truncated": bool(timed_out[slot])}
        if ended.any():
            observations = self._twin.restart(ended)
        return observations, rewards, ended, infos

    def get_images(self) -> list[Any]:
        return list(self._twin.render() or [None] * self.num_envs)

    def close(self) -> None:
        self._twin.close()

    # The robots share one environment, so each of these acts on all of them.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._twin, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self._twin, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        result = getattr(self._twin, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
