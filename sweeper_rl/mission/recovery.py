"""Gets a robot going again: off a bump or an edge, out of someone's way, and through or out of a tight place."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.types import Record
from sweeper_rl.maps.layers import Detour
from sweeper_rl.mission import findings
from sweeper_rl.mission.blockages import lies_on
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.giving_way import Errand, GiveWay, to_be_let_past
from sweeper_rl.mission.manoeuvres import BackOff, Follow, Manoeuvre
from sweeper_rl.mission.probing import Prober
from sweeper_rl.mission.team.turns import CROWDED, Turns
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.mission.watchdog import Progress, Verdict, Watchdog
from sweeper_rl.safety.gate import Command
from sweeper_rl.task.route import NO_TARGET

HAND_BACK = 0.04  # m² of new floor after which the network drives again
LATE = 0.55  # share of the job's time limit
LATE_WITH_FINE = 0.8  # with that observation, a trained network is as quick as the planner
NEARLY_DONE = 0.8  # share of the floor
BACK_OUT = 0.24  # m, from a pinch
SQUEEZE_LASTS = 0.6  # m
ESCAPES = 3  # tried in a row with no new floor
OFF_A_TOUCH = 0.01  # m that the robot reverses after the bumper or the cliff sensors are clear
DRIVES_OFF = 0.15  # m, forwards, where it cannot reverse
OBSTACLE_MARGIN = 0.005  # m; the gate would hold the robot short of a closer plan
LOOK_FOR_WAYS_EVERY = 50  # steps
LOOK_FOR_WORK_EVERY = 10  # steps
A_SLIVER = 0.4  # the worth of a route's target, up to which it is one
STEP_ASIDE_EVERY = 30  # steps
ROOMY = 0.08  # m beside the body
IN_THE_WAY = 0.25  # m between the body and an obstacle


@dataclass
class Tried:
    """Since the last new floor."""

    threading: bool = False
    backing_out: bool = False
    escapes: int = 0


class Recovery:
    def __init__(self, coverage: Coverage, forget_plans: Callable[[], None]) -> None:
        self._coverage, self._task = coverage, coverage.task
        self._robot = coverage.task.config.robot
        self._forget_plans = forget_plans
        self._watchdog = Watchdog(coverage.task)
        self._trail = Trail()
        self._prober = Prober(coverage)
        self._turns = Turns(coverage)
        self.manoeuvre: Manoeuvre | None = None
        self.steps = 0  # driven in this job

        self._is_enabled = self._driver_is_the_planner = False
        self._rescued_at: Progress | None = None  # when the planner took over from a network
        self._squeezed_at: Place | None = None  # where the planner was let nearer to walls
        self._errand = Errand.of(coverage)
        self._tried = Tried()
        self._has_tried_again = self._was_bumping = False
        self._cannot_back_off = False  # from this bump; trying again would stop the robot from turning away
        self._touches = len(coverage.surroundings.touches.all)
        self._bumps = coverage.surroundings.touches.bumps
        self._look_for_ways_at = self._look_for_work_at = self._step_aside_at = 0  # in steps
        self._squeeze_from(None)

    def serve(self, the_planner: bool, is_enabled: bool) -> None:
        """A new driver."""
        self._driver_is_the_planner, self._is_enabled = the_planner, is_enabled
        if not is_enabled:
            self._rescued_at = None
        self._watchdog.renew(self.planner_drives)

    def begin_afresh(self) -> None:
        """After the robot was held. The plan is stale, and standing was not being stuck."""
        self._forget_plans()
        self._watchdog.renew(self.planner_drives)

    @property
    def planner_drives(self) -> bool:
        return self._driver_is_the_planner or self._rescued_at is not None

    @property
    def is_squeezing(self) -> bool:
        return self._squeezed_at is not None

    @property
    def has_target(self) -> bool:
        route = self._task.routes[0]
        is_outdated = route["replan_at"] == 0
        return bool(route["target"] != NO_TARGET or is_outdated)

    def has_met_something(self, frame: Record) -> bool:
        """That the lidar did not show, or that the robot does not get clear of by itself."""
        is_hidden = self._coverage.surroundings.touches.bumps > self._bumps
        must_back_off = (is_hidden or self._was_bumping) and not self._cannot_back_off
        return bool(frame["cliff"] or (frame["bumper"] and must_back_off))

    def command(self, frame: Record, is_standing_by: bool = False) -> Command | None:
        """None lets the driver choose. A robot that `is_standing_by` only makes way for its teammates."""
        place = Place.of(frame)
        self._trail.extend(place)
        # Even with recovery off: nothing else gets the robot off an edge.
        if self.has_met_something(frame) and not isinstance(self.manoeuvre, BackOff):
            self.manoeuvre = BackOff(OFF_A_TOUCH, self._trail, frame, self._robot)
            if self._has_a_new_touch:  # the same one again must not buy more time
                self._watchdog.renew(self.planner_drives)
        self._touches = len(self._coverage.surroundings.touches.all)
        self._bumps = self._coverage.surroundings.touches.bumps
        self._was_bumping = bool(frame["bumper"])
        self._cannot_back_off &= self._was_bumping

        self._coverage.surroundings.teammates.intent = None  # a manoeuvre that makes way states it again
        if self._is_enabled and not self.manoeuvre:
            self.manoeuvre = self._turns.make_way(frame, is_standing_by)
        if self._is_enabled and not (self.manoeuvre or is_standing_by):
            if not self._coverage.map.is_occupied:
                self._errand = Errand.of(self._coverage)
            if mover := to_be_let_past(self._coverage, place, self._errand):
                self.manoeuvre = GiveWay(mover, self._coverage, frame, self._errand, self._trail)
            elif self.has_target:
                self._watch(frame)
                self._look_for_ways(frame)
        return self._manoeuvre_command(frame)

    def find_work(self, frame: Record) -> bool:
        """Returns whether any floor can still be reached. A robot that is shut in starts to look for a way out."""
        coverage = self._coverage
        if self.has_target or self.manoeuvre or coverage.map.is_occupied:
            return True
        if coverage.surroundings.traps.risk():
            return True
        if not self._is_enabled or self.steps < self._look_for_work_at:
            return False
        if self._doubt_guesses():
            return True
        if self._tried.escapes < ESCAPES and (way := findings.way_out(coverage, self._trail)):
            self._tried.escapes += 1
            self._follow(way[::-1], frame)
            return True
        if way := self._prober.way_past_the_touches(frame):
            self._follow(way, frame)
            return True
        if not (self._has_tried_again or coverage.tally.put_off):
            self._has_tried_again = True
            coverage.forget_failures()
        elif coverage.tally.put_off:  # it waits, and these searches are slow on a large map
            self._look_for_work_at = self.steps + LOOK_FOR_WORK_EVERY
        return self.has_target

    def wait(self, frame: Record) -> None:
        """For a blockage to go. It may be someone who is waiting for the robot."""
        self.begin_afresh()
        if self.steps >= self._step_aside_at and self._is_by_an_obstacle(frame):
            self._step_aside_at = self.steps + STEP_ASIDE_EVERY
            self._step_aside(frame)

    @property
    def _is_short_of_time(self) -> bool:
        """For the last slivers, which the planner collects faster than a network."""
        late = LATE_WITH_FINE if self._task.config.policy.is_fine else LATE
        is_late = self.steps > late * self._coverage.mapped.max_steps
        return is_late and self._coverage.tally.share > NEARLY_DONE and not self._driver_is_the_planner

    @property
    def _has_a_new_touch(self) -> bool:
        return len(self._coverage.surroundings.touches.all) > self._touches

    def _manoeuvre_command(self, frame: Record) -> Command | None:
        while manoeuvre := self.manoeuvre:
            if command := manoeuvre.command(frame):
                return command
            self.manoeuvre = None
            self._coverage.surroundings.touches.reconsider()
            self._task.reroute(0)
            self._forget_plans()
            if not isinstance(manoeuvre, BackOff):
                self._watchdog.renew(self.planner_drives)
            elif manoeuvre.has_turned:  # any other way might swing the cliff sensors back over the edge
                x, y, _ = compose(pose_of(frame), (DRIVES_OFF, 0.0, 0.0))
                self.manoeuvre = Follow([Place(x, y)], frame, self._robot)
            elif manoeuvre.fell_short:
                self._cannot_back_off = True
                self._drive_off(frame)
        return None

    def _follow(self, way: list[Place], frame: Record) -> None:
        """The planner carries on from its end, which may be a tight place."""
        self._rescued_at = self._rescued_at or Progress.of(self._task)
        self.manoeuvre = Follow(way, frame, self._robot, self._is_roomy)

    def _is_roomy(self, place: Place) -> bool:
        return self._coverage.map.clearance_at(*place) > self._robot.radius + ROOMY

    def _drive_off(self, frame: Record) -> None:
        """Forwards, where reversing has failed. Only the way that the robot came is sure to hold nothing hidden."""
        way_back = self._trail.last(DRIVES_OFF)[::-1]
        if frame["bumper"] and self._coverage.surroundings.touches.all and len(way_back) > 1:
            self.manoeuvre = Follow(way_back, frame, self._robot)
        else:
            self._step_aside(frame)

    def _step_aside(self, frame: Record) -> None:
        if way := findings.roomiest_nearby(self._coverage, Place.of(frame)):
            self.manoeuvre = Follow(way, frame, self._robot)

    def _is_by_an_obstacle(self, frame: Record) -> bool:
        clearance = self._coverage.map.obstacles.clearance_at(np.array(Place.of(frame)))
        return bool(clearance < self._robot.radius + IN_THE_WAY)

    def _look_for_ways(self, frame: Record) -> None:
        """Before the last slivers, which may take longer than a room."""
        if self.manoeuvre or self.steps < self._look_for_ways_at or self._coverage.map.is_occupied:
            return
        self._look_for_ways_at = self.steps + LOOK_FOR_WAYS_EVERY
        if self._doubt_guesses() or self._task.routes[0]["worth"] > A_SLIVER:
            return
        if self._coverage.map.detours[Detour.TRAP] and (tiles := findings.way_to_work(self._coverage)) is not None:
            self._coverage.surroundings.traps.risk(lies_on(self._coverage.map, tiles))
        if way := self._prober.way_past_the_touches(frame):
            self._follow(way, frame)

    def _doubt_guesses(self) -> bool:
        """A guess at the size of something hidden must not cost a room. Returns whether one did."""
        touches = self._coverage.surroundings.touches
        if not touches.all or (way := findings.way_to_work(self._coverage)) is None:
            return False
        return touches.doubt(lies_on(self._coverage.map, way))

    def _watch(self, frame: Record) -> None:
        place = Place.of(frame)
        if self._is_short_of_time:
            self._rescued_at = Progress.of(self._task)
        elif self._rescued_at and Progress.of(self._task).exceeds(self._rescued_at, HAND_BACK):
            self._rescued_at = None
            if not self._driver_is_the_planner:
                self._forget_plans()
        if self._squeezed_at and math.dist(place, self._squeezed_at) > SQUEEZE_LASTS:
            self._squeeze_from(None)

        verdict = self._watchdog.check(place, self.planner_drives)
        if verdict is Verdict.PROGRESSED:
            self._tried = Tried()
        if verdict in (Verdict.WEDGED, Verdict.FRUITLESS):
            self._recover(frame, wedged=verdict is Verdict.WEDGED)

    def _recover(self, frame: Record, wedged: bool) -> None:
        """A network hands over to the planner. That tries threading, backing out and squeezing, and then gives up."""
        is_by_a_teammate = self._coverage.surroundings.teammates.are_within(CROWDED, frame)
        if not is_by_a_teammate:  # which says nothing of the way
            self._start_a_manoeuvre(frame, wedged)
        if not self.planner_drives:
            self._rescued_at = Progress.of(self._task)
        elif not (self.manoeuvre or is_by_a_teammate):
            may_be_misjudged = self._coverage.map.walls.differ_from_map or self._is_by_an_obstacle(frame)
            if may_be_misjudged and not self.is_squeezing:
                self._squeeze_from(Place.of(frame))
            else:
                findings.give_up(self._coverage, wedged)
        self.begin_afresh()

    def _start_a_manoeuvre(self, frame: Record, wedged: bool) -> None:
        """The first that suits, if any does."""
        coverage, radius, tried = self._coverage, self._robot.radius, self._tried
        movers = coverage.surroundings.movers.known
        if self.planner_drives and not tried.threading and (way := findings.way_along_the_route(coverage, frame)):
            self.manoeuvre = Follow(way, frame, self._robot)
            tried.threading = True
        elif wedged and findings.is_pinched(frame, radius) and not tried.backing_out:
            self.manoeuvre = BackOff(BACK_OUT, self._trail, frame, self._robot)
            tried.backing_out = True
        elif any(mover.is_within(IN_THE_WAY + radius, Place.of(frame)) for mover in movers):
            self._step_aside(frame)

    def _squeeze_from(self, place: Place | None) -> None:
        self._squeezed_at = place
        self._coverage.map.set_obstacle_margin(0.0 if place else OBSTACLE_MARGIN)
