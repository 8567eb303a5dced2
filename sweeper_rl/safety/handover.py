"""Handing the wheel to a base that docks and undocks by itself. The job asks, and the gate passes that on."""

from enum import Enum
from typing import NamedTuple


class Handover(Enum):
    """The values are those of the topic `handover_policy`."""

    NONE = "none"
    DOCK = "dock"
    UNDOCK = "undock"


class Outcome(Enum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class HandoverReport(NamedTuple):
    """The gate's answer. On the topic `handover_state`, it is the two values with a space between."""

    of: Handover
    outcome: Outcome

    @classmethod
    def read(cls, text: str) -> "HandoverReport":
        of, _, outcome = text.partition(" ")
        return cls(Handover(of), Outcome(outcome))

    def __str__(self) -> str:
        return f"{self.of.value} {self.outcome.value}"

    def outcome_of(self, asked: Handover) -> Outcome:
        """A report on anything else was sent before the gate heard of this."""
        return self.outcome if self.of is asked else Outcome.RUNNING


NO_HANDOVER = HandoverReport(Handover.NONE, Outcome.DONE)
