"""The safety gate's rules. Times are from a steady clock, so a frozen simulation cannot hold a command."""

import math

from sweeper_rl.config.schema import Robot

Command = tuple[float, float]  # m/s, rad/s
STOP: Command = (0.0, 0.0)
ZEROS_FOR = 0.5  # s; then the gate goes quiet, so that something else can drive the base
TELEOP_HOLDS = 1.0  # s after its last message


class Gate:
    """Each method returns the command to send to the base now, or None to send nothing."""

    def __init__(self, robot: Robot, timeout: float, armed: bool) -> None:
        self._robot, self._timeout, self.armed = robot, timeout or math.inf, armed
        self._passed_at: float | None = None  # of the command that the base is following
        self._teleop_until = self._zeros_until = -math.inf
        self.state = "idle" if armed else "disarmed"

    def from_policy(self, command: Command, now: float) -> Command | None:
        return None if now < self._teleop_until else self._pass(command, now, "policy")

    def from_teleop(self, command: Command, now: float) -> Command | None:
        self._teleop_until = now + TELEOP_HOLDS
        return self._pass(command, now, "teleop")

    def arm(self, armed: bool, now: float) -> Command | None:
        self.armed = armed
        if not armed:
            return self._stop("disarmed", now)
        self.state = "idle" if self._passed_at is None else self.state
        return None

    def tick(self, now: float) -> Command | None:
        if self._passed_at is not None and now - self._passed_at > self._timeout:
            return self._stop("idle", now)
        return STOP if now < self._zeros_until else None

    def _pass(self, command: Command, now: float, source: str) -> Command | None:
        if not self.armed:
            return None
        if not all(map(math.isfinite, command)):
            return self._stop(f"stopped: a command from {source} was not finite", now)
        self._passed_at, self._zeros_until, self.state = now, -math.inf, f"passing {source}"
        speed, turn = command
        return min(max(speed, 0.0), self._robot.max_speed), min(max(turn, -self._robot.max_turn), self._robot.max_turn)

    def _stop(self, state: str, now: float) -> Command:
        self._passed_at, self._zeros_until, self.state = None, now + ZEROS_FOR, state
        return STOP
