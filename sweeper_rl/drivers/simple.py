"""The drivers that plan nothing."""

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.task.probes import probe_reach
from sweeper_rl.task.task import Task


def show_the_map(task: Task, layers: LayeredMap, frame: Record | None = None, travel: float = 0.0) -> None:
    """Let the fine observation see every layer of the map: all of it, or from wherever within `travel` of a frame."""
    if not task.config.policy.is_fine:
        return
    if frame is None:
        task.use_clearance(layers.clearance, layers.cells.whole)
    elif layers.revision:
        reach = travel + probe_reach(task.config.robot, task.config.policy.hold * STEP)
        task.use_clearance(layers.clearance, layers.cells.around(float(frame["x"]), float(frame["y"]), reach))


class NetworkDriver:
    """The network's most likely action or, with `policy.sampled`, one drawn as in training."""

    wants_recovery = True

    def __init__(self, network: Network) -> None:
        self.network = network

    def begin(self, situation: Situation) -> None:
        self._task, self._map = situation.task, situation.map
        self._random = situation.random
        show_the_map(self._task, self._map)

    def act(self, frame: Record) -> Floats:
        show_the_map(self._task, self._map, frame)
        if self._task.config.policy.sampled:
            return self.network.draw(self._task.observations[0], self._random)
        return self.network.act(self._task.observations[0])

    def forget_plan(self) -> None:
        """It has none."""


class RandomDriver:
    """A floor to compare the others with, so it gets no help."""

    network = None
    wants_recovery = False

    def begin(self, situation: Situation) -> None:
        self._random = situation.random

    def act(self, frame: Record) -> Floats:
        return self._random.uniform(-1, 1, 2)

    def forget_plan(self) -> None:
        """It has none."""
