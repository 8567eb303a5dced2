"""Holds a fast simulation back until the nodes have dealt with its last step."""

import math

PATIENCE = 30.0  # s, after which a silent node is left behind until it speaks again
COMMAND_PATIENCE = 0.5  # s for a command to pass the gate, once every node is done


class Pacer:
    """Stamps are simulated time, and `now` is from a steady clock."""

    def __init__(self) -> None:
        self._done: dict[str, float] = {}  # the latest step that each node has finished
        self._stamp = self._stepped_at = self._done_at = -math.inf
        self._driven = self._awaits_command = False

    def stepped(self, stamp: float, now: float) -> None:
        """Whatever kept the robot moving during the last step will answer this one too."""
        self._stamp, self._stepped_at, self._done_at = stamp, now, now
        self._awaits_command, self._driven = self._driven, False

    def node_is_done(self, name: str, stamp: float, now: float) -> None:
        if stamp > self._done.get(name, -math.inf):
            self._done[name], self._done_at = stamp, now

    def commanded(self, moving: bool) -> None:
        self._driven, self._awaits_command = moving, False

    def may_step(self, now: float) -> bool:
        behind = [name for name, stamp in self._done.items() if stamp < self._stamp]
        if behind and now - self._stepped_at < PATIENCE:
            return False
        for name in behind:
            del self._done[name]
        return not self._awaits_command or now - self._done_at > COMMAND_PATIENCE
