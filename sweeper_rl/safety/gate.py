"""The safety gate's rules. Times are from a steady clock, so a frozen simulation cannot hold a command."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import speed_limit, to_base
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.scan import smoothed
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.zones import NO_ZONES, Zones
from sweeper_rl.safety.blind_sectors import BlindSector
from sweeper_rl.safety.bounds import Bounds
from sweeper_rl.safety.edge import Edge
from sweeper_rl.safety.reversing import WayBack

ZEROS_FOR = 0.5  # s; then the gate goes quiet, so that something else can drive the base
TELEOP_HOLDS = 1.0  # s after its last message
CREEP = 0.05  # m/s while the bumper is pressed
GRAZING = 0.005  # m; a return that lies no further inside the lane may be the noise of something beside it
PASSING = 0.15  # m/s, past such a thing
TURNING_ONLY = "turning only: the lidar is blind ahead, or faces something dark"
AT_AN_EDGE = "at an edge: only backing off or turning"
NO_POSE = "turning only: with no pose, the robot could drive into a keep-out zone"
AT_A_ZONE = "at a keep-out zone: only driving away or turning"
OPEN = "idle", "passing policy", "slowing policy", AT_AN_EDGE, AT_A_ZONE  # the policy's commands reach the base
REACTION = 0.2  # s from a change in the pose to a lower speed
CLIFF = "a cliff"


class Command(NamedTuple):
    speed: float  # m/s
    turn: float  # rad/s


STOP = Command(0.0, 0.0)


class Source(Enum):
    POLICY = "policy"
    TELEOP = "teleop"


class GateState(Enum):
    """What the gate's words mean for the policy."""

    OPEN = auto()
    TURNING_ONLY = auto()  # until the lidar shows that it can see ahead, or there is a pose
    DISARMED = auto()
    WAITING = auto()  # to hear every stop, or for teleop to end
    STOPPED = auto()  # while the lidar or the commands are unusable
    FAULT = auto()
    ABSENT = auto()


class GateStatus(NamedTuple):
    state: GateState
    text: str

    @classmethod
    def of(cls, text: str) -> "GateStatus":
        """From the words on the topic `gate_state`."""
        if text in (TURNING_ONLY, NO_POSE):
            return cls(GateState.TURNING_ONLY, text)
        if text in OPEN:
            return cls(GateState.OPEN, text)
        by_first_word = {"disarmed": GateState.DISARMED, "stopped": GateState.STOPPED, "fault": GateState.FAULT}
        return cls(by_first_word.get(text.partition(" ")[0].rstrip(":"), GateState.WAITING), text)


NO_GATE = GateStatus(GateState.ABSENT, "no gate is running")


class Asked(NamedTuple):
    source: Source
    command: Command
    at: float


class Gate:
    """Tell it what happens, and after each event send the base what `output` returns."""

    def __init__(self, config: Config, timeout: float, armed: bool) -> None:
        """A `timeout` of 0 is for a world that stands still between commands."""
        self._robot, self._safety = config.robot, config.safety
        self._to_base = to_base(config.robot)
        self._timeout = timeout or math.inf
        self.armed = armed
        self.state = "idle" if armed else "disarmed"
        self.faults: dict[str, str] = {}  # each disarms, and bars arming while it lasts
        self.waiting_for = ""  # it holds the robot still, but does not disarm
        self.bumped = False
        self._edge = Edge(slowness=max(timeout / config.safety.timeout, 1.0))
        self.way_back = WayBack(config.robot)
        self.blind_sector: BlindSector | None = None  # in the way forward
        self._disarmed_by = ""
        self._reaction = REACTION if timeout else config.policy.hold * STEP
        self._bounds = Bounds(NO_ZONES, None, config.robot, self._reaction)

        self._asked: Asked | None = None
        self._is_new = False  # whether that has yet to be answered
        self._scanned_at = -math.inf
        self._scan_fault = "no scan yet"
        self._top_speed = dict.fromkeys(Source, math.inf)
        self._top_reverse = dict.fromkeys(Source, math.inf)
        self._sent: Command | None = None  # what the base is following
        self._teleop_until = self._zeros_until = -math.inf

    @property
    def obeys_policy(self) -> bool:
        """Whether the base follows the policy now. Only then may the cleaning motors run, or the base dock itself."""
        return self._sent is not None and self._asked is not None and self._asked.source is Source.POLICY

    def use_places(self, zones: Zones, dock: Dock | None) -> None:
        before, self._bounds = self._bounds, Bounds(zones, dock, self._robot, self._reaction)
        self.locate(before.pose, before.motion)

    def locate(self, pose: Pose | None, motion: tuple[float, float]) -> None:
        """The pose on the map, if there is one, and odometry's (speed, turn). Tell `way_back` of the odometry first."""
        was_on_the_dock = self._bounds.is_on_the_dock
        self._bounds.pose, self._bounds.motion = pose, motion
        if self._bounds.is_on_the_dock and not was_on_the_dock:
            self.way_back.assume_a_straight_way()

    def ask(self, source: Source, command: tuple[float, float], now: float) -> None:
        if source is Source.TELEOP:
            self._teleop_until = now + TELEOP_HOLDS
        if source is Source.TELEOP or now >= self._teleop_until:
            self._asked = Asked(source, Command(*command), now)
            self._is_new = True

    def see(self, points: Floats, unmapped: Floats, now: float) -> None:
        """A usable scan. The policy may pass mapped walls closely; a person at the keys is kept off everything."""
        self._scanned_at = now
        self._scan_fault = "the scan is stale"
        watched = {Source.POLICY: smoothed(self._bounds.but_the_dock(unmapped)), Source.TELEOP: smoothed(points)}
        self._top_speed = {source: self._approach(returns) for source, returns in watched.items()}
        self._top_reverse = {source: self._approach(-returns) for source, returns in watched.items()}

    def go_blind(self) -> None:
        self._scanned_at = -math.inf
        self._scan_fault = "the scan is blind"

    def sense_cliff(self, sees_a_cliff: bool, now: float) -> None:
        self._edge.sense(sees_a_cliff, now)
        self._judge_the_edge(now)

    def set_fault(self, kind: str, text: str) -> None:
        """An empty text clears it. The gate stays disarmed."""
        self.faults.pop(kind, None)
        if not text:
            return
        self.faults[kind] = text
        if self.armed:
            self._disarmed_by = text.partition(";")[0]  # its remedy will have been applied by then
        self.armed = False

    def arm(self, armed: bool) -> None:
        if armed and self.faults:
            raise UserError(self._fault())
        self.armed = armed
        self._disarmed_by = ""

    def output(self, now: float) -> Command | None:
        """In the base's own units. None means send nothing."""
        command = self.true_output(now)
        return None if command is None else Command(*(self._to_base @ command).tolist())

    def true_output(self, now: float) -> Command | None:
        """The same, as the motion that the base should truly make."""
        is_new, self._is_new = self._is_new, False
        self._judge_the_edge(now)
        if refusal := self._refusal(now):
            return self._stop(refusal, now)
        assert self._asked, "with no command there is a refusal"
        if is_new:
            self._edge.note(*self._asked.command, now)
        command = self._out_of_zones(self._limited(self._asked), self._asked.source)
        # An obstacle need not wait for the next command, except in lockstep, where each one is a step.
        must_slow = self._sent is not None and abs(command.speed) < abs(self._sent.speed) and self._timeout < math.inf
        if not (is_new or must_slow):
            return None
        self._sent = command
        self._zeros_until = -math.inf
        return command

    def _judge_the_edge(self, now: float) -> None:
        self.set_fault("cliff", CLIFF if self._edge.is_a_fault(now) else "")

    def _stop(self, refusal: str, now: float) -> Command | None:
        self.state = refusal
        self._asked = None  # a command from before a stop never resumes
        if self._sent is not None:
            self._sent = None
            self._zeros_until = now + ZEROS_FOR
        return STOP if now < self._zeros_until else None

    def _fault(self) -> str:
        return "; ".join(sorted(self.faults.values()))

    def _blindness(self) -> str:
        assert self.blind_sector
        remedy = "uncover it, or stop cropping its scan" if self.blind_sector.certain else "turn, or uncover it"
        return f"the lidar is blind {self.blind_sector.sector}; {remedy}"

    def _refusal(self, now: float) -> str:
        """The state in which no command passes, or nothing."""
        if self.faults:
            return f"fault: {self._fault()}"
        if not self.armed:
            return f"disarmed after {self._disarmed_by}" if self._disarmed_by else "disarmed"
        if self.waiting_for:
            return f"waiting: {self.waiting_for}"
        if now - self._scanned_at > self._timeout:
            return f"stopped: {self._scan_fault}"
        asked = self._asked if self._asked and now - self._asked.at <= self._timeout else None
        is_teleop = asked is not None and asked.source is Source.TELEOP
        if self.blind_sector and self.blind_sector.certain and not is_teleop:
            return f"stopped: {self._blindness()}"
        if asked is None:
            return "idle" if now >= self._teleop_until else "passing teleop"
        if not all(map(math.isfinite, asked.command)):
            return f"stopped: a command from {asked.source.value} was not finite"
        return ""

    def _limited(self, asked: Asked) -> Command:
        turn = min(max(asked.command.turn, -self._robot.max_turn), self._robot.max_turn)
        fastest = float(speed_limit(self._robot, np.array(turn)))
        if asked.command.speed < 0:
            return Command(-self._reverse_speed(asked, fastest), turn)
        speed = min(asked.command.speed, fastest)
        if self._edge.is_near:
            self.state = AT_AN_EDGE if asked.source is Source.POLICY else f"teleop is {AT_AN_EDGE}"
            return STOP if speed else Command(0.0, turn)
        if self.blind_sector:
            is_policy = asked.source is Source.POLICY
            self.state = TURNING_ONLY if is_policy else f"teleop may only turn: {self._blindness()}"
            return Command(0.0, turn)
        safe = min(self._top_speed[asked.source], CREEP if self.bumped else math.inf)
        self.state = f"{'slowing' if safe < speed else 'passing'} {asked.source.value}"
        return Command(min(speed, safe), turn)

    def _out_of_zones(self, command: Command, source: Source) -> Command:
        """A person at the keys may drive without a pose, and out of a zone."""
        is_policy = source is Source.POLICY
        if is_policy and self._bounds.needs_a_pose:
            self.state = NO_POSE
            return Command(0.0, command.turn)
        if command.speed and self._bounds.zone:
            share = 0.0 if is_policy else 1.0
        else:
            share = self._bounds.safe_share(command)
        if share == 0:
            self.state = AT_A_ZONE if is_policy else f"teleop is {AT_A_ZONE}"
        elif share < 1:
            self.state = f"slowing {source.value}"
        return Command(share * command.speed, command.turn)

    def _reverse_speed(self, asked: Asked, fastest: float) -> float:
        wanted = min(-asked.command.speed, fastest)
        safe = min(self.way_back.top_speed, self._top_reverse[asked.source])
        self.state = f"{'slowing' if safe < wanted else 'passing'} {asked.source.value}"
        return min(wanted, safe)

    def _approach(self, points: Floats) -> float:
        """The top speed toward what lies in the body's lane. A round body can always turn on the spot."""
        radius, safety = self._robot.radius, self._safety
        ahead, aside = points[:, 0], np.abs(points[:, 1])
        gaps = ahead - np.sqrt(np.maximum(radius**2 - aside**2, 0))
        speeds = np.maximum(gaps - safety.keep_off, 0) / (safety.headway + self._robot.delay)
        speeds = np.where(aside > radius - GRAZING, np.maximum(speeds, PASSING), speeds)
        in_lane = (ahead > 0) & (aside < radius + safety.keep_off / 4)
        return float(speeds[in_lane].min(initial=math.inf))
