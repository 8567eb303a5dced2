"""One robot's software in a simulator, run as the nodes would run it: the same pose estimate, job and gate."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import FRAME, STEP, pose_of
from sweeper_rl.core.scan import PlacedScan, lidar_mount
from sweeper_rl.core.types import Record, Records
from sweeper_rl.drivers.protocol import Driver, DriverFault
from sweeper_rl.evaluate.estimated import BelievedPose, SimulatedPose
from sweeper_rl.evaluate.mapping import SimulatedMapping
from sweeper_rl.evaluate.timeline import Timeline
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import Coverage, Tally
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.mission.status import Readings, Request, Search, State
from sweeper_rl.mission.team.member import Member
from sweeper_rl.safety.blind_sectors import Lookout, View
from sweeper_rl.safety.gate import STOP, Command, Gate, GateStatus, Source
from sweeper_rl.worlds.protocol import Episode

LOST = "lost"
FELL = "fell"
FLAT = "flat battery"
NOT_DOCKED = "could not dock"
HELD = "held"
LOST_FOR_GOOD = 30.0  # s; no one comes to put a simulated robot back


class SimulatedRobot:
    """It is the first robot of `world`, whose episode has just started. It knows only `site`'s map, if that."""

    def __init__(
        self, config: Config, driver: Driver, site: Site, episode: Episode, world: Any, pose: str, places: Places,
        rooms: Sequence[str], walls_differ: bool, member: Member | None = None, unmapped: bool = False,
    ) -> None:  # fmt: skip
        if config.base.docking != "plain":  # the simulated base has no firmware to hand over to
            config = changed(config, {"base.docking": "plain"})
        self._config, self._dock, self._world = config, places.dock, world
        self.member = member
        self.said: list[str] = []  # to its teammates, at the last decision
        self.timeline = Timeline()
        self._standing_steps = 0  # in a row, other than to charge

        self._pose: BelievedPose
        if unmapped:
            self._pose = SimulatedMapping(config, episode, world, has_true_pose=pose == "true")
            first = self._pose.frames[0, -1]
            self.coverage: Coverage = GrowingCoverage(config, self._pose.live, first, episode.start, site.zones)
        else:
            self._pose = SimulatedPose(config, site, episode, world, pose, places.dock)
            self.coverage = Coverage(config, site, self._pose.frames[0, -1] if self._pose.is_known else _anywhere(site))
        self._has_begun = self._pose.is_known  # whether the coverage is of a robot that has had a pose
        # The twin's few, rounded returns would move walls that are right.
        self._measures_walls = self._pose.has_whole_scans or walls_differ
        self._gate = Gate(config, timeout=0, armed=True)
        self._gate.use_places(site.zones, places.dock)
        self._lookout = Lookout(config.robot) if self._pose.has_whole_scans else None
        self.job = Job(config.safety, seed=episode.seed, robot=config.robot, places=places)
        self.job.use(driver)
        self.job.request(Request.START_WHEN_READY, rooms)
        self.doubted_steps = 0
        self.command = self._decide()
        self.note(steps=1)

    @property
    def frames(self) -> Records:
        """The last held action, as the robot believes it."""
        return self._pose.frames

    @property
    def pilot(self) -> Pilot | None:
        return self.job.pilot

    @property
    def is_located(self) -> bool:
        return self._pose.is_known

    @property
    def tally(self) -> Tally:
        """What the robot believes it has swept."""
        tally = self.job.cleaning.tally if self.job.cleaning else self.coverage.tally
        return tally if self._has_begun else tally._replace(swept=0)

    @property
    def is_on_contacts(self) -> bool:
        """Truly."""
        return bool(self._world.frames["charging"][0, -1])

    @property
    def own_ending(self) -> str | None:
        """Why its job is over, or None while it is not."""
        if self._world.situations["fell"][0, -1]:
            return FELL
        if self._dock and self._world.bodies["charge"][0] <= 0 and not self.is_on_contacts:
            return FLAT
        if ending := self.job.status.ending:
            return str(ending.value)
        has_lost_track = not self._pose.searcher and self._pose.doubts * STEP > LOST_FOR_GOOD
        return LOST if self.job.is_lost or has_lost_track else None

    def why_it_stands(self) -> str | None:
        """No one comes to help a simulated robot. One that only waits gets twice as long as it would give a door."""
        has_waited = self._standing_steps * STEP > 2 * max(self._config.job.wait_seconds, 60)
        if not (self.job.is_paused or has_waited or self.job.status.state is State.DOCKED):
            return None
        outing = self.job.outing
        if outing and outing.ending:
            return str(outing.ending.value)
        return NOT_DOCKED if outing and outing.leg is not outing.cleaning else HELD

    def sense(self, steps: int) -> None:
        """Take in the steps that the world has just made, and choose the next `command`."""
        self.note(steps)
        self._pose.update()
        if not self._pose.is_known:  # nothing counts as swept meanwhile
            self.doubted_steps += steps
        elif not self._has_begun:
            self._has_begun = True
            self.coverage = Coverage(self.coverage.task.config, self.coverage.mapped, self._pose.frames[0, -1])
        else:
            self.coverage.update(self._pose.frames, self._pose.matched_scan() if self._measures_walls else None)
            self._follow_the_mapper()
        self.command = self._decide()

    def _follow_the_mapper(self) -> None:
        coverage, pose = self.coverage, self._pose
        if isinstance(coverage, GrowingCoverage) and isinstance(pose, SimulatedMapping):
            self.coverage = coverage.on(pose.live, pose.frames[0, -1])

    def note(self, steps: int) -> None:
        state = self.job.status.state
        self._standing_steps = self._standing_steps + steps if state in (State.PAUSED, State.LOCATING) else 0
        self.timeline.note(steps, state, not self.job.is_in_transit, float(self._world.bodies["charge"][0]))

    def _decide(self) -> Command:
        """Where there is no dock to charge at, the battery is taken to last."""
        frames, now = self._pose.frames, float(self._pose.frames["t"][0, -1])
        frame, zones = frames[0, -1], self.coverage.mapped.zones
        self._show_the_gate(self._pose.scan(), now)
        self._gate.true_output(now)  # brings its state up to date
        readings = Readings(
            coverage=self.coverage if self._has_begun else None,
            gate=GateStatus.of(self._gate.state),
            frames=frames if self._pose.is_known else None,
            doubts=self._pose.doubts,
            battery=float(frame["battery"]) if self._dock else 1.0,
            is_charging=bool(frame["charging"]),
            zone=zones.entered_at(*pose_of(frame)[:2], self._config.robot.radius) if self._pose.is_known else "",
            search=Search.of(self._pose.searcher, frames) if self._pose.searcher else None,
        )
        member = self.member if self._has_begun and self._pose.is_known else None
        if member:
            member.look(self.job, self.coverage, frame)
        self._gate.ask(Source.POLICY, self.job.update(readings) or STOP, now)
        self.said = member.speak(self.job, frame) if member else []
        if self.job.fault:  # no one is there to mend the policy
            raise DriverFault(self.job.fault)
        return self._gate.true_output(now) or STOP

    def _show_the_gate(self, scan: PlacedScan, now: float) -> None:
        walls, pose = self._pose.walls, scan.pose if self._pose.is_known else None
        self._gate.bumped = bool(self._pose.frames["bumper"][0, -1])
        self._gate.sense_cliff(bool(self._pose.frames["cliff"][0, -1]), now)
        self._gate.way_back.follow(self._pose.odometry)
        frame = self._pose.frames[0, -1]
        self._gate.locate(pose, (float(frame["speed"]), float(frame["turn"])))
        self._gate.see(scan.points, walls.unexplained(pose, scan.points) if pose else scan.points, now)
        if self._lookout:
            robot = self.coverage.task.config.robot
            view = View.of(self._laser_scan(), lidar_mount(robot), scan.points, robot)
            self._gate.blind_sector = self._lookout.look(view, self._pose.odometry, walls, pose)

    def _laser_scan(self) -> SimpleNamespace:
        """With a LaserScan's fields."""
        bearings, ranges = self._world.bearings, self._world.scans[0]
        step = bearings[1] - bearings[0]
        return SimpleNamespace(angle_min=bearings[0], angle_increment=step, ranges=ranges, range_max=np.inf)


def _anywhere(site: Site) -> Record:
    """A frame on the floor, for a coverage that only stands in until the robot has found itself."""
    frame: Record = np.zeros(1, FRAME)[0]
    frame["x"], frame["y"] = frame["from_x"], frame["from_y"] = site.floor.nodes[site.floor.room > 0][0]
    return frame
