"""A world joined to the task. Callers own the loop: nothing resets by itself."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import is_calibrated, to_base, to_true
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Records
from sweeper_rl.env.episodes import Stream, draw_episode, generator
from sweeper_rl.maps.site import Site
from sweeper_rl.safety.brake import policy_commander
from sweeper_rl.task.task import Task
from sweeper_rl.task.user_terms import Terms
from sweeper_rl.worlds.inexact import as_built
from sweeper_rl.worlds.protocol import Episode, World
from sweeper_rl.worlds.twin import TwinWorld
from sweeper_rl.worlds.twin_teams import TwinTeams


class Outcome(NamedTuple):
    terms: Floats  # [robot, term], unweighted
    steps: int  # over all robots
    finished: Bools
    timed_out: Bools


class Env(Protocol):
    """What a trainer needs."""

    @property
    def observations(self) -> Floats:
        """[robot, feature], overwritten by the next step or reset."""

    @property
    def jobs(self) -> Records: ...

    @property
    def scored(self) -> int:
        """So many of the first robots are the config's own, and only their jobs count in a run's figures."""

    def reset(self, slots: Ints) -> None: ...

    def step(self, actions: Floats) -> Outcome: ...

    def arrays(self) -> dict[str, Array]:
        """The state that a checkpoint can save and overwrite."""

    def close(self) -> None: ...


def make_world(
    kind: str, config: Config, sites: Sequence[Site], robots: int, pose_error: float = 0.0, team_size: int = 1
) -> World:
    """PyBullet holds one team at the most."""
    hold = config.policy.hold
    if kind == "twin" and team_size > 1:
        return TwinTeams(config, sites, robots, hold, team_size, pose_error)
    if kind == "twin":
        return TwinWorld(config, sites, robots, hold, pose_error)
    from sweeper_rl.worlds.bullet import BulletWorld  # the twin runs where pybullet is not installed
    from sweeper_rl.worlds.bullet_team import BulletTeam

    return (BulletTeam if team_size > 1 else BulletWorld)(config, sites, robots, hold)


class SimEnv:
    def __init__(
        self, config: Config, sites: Sequence[Site], world: str, robots: int, pose_error: float = 0.0,
        truth: Config | None = None, team_size: int = 1,
    ) -> None:  # fmt: skip
        """With `truth`, the world simulates that robot, while everything else believes in the config's."""
        self.config = config
        self.sites = sites
        self._terms = Terms(config)
        simulated = truth or config
        built = [as_built(site, simulated.noise.walls, seed) for seed, site in enumerate(sites)]
        self.world = make_world(world, simulated, built, robots, pose_error, team_size)
        self._to_true = to_true(config.robot)
        self._to_base = to_base(config.robot)
        self._calibrated = is_calibrated(config.robot)
        self.task = Task(config, sites, robots, team_size)
        self.active = np.zeros(robots, bool)
        self._commander = policy_commander(config)
        self._drawn = np.zeros(1, np.int64)  # episodes so far; an array, so that a checkpoint can overwrite it

    @property
    def observations(self) -> Floats:
        return self.task.observations

    @property
    def jobs(self) -> Records:
        return self.task.jobs

    @property
    def scored(self) -> int:
        return len(self.active)

    def reset(self, slots: Ints) -> None:
        """Give these robots the next episodes of the training stream."""
        for slot in slots.tolist():
            rng = generator(Stream.TRAINING_EPISODES, self.config.train.seed, int(self._drawn[0]))
            self._drawn += 1
            self.start(slot, draw_episode(self.config, self.sites, rng))
            if self.config.train.swept_share > rng.random():
                self.task.sweep_at_random(slot, rng)

    def start(self, slot: int, episode: Episode) -> None:
        self.world.reset(slot, episode)
        self.task.reset(slot, episode.site, self.world.frames[slot, -1])
        self.active[slot] = True

    def branch(self, sources: Ints, targets: Ints) -> None:
        """Make twin robots copies of others in mid-job, down to the noise that is to come."""
        for array in self.arrays().values():
            if array is not self._drawn:
                array[targets] = array[sources]

    def step(self, actions: Floats) -> Outcome:
        """Hold [robot, 2] actions. A robot whose job ends stops until it is reset."""
        return self.drive(self._commander(actions, self.task.foreseen(self.world.frames)))

    def drive(self, commands: Floats) -> Outcome:
        """As `step`, from commands in m/s and rad/s."""
        self.task.update(self.move(commands), self.active)
        finished = self.jobs["finished"] & self.active
        timed_out = self.jobs["timed_out"] & self.active
        self.active &= ~(finished | timed_out)
        amounts = self._terms(self.jobs, self.task.events, self.world.frames)
        return Outcome(amounts, int(self.task.events["steps"].sum()), finished, timed_out)

    def move(self, commands: Floats) -> Records:
        """Step the world alone, converting to the base's units and back as the nodes do. Returns its frames."""
        self.task.asked[:] = commands
        frames = self.world.frames
        self.world.step(commands @ self._to_base.T if self._calibrated else commands, self.active)
        if self._calibrated:
            frames["speed"], frames["turn"] = np.tensordot(self._to_true, [frames["speed"], frames["turn"]], 1)
        return frames

    def arrays(self) -> dict[str, Array]:
        """The twin resumes mid-episode. PyBullet cannot be restored exactly, so it starts new episodes."""
        if not isinstance(self.world, TwinWorld):
            return {"drawn": self._drawn}
        return {"drawn": self._drawn, "active": self.active} | self.world.arrays() | self.task.arrays()

    def close(self) -> None:
        self.world.close()
