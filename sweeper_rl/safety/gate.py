"""The safety gate's rules. Times are from a steady clock, so a frozen simulation cannot hold a command."""

import math

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import speed_limit, to_base
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.safety.blind_sectors import BlindSector

Command = tuple[float, float]  # m/s, rad/s
STOP: Command = (0.0, 0.0)
ZEROS_FOR = 0.5  # s; then the gate goes quiet, so that something else can drive the base
TELEOP_HOLDS = 1.0  # s after its last message
CREEP = 0.05  # m/s while the bumper is pressed
TURNING_ONLY = "turning only: the lidar is blind ahead, or faces something dark"
OPEN = "idle", "passing policy", "slowing policy", TURNING_ONLY  # the policy's commands reach the base in these


class Gate:
    """Tell it what happens, and after each event send the base what `output` returns."""

    def __init__(self, config: Config, timeout: float, armed: bool) -> None:
        self._robot, self._safety, self._to_base = config.robot, config.safety, to_base(config.robot)
        self._timeout, self.armed = timeout or math.inf, armed
        self.faults: dict[str, str] = {}  # each disarms, and bars arming while it lasts
        self.waiting_for = ""  # it holds the robot still, but does not disarm
        self.bumped = False
        self.blind_sector: BlindSector | None = None  # in the way forward
        self._disarmed_by = ""
        self._wanted, self._source, self._asked_at, self._new = STOP, "", -math.inf, False
        self._scanned_at, self._scan_fault = -math.inf, "no scan yet"
        self._top_speed = {"policy": math.inf, "teleop": math.inf}
        self._sent: Command | None = None  # what the base is following
        self._teleop_until = self._zeros_until = -math.inf
        self.state = "idle" if armed else "disarmed"

    def ask(self, source: str, command: Command, now: float) -> None:
        """From `policy` or `teleop`."""
        if source == "teleop":
            self._teleop_until = now + TELEOP_HOLDS
        if source == "teleop" or now >= self._teleop_until:
            self._wanted, self._source, self._asked_at, self._new = command, source, now, True

    def see(self, points: Floats, unmapped: Floats, now: float) -> None:
        """A usable scan. The policy may pass mapped walls closely; a person at the keys is kept off everything."""
        self._scanned_at, self._scan_fault = now, "the scan is stale"
        self._top_speed = {"policy": self._approach(unmapped), "teleop": self._approach(points)}

    def go_blind(self) -> None:
        self._scanned_at, self._scan_fault = -math.inf, "the scan is blind"

    def set_fault(self, kind: str, text: str) -> None:
        """An empty text clears it. The gate stays disarmed."""
        self.faults.pop(kind, None)
        if text:
            self.faults[kind], self._disarmed_by, self.armed = text, text if self.armed else self._disarmed_by, False

    def arm(self, armed: bool) -> None:
        if armed and self.faults:
            raise UserError(self._fault())
        self.armed, self._disarmed_by = armed, ""

    def output(self, now: float) -> Command | None:
        """In the base's own units. None means send nothing."""
        new, self._new = self._new, False
        if not (refusal := self._refusal(now)):
            command = self._limited()
            # An obstacle need not wait for the next command, except in lockstep, where each one is a step.
            if new or (self._sent and command[0] < self._sent[0] and self._timeout < math.inf):
                self._sent, self._zeros_until = command, -math.inf
                speed, turn = (self._to_base @ command).tolist()
                return speed, turn
            return None
        self.state, self._source = refusal, ""  # a command from before a stop never resumes
        if self._sent is not None:
            self._sent, self._zeros_until = None, now + ZEROS_FOR
        return STOP if now < self._zeros_until else None

    def _fault(self) -> str:
        return "; ".join(sorted(self.faults.values()))

    def _blindness(self) -> str:
        assert self.blind_sector
        remedy = "uncover it, or stop cropping its scan" if self.blind_sector.certain else "turn, or uncover it"
        return f"the lidar is blind {self.blind_sector.sector}; {remedy}"

    def _refusal(self, now: float) -> str:
        if self.faults:
            return f"fault: {self._fault()}"
        if not self.armed:
            return f"disarmed after {self._disarmed_by}" if self._disarmed_by else "disarmed"
        if self.waiting_for:
            return f"waiting: {self.waiting_for}"
        if now - self._scanned_at > self._timeout:
            return f"stopped: {self._scan_fault}"
        commanded = bool(self._source) and now - self._asked_at <= self._timeout
        if self.blind_sector and self.blind_sector.certain and not (commanded and self._source == "teleop"):
            return f"stopped: {self._blindness()}"
        if not commanded:
            return "idle" if now >= self._teleop_until else "passing teleop"
        return "" if all(map(math.isfinite, self._wanted)) else f"stopped: a command from {self._source} was not finite"

    def _limited(self) -> Command:
        turn = min(max(self._wanted[1], -self._robot.max_turn), self._robot.max_turn)
        speed = min(max(self._wanted[0], 0.0), float(speed_limit(self._robot, np.array(turn))))
        if self.blind_sector:
            self.state = TURNING_ONLY if self._source == "policy" else f"teleop may only turn: {self._blindness()}"
            return 0.0, turn
        safe = min(self._top_speed[self._source], CREEP if self.bumped else math.inf)
        self.state = f"{'slowing' if safe < speed else 'passing'} {self._source}"
        return min(speed, safe), turn

    def _approach(self, points: Floats) -> float:
        """The top speed toward what lies in the body's lane. A round body can always turn on the spot."""
        radius, safety = self._robot.radius, self._safety
        ahead, aside = points[(points[:, 0] > 0) & (np.abs(points[:, 1]) < radius + safety.keep_off / 2)].T
        gap = (ahead - np.sqrt(np.maximum(radius**2 - aside**2, 0))).min(initial=math.inf)
        return max(float(gap) - safety.keep_off, 0.0) / (safety.headway + self._robot.delay)
