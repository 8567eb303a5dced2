"""What every leg of a job offers: leaving the dock, cleaning, returning and charging."""

from sweeper_rl.core.types import Records
from sweeper_rl.mission.status import Readings, Status
from sweeper_rl.safety.gate import Command
from sweeper_rl.safety.handover import Handover


class Leg:
    """A job asks its leg only while nothing holds the robot."""

    is_over = False

    @property
    def handover(self) -> Handover:
        """What the base should do by itself meanwhile."""
        return Handover.NONE

    @property
    def status(self) -> Status:
        raise NotImplementedError

    def watch(self, frames: Records, readings: Readings, driven_steps: int) -> None:
        """Take each new [1, step] frames. It may set `is_over`."""

    def command(self, frames: Records, readings: Readings) -> Command | None:
        """What to hold until the next decision. None stands, and sends nothing."""
        return None

    def must_stop(self, frames: Records) -> bool:
        """Whether a forward command cannot be held until the next decision."""
        return False

    def resume(self, was_moved: bool) -> None:
        """After the robot was held, or carried to another place."""
