"""What goes into a job, and what comes out of it."""

from enum import Enum, auto
from typing import NamedTuple

from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Records
from sweeper_rl.estimate.searcher import Searcher
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.safety.gate import GateStatus
from sweeper_rl.safety.handover import NO_HANDOVER, HandoverReport


class Search(NamedTuple):
    """How the search of the map stands, for a robot that has no pose."""

    scan: PlacedScan | None = None  # the latest, placed by odometry
    frames: Records | None = None  # [1, step], whose poses mean nothing; None if there is no new step
    needs_another_view: bool = False
    has_found: bool = False  # but the localiser has yet to take the pose

    @classmethod
    def of(cls, searcher: Searcher, frames: Records | None) -> "Search | None":
        if not searcher.is_needed:
            return None
        return cls(searcher.scan, frames, searcher.needs_another_view, searcher.found is not None)


class Readings(NamedTuple):
    """How things stand right now."""

    coverage: Coverage | None  # None until there is a map and a pose on it. Another `job_mark` means another job.
    gate: GateStatus
    frames: Records | None = None  # [1, step] that the coverage has just counted; None if there is no new step
    missing: str = "a map and a pose"  # why there is no coverage
    doubts: int = 0  # steps in a row whose scan contradicts the pose
    battery: float = 1.0
    is_charging: bool | None = None  # None if the base does not say
    zone: str = ""  # the keep-out zone that the robot is in
    handover: HandoverReport = NO_HANDOVER
    has_scan: bool = True
    has_odometry: bool = True
    has_pose: bool = True  # it is lost again if the base's driver restarts
    is_booting: bool = False  # a simulation's nodes are still coming up, so whatever is missing is sure to come
    search: Search | None = None  # None while there is a pose, or someone is going to give it


class Request(Enum):
    START = auto()  # carries a paused job on, and begins a new one after a job has ended
    START_WHEN_READY = auto()  # the same, but it waits where START would refuse
    PAUSE = auto()
    STOP = auto()
    DOCK = auto()  # ends a job, and returns to the dock


class State(Enum):
    """The values are those of the topic `job_state`."""

    IDLE = "idle"
    LOCATING = "locating"
    CLEANING = "cleaning"
    PAUSED = "paused"
    RETURNING = "returning"
    CHARGING = "charging"  # in mid-job
    DOCKED = "docked"  # with no job
    ERROR = "error"


class Ending(Enum):
    FINISHED = "finished"
    NOTHING_REACHABLE = "nothing reachable left"
    OUT_OF_TIME = "out of time"
    OUT_OF_RANGE = "the rest is too far for one charge"
    AREA_LIMIT = "the area limit is reached"
    DISTANCE_LIMIT = "all is done within the distance limit"
    MAP_TOO_LARGE = "the map has grown too large"
    SENT_HOME = "sent to the dock"


class Status(NamedTuple):
    state: State
    reason: str  # in words
    ending: Ending | None = None  # of the last job, until another begins
