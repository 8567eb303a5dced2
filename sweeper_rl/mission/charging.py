"""Standing on the dock in mid-job."""

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.types import Records
from sweeper_rl.maps.places import Dock
from sweeper_rl.mission.battery import Battery
from sweeper_rl.mission.docking import is_docked
from sweeper_rl.mission.legs import Leg
from sweeper_rl.mission.status import Readings, State, Status
from sweeper_rl.mission.team.dock_queue import DockQueue

SLIPPED_AFTER = 10.0  # s without charging
A_TURN = 0.1  # share of a charge, after which a teammate that waits gets the dock


class Charging(Leg):
    """It is over when the battery has enough, or when the robot `has_slipped` off the contacts."""

    def __init__(self, dock: Dock, queue: DockQueue, battery: Battery, enough: float) -> None:
        self._dock, self._battery, self._enough = dock, battery, enough
        self._queue, self._came_with = queue, battery.charge
        self._charged_at: float | None = None
        self.has_slipped = False

    @property
    def status(self) -> Status:
        return Status(State.CHARGING, f"charging: the job carries on at {self._enough:.0%}")

    def watch(self, frames: Records, readings: Readings, driven_steps: int) -> None:
        frame = frames[0, -1]
        if self._charged_at is None or is_docked(self._dock, pose_of(frame), readings.is_charging):
            self._charged_at = float(frame["t"])
        self.has_slipped = frame["t"] - self._charged_at > SLIPPED_AFTER
        has_had_its_turn = self._queue.is_awaited and self._battery.charge >= self._came_with + A_TURN
        self.is_over = self.has_slipped or has_had_its_turn or self._battery.charge >= self._enough
