"""The Gymnasium environments. An action is (speed, turn), each from -1 to 1, held for `policy.hold` steps."""

from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sweeper_rl.config.load import load_config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import draw_episode, training_sites
from sweeper_rl.env.render import draw_from_above
from sweeper_rl.errors import UserError
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures

Info = dict[str, Any]
RENDER_MODES = ["rgb_array"]


def _build(
    world: str, robots: int, defaults: str, config: str | None, robot: str | None, changes: Mapping[str, Any] | None
) -> SimEnv:
    """`defaults` is a preset."""
    settings = load_config(config, robot, changes, base=load_config(defaults))
    return SimEnv(settings, training_sites(settings), world, robots)


def _observation_space(env: SimEnv) -> gymnasium.Space[Any]:
    return Box(-1, 1, env.observations.shape[1:], np.float32)


def _action_space() -> gymnasium.Space[Any]:
    return Box(-1, 1, (2,), np.float32)


def checked_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, *RENDER_MODES):
        raise UserError(f"there is no render_mode {render_mode!r}; give 'rgb_array' or None")
    return render_mode


def video_metadata(env: SimEnv) -> Info:
    """At this frame rate a video plays in real time."""
    return {"render_modes": RENDER_MODES, "render_fps": 1 / (env.config.policy.hold * STEP)}


class SweeperTwinEnv(gymnasium.Env[Floats, Floats]):
    """`config` is a preset or file, `robot` a profile or file, and `changes` maps dotted keys to values."""

    world: ClassVar[str] = "twin"
    defaults: ClassVar[str] = "map"
    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012 (`gymnasium.make` reads it from the class)

    def __init__(
        self,
        config: str | None = None,
        robot: str | None = None,
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = checked_mode(render_mode)
        self._env = _build(self.world, 1, self.defaults, config, robot, changes)
        self.metadata = video_metadata(self._env)
        self._names = term_names(self._env.config.reward)
        self._weights = weights(self._env.config.reward)
        self.observation_space = _observation_space(self._env)
        self.action_space = _action_space()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._env.start(0, draw_episode(self._env.config, self._env.sites, self.np_random))
        return self._env.observations[0].copy(), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        outcome = self._env.step(np.reshape(action, (1, 2)))
        finished = bool(outcome.finished[0])
        timed_out = bool(outcome.timed_out[0])
        info: Info = {"terms": dict(zip(self._names, outcome.terms[0].tolist(), strict=True))}
        if finished or timed_out:
            info |= {name: float(value[0]) for name, value in measures(self._env.jobs, self._env.config.robot).items()}
        reward = float(outcome.terms[0] @ self._weights)
        return self._env.observations[0].copy(), reward, finished, timed_out, info

    def render(self) -> Any:
        """[row, column, rgb], or None without a `render_mode`."""
        return draw_from_above(self._env, 0) if self.render_mode else None

    def close(self) -> None:
        self._env.close()


class SweeperBulletEnv(SweeperTwinEnv):
    world = "bullet"


class SweeperTwinVectorEnv(VectorEnv[Floats, Floats, Any]):
    """Every robot in one compiled batch. A robot whose job ended is reset by the next step."""

    defaults: ClassVar[str] = "map"

    def __init__(
        self,
        num_envs: int = 1,
        config: str | None = None,
        robot: str | None = None,
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs = num_envs
        self.render_mode = checked_mode(render_mode)
        self._env = _build("twin", num_envs, self.defaults, config, robot, changes)
        self.metadata = video_metadata(self._env) | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self._names = term_names(self._env.config.reward)
        self._weights = weights(self._env.config.reward)
        self.single_observation_space = _observation_space(self._env)
        self.single_action_space = _action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def restart(self, which: Bools) -> Floats:
        """Give these robots new jobs now. Returns every robot's observation."""
        for slot in np.flatnonzero(which).tolist():
            self._env.start(slot, draw_episode(self._env.config, self._env.sites, self.np_random))
        return self._env.observations.copy()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        return self.restart(np.ones(self.num_envs, bool)), {}

    def step(self, actions: Floats) -> tuple[Floats, Floats, Bools, Bools, Info]:
        waiting = ~self._env.active
        outcome = self._env.step(np.reshape(actions, (self.num_envs, 2)))
        observations = self.restart(waiting)
        info: Info = {"terms": dict(zip(self._names, outcome.terms.T, strict=True))}
        ended = outcome.finished | outcome.timed_out
        if ended.any():
            for name, values in measures(self._env.jobs, self._env.config.robot).items():
                info[name] = values
                info[f"_{name}"] = ended  # Gymnasium's mask of the robots for which it holds
        rewards = (outcome.terms * self._weights).sum(axis=1)
        return observations, rewards, outcome.finished, outcome.timed_out, info

    def render(self) -> Any:
        """A picture for each robot, or None without a `render_mode`."""
        if not self.render_mode:
            return None
        return tuple(draw_from_above(self._env, slot) for slot in range(self.num_envs))


# The -v1 environments, which have the observation `fine`.


class FineTwinEnv(SweeperTwinEnv):
    defaults = "default"


class FineBulletEnv(SweeperBulletEnv):
    defaults = "default"


class FineTwinVectorEnv(SweeperTwinVectorEnv):
    defaults = "default"
