"""What the page and Home Assistant may know of a running stack, and what they may ask of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Protocol

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Array, Pose
from sweeper_rl.dashboard.team import TeamView
from sweeper_rl.dashboard.trail import Trail
from sweeper_rl.errors import UserError
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import NO_ZONES, Zones


class Conflict(UserError):
    """The request makes sense, but not as things stand."""


class NoAnswer(Exception):
    """A node is not there, or is silent. The message is one line."""


class Command(Enum):
    """The values are the words of `sweeper ctl`."""

    START = "start"
    PAUSE = "pause"
    STOP = "stop"
    DOCK = "dock"
    ARM = "arm"
    DISARM = "disarm"
    ESTOP = "estop"
    RELEASE = "release"


class Report(NamedTuple):
    """A field is None where no running node tells it."""

    state: str | None  # as on `job_state`
    reason: str | None
    gate: str | None  # as on `gate_state`
    armed: bool | None
    coverage: float | None
    swept_m2: float | None  # with no map, this is all there is until the whole floor is known
    area_left_m2: float | None
    battery: float | None
    pose: Pose | None
    has_job: bool  # that was started, and has neither ended nor been stopped
    job_rooms: tuple[str, ...]  # of that job or the last one
    room_coverage: dict[str, float]
    weights: dict[str, float]
    training: str | None  # the phase of a run


@dataclass(frozen=True)
class Layout:
    """The home. A change makes another one."""

    revision: int = 0
    scene: Scene | None = None
    places: Places = field(default_factory=Places)
    zones: Zones = NO_ZONES
    live: LiveMap | None = None  # that `scene` is of, on a first job


class Swept(NamedTuple):
    revision: int
    percent: Array  # [row, column], row 0 lowest; -1 where there is no floor
    resolution: float
    origin: tuple[float, float]


class Obstacles(NamedTuple):
    revision: int
    discs: Array  # [disc, (x, y, radius)]


class Diagnosis(NamedTuple):
    summary: str
    findings: dict[str, str]


class Stack(Protocol):
    """Another thread replaces each attribute whole. Reading one never waits."""

    name: str  # of the robot, on this machine
    robot: Robot
    places_file: Path | None
    layout: Layout
    swept: Swept | None
    obstacles: Obstacles
    trail: Trail
    team: TeamView
    run: Path | None  # the folder of the latest training run
    diagnosis: Diagnosis

    def report(self) -> Report: ...

    async def command(self, command: Command) -> str:
        """Returns the node's reply, and raises Conflict with its refusal."""

    async def chosen_rooms(self) -> object:
        """The parameter `job.rooms`, as it was set."""

    async def choose_rooms(self, rooms: object) -> None: ...

    async def set_weights(self, weights: Mapping[str, float]) -> None:
        """All or none."""

    def give_pose(self, pose: Pose) -> None: ...


async def start_in(stack: Stack, names: Sequence[str]) -> str:
    """Clean those rooms, or with none the whole home. A job in other rooms gives way."""
    rooms = stack.layout.places.rooms_named(names)
    before, report = await stack.chosen_rooms(), stack.report()
    await stack.choose_rooms(list(rooms))
    try:
        reply = await stack.command(Command.START)  # first, so that a robot which cannot start keeps its job
        is_other_work = report.job_rooms != rooms if report.has_job else report.state == "paused"
        if is_other_work:
            await stack.command(Command.STOP)
            reply = await stack.command(Command.START)
        return reply
    except Conflict:
        with suppress(UserError):  # they may have been renamed since
            await stack.choose_rooms(before)
        raise
