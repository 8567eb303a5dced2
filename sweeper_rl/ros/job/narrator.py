"""Tells the terminal how a job is going."""

import math
import time

from sweeper_rl.core.frames import STEP
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.coverage import Tally
from sweeper_rl.mission.leftovers import SMALLEST
from sweeper_rl.mission.status import State, Status

PROGRESS_EVERY = 10.0  # s
SETTLED = 1.0  # s that a status must last, so that a moment's hold prints nothing


class Narrator:
    def __init__(self, robot: str = "") -> None:
        """A `robot`'s name goes before each line, for a terminal that a team shares."""
        self._prefix = f"{robot}: " if robot else ""
        self._status: Status | None = None
        self._since = self._progress_at = -math.inf
        self._printed = ""

    def hear(self, status: Status, steps: int) -> None:
        self._status, self._since = status, time.monotonic()
        if status.ending:
            self._print(f"{status.reason}, after {_minutes(steps)}")
            self._status = None

    def speak(self, tally: Tally, steps: int) -> None:
        """Call it a few times a second."""
        now = time.monotonic()
        if self._status is None or now - self._since < SETTLED:
            return
        if self._status.state is not State.CLEANING:
            self._print(self._status.reason)
            self._progress_at = -math.inf
        elif now - self._progress_at >= PROGRESS_EVERY:
            self._progress_at = now
            put_off = tally.put_off * CELL**2
            swept = tally.in_words if tally.is_exploring else f"{tally.share:.0%}"
            later = f"; {put_off:.1f} m^2 behind a blockage is put off" if put_off >= SMALLEST else ""
            doing = self._status.reason.partition(": ")[0]  # which may name the room
            self._print(f"{doing}: {swept} swept in {_minutes(steps)}{later}")

    def _print(self, line: str) -> None:
        if line != self._printed:
            self._printed = line
            print(self._prefix + line, flush=True)


def _minutes(steps: int) -> str:
    minutes, seconds = divmod(round(steps * STEP), 60)
    return f"{minutes} min {seconds:02d} s"
