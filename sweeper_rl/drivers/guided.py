"""The network guiding a short search: its likely actions are played out in the twin, and the best start is driven."""

import math
from dataclasses import dataclass, field

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config, Noise
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Ints, Record
from sweeper_rl.drivers.actions import MENU, refined_veer
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.safety.brake import Commander
from sweeper_rl.task.rewards import terms, weights
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.twin import TwinWorld

TRIALS = 16
DEPTH = 16  # decisions in a trial, after which the critic values the rest
VARIED = 2  # decisions drawn at random from a trial's fork on
TEMPERATURE = 2.5  # of those draws
REOUTLINE = 0.6  # m of travel after which the measured walls around the robot are drawn again
OUTLINE_LASTS = 4  # decisions at least, as drawing costs as much as one
LAST_FORK = 13  # a later change would have no time to show its worth


@dataclass(frozen=True, eq=False)
class Guide(Network):
    """A network that drives through a lookahead."""

    trained: Config = field(default_factory=Config)  # its critic is in units of these rewards and this discount


class Lookahead:
    """For the one robot of a task, on the site of its present job."""

    def __init__(self, task: Task, network: Guide, random: np.random.Generator, walls: MeasuredWalls | None) -> None:
        self._walls, self._revision, self._outlined_at = walls, 0, (math.inf, math.inf)
        self._outline_age = 0  # in decisions
        self._task, self._network, self._random = task, network, random
        self._weights, self._discount = weights(network.trained.reward), network.trained.train.discount
        ideal = {f"robot.{name}_scale": 1 for name in ("left", "right", "track")}
        ideal |= {f"noise.{name}": 0 for name in Noise.model_fields} | {"robot.pickup_probability": 1}
        robot = as_driven(task.config.robot)
        config = changed(Config(robot=robot, task=task.config.task, policy=task.config.policy), ideal)
        self._world = TwinWorld(config, task.sites, TRIALS, config.policy.hold)
        self._trials, self._commander = Task(config, task.sites, TRIALS), Commander(config, config.policy.corner_margin)
        shared = {name: getattr(task.grids, name) for name in ("floor_bits", "cells", "links", "anchor", "nodes")}
        self._trials.grids = self._trials.grids._replace(**shared)  # a shut way stays shut, and new floor counts
        robot = task.config.robot
        self._reach = robot.max_speed * DEPTH * config.policy.hold * STEP + config.policy.sight + REOUTLINE
        self._best: Ints = np.zeros(0, np.int64)
        self._veer = 0.0

    def act(self, frame: Record) -> Floats:
        """An action as the network would give it."""
        world, trials = self._world, self._trials
        self._branch(frame)
        active, returns, plans = np.ones(TRIALS, bool), np.zeros(TRIALS), []
        forks = (LAST_FORK * self._random.random(TRIALS) ** 2).astype(int)
        forks[:2] = 0, DEPTH  # the network alone, and the last best plan whole
        for depth in range(DEPTH):
            choices = self._choose(self._network.outputs(trials.observations), depth - forks, depth)
            plans.append(choices)
            world.step(self._commander(MENU[choices], world.frames), active)
            trials.update(world.frames, active)
            returns += self._discount**depth * (terms(trials.events) @ self._weights)
            active &= ~trials.jobs["finished"]
        returns += self._discount**DEPTH * self._network.values(trials.observations) * active
        self._best = np.array(plans)[:, returns.argmax()]
        return np.asarray(MENU[self._best[0]])

    def _branch(self, frame: Record) -> None:
        job, trials = self._task.jobs[0], self._trials
        for copies, original in zip(trials.arrays().values(), self._task.arrays().values(), strict=True):
            copies[:] = original
        self._veer = refined_veer(self._veer, frame)
        self._catch_up(float(frame["x"]), float(frame["y"]))
        self._world.assume(int(job["site"]), frame, self._veer, job["pieces"][: job["known"], :2].astype(float))

    def _catch_up(self, x: float, y: float) -> None:
        """Once measured walls have left the map's, the trials run among those that they could reach."""
        if not (self._walls and self._walls.revision):
            return
        self._outline_age += 1
        outdated = self._walls.revision != self._revision and self._outline_age >= OUTLINE_LASTS
        if outdated or math.dist((x, y), self._outlined_at) > REOUTLINE:
            self._revision, self._outlined_at, self._outline_age = self._walls.revision, (x, y), 0
            self._world.use_scenes([self._walls.scene_around(x, y, self._reach)])

    def _choose(self, logits: Floats, past_fork: Ints, depth: int) -> Ints:
        """A trial follows the last best plan to its fork, varies it there, and goes on as the network likes."""
        varied = (past_fork >= 0) & (past_fork < VARIED)
        varied[:2] = False
        logits[varied] += TEMPERATURE * self._random.gumbel(size=logits[varied].shape)
        if depth + 1 < len(self._best):
            logits[past_fork < 0, self._best[depth + 1]] = np.inf
        return np.asarray(logits.argmax(axis=1))
