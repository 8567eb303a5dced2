"""A team in the twin as a PettingZoo parallel environment. Observations and actions are as in the Gymnasium ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from sweeper_rl.config.load import load_config
from sweeper_rl.core.teams import checked_size, robot_name
from sweeper_rl.core.types import Floats
from sweeper_rl.env.episodes import training_sites
from sweeper_rl.env.gym import Info, checked_mode, video_metadata
from sweeper_rl.env.render import draw_from_above
from sweeper_rl.env.teams import TeamEnv
from sweeper_rl.errors import UserError
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures

SCENES = 32  # fewer than training takes, so that it starts in a few seconds


class SweeperTeamEnv(ParallelEnv):  # type: ignore[misc]
    """All robots end together. `config`, `robot` and `changes` go over the preset `team`."""

    def __init__(
        self, robots: int = 2, config: str | None = None, robot: str | None = None,
        changes: Mapping[str, Any] | None = None, render_mode: str | None = None,
    ) -> None:  # fmt: skip
        self.render_mode = checked_mode(render_mode)
        self.possible_agents = [robot_name(number) for number in range(checked_size(robots))]
        self.agents: list[str] = []
        settings = load_config(config, robot, changes, base=load_config("team", None, {"train.scenes": SCENES}))
        self._env = TeamEnv(settings, training_sites(settings), 1, len(self.possible_agents))
        self._names, self._weights = term_names(settings.reward), weights(settings.reward)
        self._random = np.random.default_rng()
        self.metadata = video_metadata(self._env) | {"name": "sweeper_team_v1"}
        features = self._env.observations.shape[1]
        self.observation_spaces = {name: Box(-1, 1, (features,), np.float32) for name in self.possible_agents}
        self.action_spaces = {name: Box(-1, 1, (2,), np.float32) for name in self.possible_agents}
        self.state_space = Box(-1, 1, (self._env.observations.size,), np.float32)

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[dict[str, Floats], dict[str, Info]]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._env.start_team(0, self._env.draw(self._random))
        self.agents = list(self.possible_agents)
        return self._by_name(self._env.observations.copy()), {name: {} for name in self.agents}

    def step(
        self, actions: Mapping[str, Floats]
    ) -> tuple[dict[str, Floats], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]:
        if not self.agents:
            raise UserError("there is no job under way; call reset first")
        if missing := [name for name in self.agents if name not in actions]:
            raise UserError(f"there is no action for {', '.join(missing)}; give one for each of `agents`")
        outcome = self._env.step(np.array([np.reshape(actions[name], 2) for name in self.agents]))
        infos: list[Info] = [{"terms": dict(zip(self._names, terms, strict=True))} for terms in outcome.terms.tolist()]
        if not self._env.active.any():
            self.agents = []
            for name, values in measures(self._env.jobs, self._env.config.robot, len(infos)).items():
                for info, value in zip(infos, values.tolist(), strict=True):
                    info[name] = value
        return (
            self._by_name(self._env.observations.copy()),
            self._by_name((outcome.terms @ self._weights).tolist()),
            self._by_name(outcome.finished.tolist()),
            self._by_name(outcome.timed_out.tolist()),
            self._by_name(infos),
        )

    def state(self) -> Floats:
        """All observations end to end, for a centralised critic."""
        return self._env.observations.flatten()

    def render(self) -> Any:
        """[row, column, rgb], or None without a `render_mode`."""
        return draw_from_above(self._env, 0, len(self.possible_agents)) if self.render_mode else None

    def close(self) -> None:
        self._env.close()

    def _by_name(self, rows: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, rows, strict=True))
