"""Whether a cliff is an edge that the robot may back away from, or a fault that needs a person."""

import math

WAS_MOVING = 1.5  # s before the cliff; a robot that has stood for longer has been lifted or pushed
PUSHES_ON = 1.0  # s after it, from which a command to drive forward shows that nobody is backing off
LASTS = 8.0  # s, enough to back up and to turn round


class Edge:
    def __init__(self, slowness: float = 1.0) -> None:
        """`slowness` stretches the times, for a simulation that runs slower than the clock."""
        self._slowness = slowness
        self._since: float | None = None
        self._moved_at = -math.inf
        self._has_no_way_off = False

    @property
    def is_near(self) -> bool:
        return self._since is not None

    def sense(self, sees_a_cliff: bool, now: float) -> None:
        if not sees_a_cliff:
            self._since = None
        elif self._since is None:
            self._since = now
            self._has_no_way_off = now - self._moved_at > WAS_MOVING * self._slowness

    def note(self, speed: float, turn: float, now: float) -> None:
        """A command that the gate was asked for, and would pass but for the edge."""
        if speed or turn:
            self._moved_at = now
        if self._since is not None and speed > 0 and now - self._since > PUSHES_ON * self._slowness:
            self._has_no_way_off = True

    def is_a_fault(self, now: float) -> bool:
        return self._since is not None and (self._has_no_way_off or now - self._since > LASTS * self._slowness)
