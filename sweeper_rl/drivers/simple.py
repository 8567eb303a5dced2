"""The drivers that plan nothing."""

from sweeper_rl.core.types import Floats, Record
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.drivers.protocol import Situation


class NetworkDriver:
    """The network's most likely action."""

    wants_recovery = True

    def __init__(self, network: Network) -> None:
        self.network = network

    def begin(self, situation: Situation) -> None:
        self._task = situation.task

    def act(self, frame: Record) -> Floats:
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
