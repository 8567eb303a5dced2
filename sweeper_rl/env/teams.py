"""Teams to learn in, in the twin. The robots of a team share one floor, and start and end together."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Array, Floats, Ints, Records
from sweeper_rl.env.batch import Outcome, SimEnv
from sweeper_rl.env.episodes import Stream, draw_episode, generator
from sweeper_rl.env.team_starts import NoRoom, team_episodes
from sweeper_rl.maps.site import Site
from sweeper_rl.task.grid import Grids
from sweeper_rl.task.route import NO_TARGET
from sweeper_rl.task.teammates import GOAL, MOTION, PLACE
from sweeper_rl.worlds.protocol import Episode

DRAWS = 50  # of a start, before the scenes count as too small for the team


class TeamEnv(SimEnv):
    """No one splits the floor here or gives way: the policy has to learn both."""

    def __init__(self, config: Config, sites: Sequence[Site], teams: int, size: int, pose_error: float = 0.0) -> None:
        super().__init__(config, sites, "twin", teams * size, pose_error, team_size=size)
        self.size = size

    def reset(self, slots: Ints) -> None:
        for team in np.unique(slots // self.size).tolist():
            rng = generator(Stream.TRAINING_EPISODES, self.config.train.seed, int(self._drawn[0]))
            self._drawn += 1
            self.start_team(team, self.draw(rng))

    def draw(self, rng: np.random.Generator) -> list[Episode]:
        """Another start is drawn where the team does not fit."""
        for _ in range(DRAWS - 1):
            with suppress(NoRoom):
                return self._draw_once(rng)
        return self._draw_once(rng)

    def _draw_once(self, rng: np.random.Generator) -> list[Episode]:
        episode = draw_episode(self.config, self.sites, rng)
        return team_episodes(episode, self.sites[episode.site].floor, self.config.robot, self.size)

    def start_team(self, team: int, episodes: Sequence[Episode]) -> None:
        for slot, episode in enumerate(episodes, team * self.size):
            self.start(slot, episode)
        self._tell_teammates(team, team + 1)

    def drive(self, commands: Floats) -> Outcome:
        limits = self.jobs["max_steps"].reshape(-1, self.size)
        limits[:] = limits[:, :1]  # a trainer shortens the first jobs, each by another share
        outcome = super().drive(commands)
        self._tell_teammates(0, len(limits))
        own = outcome.terms.reshape(len(limits), self.size, -1)
        shared = own + np.float32(self.config.train.team_spirit) * (own.mean(axis=1, keepdims=True) - own)
        return outcome._replace(terms=shared.reshape(outcome.terms.shape))

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"teammates": self.task.teammates}

    def _tell_teammates(self, first: int, end: int) -> None:
        task, top_speed = self.task, self.config.robot.max_speed
        _tell(task.teammates, self.world.frames, task.jobs, task.routes, task.grids, first, end, self.size, top_speed)


@kernel
def _tell(
    teammates: Floats, frames: Records, jobs: Records, routes: Records, grids: Grids, first_team: int, end_team: int,
    size: int, top_speed: float,
) -> None:  # fmt: skip
    for speaker in range(first_team * size, end_team * size):
        frame = frames[speaker, frames.shape[1] - 1]
        east, north = frame.speed / top_speed * np.cos(frame.yaw), frame.speed / top_speed * np.sin(frame.yaw)
        goal_x, goal_y = frame.x, frame.y
        if routes[speaker].target != NO_TARGET:
            node = grids.nodes[grids.headers[jobs[speaker].site].first + routes[speaker].target]
            goal_x, goal_y = node[0], node[1]
        first = speaker - speaker % size
        for row in range(size - 1):
            heard = teammates[first + (speaker + row + 1) % size, row]
            heard[PLACE], heard[PLACE + 1] = frame.x, frame.y
            heard[MOTION], heard[MOTION + 1] = east, north
            heard[GOAL], heard[GOAL + 1] = goal_x, goal_y
