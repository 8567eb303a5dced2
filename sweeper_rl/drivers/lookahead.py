"""Copies of the robot and its job in the twin, in which a search tries out what to do next."""

import math

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config, Noise, Reward
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Ints, Record
from sweeper_rl.drivers.actions import refined_veer
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.drivers.simple import show_the_map
from sweeper_rl.safety.brake import policy_commander
from sweeper_rl.task.rewards import TERMS, terms, weights
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.twin import TwinWorld

REDRAW_AFTER = 0.6  # m of travel, after which the walls around the robot are drawn again
DRAWING_LASTS = 4  # decisions at least, as drawing costs as much as one


class Lookahead:
    def __init__(self, situation: Situation, copies: int, depth: int, reward: Reward) -> None:
        """The copies look `depth` decisions ahead at the most."""
        self._task, self._map = situation.task, situation.map
        config = _without_noise(self._task.config)
        self._world = TwinWorld(config, self._task.sites, copies, config.policy.hold)
        self.trials = Task(config, self._task.sites, copies)
        show_the_map(self._task, self._map)
        self.trials.share_floor(self._task)
        self.active = np.ones(copies, bool)  # a copy that has finished the job stands
        self._commander = policy_commander(config, config.policy.corner_margin)
        self._weights = weights(reward)[: len(TERMS)]
        self._veer = 0.0

        self._step_length = config.robot.max_speed * config.policy.hold * STEP
        self._travel = depth * self._step_length
        self._root = 0.0, 0.0
        self._steps = 0  # from the root
        self._drawn_revision = 0
        self._drawn_at = math.inf, math.inf
        self._drawing_age = 0  # in decisions

    def start(self, frame: Record) -> None:
        """Make every copy the robot of this frame."""
        self._root = float(frame["x"]), float(frame["y"])
        self._steps = 0
        show_the_map(self._task, self._map, frame, self._travel)
        self._draw_walls()
        for copies, original in zip(self.trials.arrays().values(), self._task.arrays().values(), strict=True):
            copies[:] = original
        self.trials.teammates[:] = self._task.teammates
        job = self._task.jobs[0]
        litter = job["pieces"][: job["known"], :2].astype(float)
        self._veer = refined_veer(self._veer, frame)
        self._world.assume(int(job["site"]), frame, self._veer, litter)
        self.active[:] = True

    def step(self, actions: Floats) -> Floats:
        """Hold [copy, 2] actions, and return their rewards."""
        world, trials = self._world, self.trials
        world.step(self._commander(actions, world.frames), self.active)
        trials.update(world.frames, self.active)
        self.active &= ~trials.jobs["finished"]
        self._steps += 1
        return np.asarray(terms(trials.events) @ self._weights)

    @property
    def observations(self) -> Floats:
        return self.trials.observations

    def states(self) -> Floats:
        """[copy, (x, y, yaw, speed)], scaled so that a like difference in each matters about as much."""
        bodies = self._world.bodies
        return np.column_stack([bodies["x"], bodies["y"], 0.3 * bodies["yaw"], 0.3 * bodies["ramped_speed"]])

    def branch(self, parents: Ints) -> None:
        """Make each copy the same as its parent. A copy that is a parent must be its own."""
        targets = np.flatnonzero(parents != np.arange(len(parents)))
        sources = parents[targets]
        if not (self._steps and len(targets)):
            return
        robot = self.trials.config.robot
        reach = self._steps * self._step_length + 2 * robot.brush_width + abs(robot.brush_offset)
        self.trials.branch(sources, targets, *self._root, reach)
        for array in (self._world.bodies, self._world.frames, self.active):
            array[targets] = array[sources]

    def _draw_walls(self) -> None:
        """Once the map has changed, the copies run in a drawing of as much of it as they could reach."""
        if not self._map.revision:
            return
        self._drawing_age += 1
        is_outdated = self._map.revision != self._drawn_revision and self._drawing_age >= DRAWING_LASTS
        if is_outdated or math.dist(self._root, self._drawn_at) > REDRAW_AFTER:
            reach = self._travel + self.trials.config.policy.sight + REDRAW_AFTER
            self._world.use_scenes([self._map.scene_around(*self._root, reach)])
            self._drawn_revision = self._map.revision
            self._drawn_at = self._root
            self._drawing_age = 0


def _without_noise(config: Config) -> Config:
    """The robot as a driver meets it, with perfect wheels and sensors."""
    perfect = {f"robot.{name}_scale": 1 for name in ("left", "right", "track")}
    perfect |= {f"noise.{name}": 0 for name in Noise.model_fields}
    perfect["robot.pickup_probability"] = 1
    return changed(Config(robot=as_driven(config.robot), task=config.task, policy=config.policy), perfect)
