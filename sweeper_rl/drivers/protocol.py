"""What every driver offers. test/drivers/test_contract.py says what it must do."""

from typing import NamedTuple, Protocol

import numpy as np

from sweeper_rl.core.types import Floats, Record
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.errors import UserError
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.task.task import Task


class DriverFault(UserError):
    """A policy could not give an action. The robot must stop."""


class Situation(NamedTuple):
    """One robot's job, as a driver may read it. The task and the map change as the job goes on."""

    task: Task
    map: LayeredMap
    random: np.random.Generator


class Driver(Protocol):
    @property
    def network(self) -> Network | None:
        """The one that it drives by, if any. A network brings its own robot and observation to the config."""

    @property
    def wants_recovery(self) -> bool:
        """Whether the pilot should step in when it gets nowhere."""

    def begin(self, situation: Situation) -> None:
        """Take on a job, and forget any earlier one."""

    def act(self, frame: Record) -> Floats:
        """(speed, turn), each from -1 to 1, for the frame that the task has just judged. A speed of -1 is standing."""

    def forget_plan(self) -> None:
        """The robot has stood, or something else has driven it."""
