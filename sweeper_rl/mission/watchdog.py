"""Notices when a driver gets nowhere."""

import math
from enum import Enum, auto
from typing import NamedTuple

from sweeper_rl.core.frames import STEP
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.trail import Place
from sweeper_rl.task.task import Task

LEAST_PROGRESS = 0.002  # m² of new floor that count as getting somewhere
STANDING = 0.12  # m; a robot that stays this near one spot is wedged or dithering


class Progress(NamedTuple):
    area: float  # m² swept
    pieces: int  # of litter removed

    @classmethod
    def of(cls, task: Task) -> "Progress":
        job = task.jobs[0]
        return cls(float(job["swept"]) * CELL**2, int(job["removed"]))

    def exceeds(self, earlier: "Progress", by_area: float) -> bool:
        return self.area > earlier.area + by_area or self.pieces > earlier.pieces


class Verdict(Enum):
    PROGRESSED = auto()
    PATIENT = auto()  # nothing new, but it is too early to tell
    WEDGED = auto()  # the robot stays on one spot
    FRUITLESS = auto()  # it moves, and finds no new floor


class Watchdog:
    """For the one robot of a task. The planner gets more time than a network, as nothing can take over from it."""

    def __init__(self, task: Task) -> None:
        self._task, self._rules = task, task.config.recovery
        self._progress = Progress(0.0, 0)
        self._spot: Place | None = None
        self.renew(planner_drives=False)

    def renew(self, planner_drives: bool) -> None:
        self._deadline = self._now() + self._patience(planner_drives)
        self._standing_until = self._now() + self._patience(planner_drives=False)
        self._longest_route = 0.0

    def check(self, place: Place, planner_drives: bool) -> Verdict:
        route, progress = self._task.routes[0], Progress.of(self._task)
        expected = LEAST_PROGRESS
        if not planner_drives and not self._task.config.policy.is_fine:  # which sees slivers worth its time
            expected += self._rules.dawdling * float(route["worth"])
        progressed = progress.exceeds(self._progress, expected)
        if progressed:
            self._progress = progress
            self.renew(planner_drives)
        if self._spot is None or math.dist(place, self._spot) > STANDING:
            self._spot = place
            self._standing_until = self._now() + self._patience(planner_drives=False)
        self._longest_route = max(self._longest_route, float(route["length"]))

        travel_seconds = 2 * self._longest_route / self._task.config.robot.max_speed
        if self._now() > self._standing_until:
            return Verdict.WEDGED
        if self._now() > self._deadline + travel_seconds:
            return Verdict.FRUITLESS
        return Verdict.PROGRESSED if progressed else Verdict.PATIENT

    def _now(self) -> float:
        return float(self._task.jobs["steps"][0]) * STEP

    def _patience(self, planner_drives: bool) -> float:
        half_turn = math.pi / self._task.config.robot.max_turn
        return (2 if planner_drives else 1) * half_turn + self._rules.patience
