"""The network guiding a short search: its likely actions are played out in the twin, and the best start is driven."""

import math

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config, Noise
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Ints, Record
from sweeper_rl.drivers.actions import MENU, refined_veer
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.safety.brake import Commander
from sweeper_rl.task.rewards import terms, weights
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.twin import TwinWorld

TRIALS = 16
DEPTH = 16  # decisions in a trial, after which the critic values the rest
VARIED = 2  # decisions drawn at random from a trial's fork on
TEMPERATURE = 2.5  # of those draws
LAST_FORK = 13  # a later change would have no time to show its worth
NETWORK_ALONE, LAST_PLAN_WHOLE = 0, 1  # the two trials that are never varied
REDRAW_AFTER = 0.6  # m of travel, after which the walls around the robot are drawn again
DRAWING_LASTS = 4  # decisions at least, as drawing costs as much as one


class GuidedDriver:
    wants_recovery = True

    def __init__(self, network: Network, trained: Config) -> None:
        """The network's critic is in units of the rewards and the discount that it was `trained` with."""
        self.network = network
        self._weights = weights(trained.reward)
        self._discount = trained.train.discount

    def begin(self, situation: Situation) -> None:
        self._task, self._map, self._random = situation
        config = _without_noise(self._task.config)
        self._world = TwinWorld(config, self._task.sites, TRIALS, config.policy.hold)
        self._trials = Task(config, self._task.sites, TRIALS)
        self._trials.share_floor(self._task)
        self._commander = Commander(config, config.policy.corner_margin)
        self._veer = 0.0

        travel = config.robot.max_speed * DEPTH * config.policy.hold * STEP
        self._reach = travel + config.policy.sight + REDRAW_AFTER
        self._drawn_revision = 0
        self._drawn_at = math.inf, math.inf
        self._drawing_age = 0  # in decisions
        self.forget_plan()

    def forget_plan(self) -> None:
        self._plan: Ints = np.zeros(0, np.int64)  # rows of the MENU

    def act(self, frame: Record) -> Floats:
        world, trials = self._world, self._trials
        self._draw_walls(float(frame["x"]), float(frame["y"]))
        self._copy_the_job(frame)
        forks = (LAST_FORK * self._random.random(TRIALS) ** 2).astype(int)
        forks[NETWORK_ALONE] = 0
        forks[LAST_PLAN_WHOLE] = DEPTH

        active = np.ones(TRIALS, bool)
        returns = np.zeros(TRIALS)
        plans = np.zeros((DEPTH, TRIALS), np.int64)
        for depth in range(DEPTH):
            plans[depth] = self._choose(self.network.outputs(trials.observations), depth, forks)
            world.step(self._commander(MENU[plans[depth]], world.frames), active)
            trials.update(world.frames, active)
            returns += self._discount**depth * (terms(trials.events) @ self._weights)
            active &= ~trials.jobs["finished"]
        returns += self._discount**DEPTH * self.network.values(trials.observations) * active
        self._plan = plans[:, returns.argmax()]
        return np.asarray(MENU[self._plan[0]])

    def _draw_walls(self, x: float, y: float) -> None:
        """Once the map has changed, the trials run in a drawing of as much of it as they could reach."""
        if not self._map.revision:
            return
        self._drawing_age += 1
        is_outdated = self._map.revision != self._drawn_revision and self._drawing_age >= DRAWING_LASTS
        if is_outdated or math.dist((x, y), self._drawn_at) > REDRAW_AFTER:
            self._world.use_scenes([self._map.scene_around(x, y, self._reach)])
            self._drawn_revision = self._map.revision
            self._drawn_at = x, y
            self._drawing_age = 0

    def _copy_the_job(self, frame: Record) -> None:
        for copies, original in zip(self._trials.arrays().values(), self._task.arrays().values(), strict=True):
            copies[:] = original
        job = self._task.jobs[0]
        litter = job["pieces"][: job["known"], :2].astype(float)
        self._veer = refined_veer(self._veer, frame)
        self._world.assume(int(job["site"]), frame, self._veer, litter)

    def _choose(self, logits: Floats, depth: int, forks: Ints) -> Ints:
        """A trial follows the last best plan to its fork, varies it there, and goes on as the network likes."""
        varied = (forks <= depth) & (depth < forks + VARIED)
        varied[[NETWORK_ALONE, LAST_PLAN_WHOLE]] = False
        logits[varied] += TEMPERATURE * self._random.gumbel(size=logits[varied].shape)
        if depth + 1 < len(self._plan):  # its first action has been driven
            logits[depth < forks, self._plan[depth + 1]] = np.inf
        return np.asarray(logits.argmax(axis=1))


def _without_noise(config: Config) -> Config:
    """The robot as a driver meets it, with perfect wheels and sensors."""
    perfect = {f"robot.{name}_scale": 1 for name in ("left", "right", "track")}
    perfect |= {f"noise.{name}": 0 for name in Noise.model_fields}
    perfect["robot.pickup_probability"] = 1
    return changed(Config(robot=as_driven(config.robot), task=config.task, policy=config.policy), perfect)
