"""The course of one job: leave the dock, clean, return to charge, carry on, and return at the end."""

import math
from collections.abc import Mapping

import numpy as np

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.types import Record, Records
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.regions import Region
from sweeper_rl.mission.battery import Battery
from sweeper_rl.mission.charging import Charging
from sweeper_rl.mission.cleaning import Cleaning
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.docking import Undocking, is_docked
from sweeper_rl.mission.homing import Homing, WayHome
from sweeper_rl.mission.legs import Leg
from sweeper_rl.mission.status import Ending, Readings, Status
from sweeper_rl.mission.team.messages import DockUse

WORTH_LEAVING = 0.05  # share of a charge beyond that for the return, which a start from the dock needs
COUNT_EVERY = 2.0  # s, of what teammates have swept while this robot is away
FRUITLESS = 0.25  # m² of new floor on one charge
FRUITLESS_CHARGES = 2  # in a row; the last was a full one


class Outing:
    """`leg` is None between two legs, when the robot should stand: the next may take a moment to plan."""

    def __init__(self, coverage: Coverage, dock: Dock | None, readings: Readings) -> None:
        """It only returns to the dock, unless it is told to `clean`."""
        self._coverage, self._config = coverage, coverage.task.config
        self.teammates = coverage.surroundings.teammates
        self._way = WayHome(coverage, dock) if dock else None
        self._battery = Battery(self._config, readings.battery)
        self._last_leg: Leg | None = None
        self._swept_at_the_dock: int | None = None  # cells, when the robot last left it
        self._fruitless = 0
        self._counts_at = -math.inf
        self.cleaning: Cleaning | None = None
        self.leg: Leg | None = None
        self.recharges = 0
        self.is_over = False

    def clean(self, driver: Driver, rooms: Mapping[str, Region], seed: int) -> None:
        self.cleaning = Cleaning(self._coverage, driver, rooms, seed)

    def carry_on(self, coverage: Coverage) -> None:
        """On the same job's next coverage, as a growing map brings."""
        self._coverage, self.teammates = coverage, coverage.surroundings.teammates
        if self.cleaning:
            self.cleaning.carry_on(coverage)
        if self._way:
            self._way.carry_on(coverage)
        if isinstance(self.leg, Homing):
            self.leg.carry_on(coverage)

    @property
    def ending(self) -> Ending | None:
        """Of the cleaning. The robot may still be on its way to the dock."""
        return self.cleaning.ending if self.cleaning else None

    @property
    def is_at_work(self) -> bool:
        return isinstance(self.leg, Cleaning) and not self.leg.is_crossing

    @property
    def failure(self) -> str:
        return self.leg.failure if isinstance(self.leg, Homing) else ""

    @property
    def dock_use(self) -> DockUse | None:
        """For teammates to know."""
        if not self._way:
            return None
        leg = self.leg or self._last_leg
        return self._way.queue.use(
            leg.holds_the_dock if isinstance(leg, Homing) else isinstance(leg, Charging | Undocking)
        )

    @property
    def status(self) -> Status | None:
        """Between two legs it is still the last one's, so that no state flickers."""
        leg = self.leg or self._last_leg
        return leg.status if leg else None

    def send_home(self) -> None:
        if self.cleaning and not self.cleaning.ending:
            self.cleaning.end(Ending.SENT_HOME)
            self.leg = self._last_leg = None

    def watch(self, frames: Records, readings: Readings, driven_steps: int) -> None:
        self._battery.note(readings.battery, frames.shape[1], is_driving=not isinstance(self.leg, Charging))
        self._follow_teammates(float(frames["t"][0, -1]))
        if self.leg is None:
            self.leg = self._next_leg(frames[0, -1], readings)
        if self.leg:
            self.leg.watch(frames, readings, driven_steps)
        self._note_the_legs_end()

    def _follow_teammates(self, now: float) -> None:
        cleaning, is_away = self.cleaning, isinstance(self.leg, Homing | Charging)
        if cleaning and not cleaning.ending and is_away and self.teammates.heard and now >= self._counts_at:
            self._counts_at = now + COUNT_EVERY
            cleaning.follow_teammates()
            if cleaning.ending:
                self.leg = None

    def _note_the_legs_end(self) -> None:
        if self.leg is self.cleaning and self.cleaning and not self.cleaning.ending and self._is_low():
            self._break_off(self.cleaning)
        elif self.leg and self.leg.is_over:
            self._last_leg, self.leg = self.leg, None
        has_work = self.cleaning is not None and not self.cleaning.ending
        self.is_over = not has_work and (not self._way or (self.leg is None and isinstance(self._last_leg, Homing)))

    def _next_leg(self, frame: Record, readings: Readings) -> Leg | None:
        cleaning, way, last = self.cleaning, self._way, self._last_leg
        if not cleaning or cleaning.ending:
            return self._go_home(way, "", has_to_dock=self.ending in (None, Ending.SENT_HOME)) if way else None
        if not way or isinstance(last, Undocking):
            return self._take_up(cleaning)
        is_charged = isinstance(last, Charging) and not last.has_slipped
        is_on_the_dock = isinstance(last, Homing) or is_docked(way.dock, pose_of(frame), readings.is_charging)
        if not is_charged and (last or self._is_low(WORTH_LEAVING)):
            cleaning.set_aside()
            return self._charge(way, cleaning) if is_on_the_dock else self._go_home(way, " to charge", has_to_dock=True)
        way.queue.leave()
        if is_on_the_dock or way.dock.holds(pose_of(frame)):
            self._swept_at_the_dock = cleaning.tally.swept
            return Undocking(way.dock, self._config, frame)
        return self._take_up(cleaning)

    def _go_home(self, way: WayHome, why: str, has_to_dock: bool) -> Homing:
        way.measure()
        if has_to_dock:
            way.queue.join()
        else:
            way.queue.leave()
        return Homing(self._coverage, way, why, may_park=not has_to_dock)

    def _take_up(self, cleaning: Cleaning) -> Cleaning:
        cleaning.take_up()
        return cleaning

    def _is_low(self, to_spare: float = 0.0) -> bool:
        if not self._way:
            return False
        needed = self._battery.needed_to_return(self._way.metres_from(self._coverage.place))
        return self._battery.charge < needed + to_spare

    def _break_off(self, cleaning: Cleaning) -> None:
        """To charge. Work that is further off than half a charge would have the robot shuttle for ever."""
        before = self._swept_at_the_dock
        is_fruitless = before is not None and (cleaning.tally.swept - before) * CELL**2 < FRUITLESS
        self._fruitless = self._fruitless + 1 if is_fruitless else 0
        if self._fruitless >= FRUITLESS_CHARGES:
            cleaning.end(Ending.OUT_OF_RANGE)
        self._last_leg, self.leg = cleaning, None

    def _charge(self, way: WayHome, cleaning: Cleaning) -> Charging:
        self.recharges += 1
        furthest = float(way.metres[np.isfinite(way.metres)].max())
        area = cleaning.tally.area_left / (1 + sum(mate.beacon.has_work for mate in self.teammates.heard))
        to_finish = self._battery.needed_to_finish(area, furthest) + WORTH_LEAVING
        most = self._config.job.resume_charge
        return Charging(way.dock, way.queue, self._battery, most if self._fruitless else min(to_finish, most))
