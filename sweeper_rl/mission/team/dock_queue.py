"""Taking turns at a dock that teammates share. Robots with docks of their own never wait."""

import math

from sweeper_rl.maps.places import Dock
from sweeper_rl.mission.team.messages import DockUse
from sweeper_rl.mission.team.teammates import Teammate, Teammates

SAME_DOCK = 0.3  # m
FIRST_PLACE, NEXT_PLACE = 1.5, 0.7  # m of driving from the dock at which robots wait, and between two of them


class DockQueue:
    """Robots charge in the order in which they asked. After the job, the first by name gets the dock."""

    def __init__(self, dock: Dock, teammates: Teammates) -> None:
        self._dock, self._teammates = dock, teammates
        self._ticket = 0

    @property
    def _sharers(self) -> list[tuple[Teammate, DockUse]]:
        uses = ((mate, mate.beacon.dock) for mate in self._teammates.heard)
        return [(mate, use) for mate, use in uses if use and math.dist(use.at, self._dock.pose[:2]) < SAME_DOCK]

    @property
    def waiting_distance(self) -> float:
        earlier = sum(mate.name < self._teammates.own_name for mate, _ in self._sharers)
        return FIRST_PLACE + NEXT_PLACE * earlier

    @property
    def is_awaited(self) -> bool:
        """Whether a teammate is waiting to charge."""
        return any(use.ticket and mate.beacon.state == "returning" for mate, use in self._sharers)

    @property
    def is_taken_for_good(self) -> bool:
        """Whether a teammate has docked after the job, and those that park nearer have parked."""
        is_docked = any(mate.beacon.state == "docked" for mate, _ in self._sharers)
        return is_docked and not any(self._returns_first(mate) for mate, _ in self._sharers)

    def join(self) -> None:
        self._ticket = self._ticket or 1 + max((use.ticket for _, use in self._sharers), default=0)

    def leave(self) -> None:
        self._ticket = 0

    def use(self, holds_it: bool) -> DockUse:
        return DockUse(at=self._dock.pose[:2], ticket=self._ticket, holds_it=holds_it)

    def whose_turn(self) -> str:
        """The teammate that goes first. Empty if it is this robot's turn."""
        holders = [mate.name for mate, use in self._sharers if use.holds_it]
        return next(iter(holders or [mate.name for mate, use in self._sharers if self._goes_first(mate, use)]), "")

    def _goes_first(self, mate: Teammate, use: DockUse) -> bool:
        if self._ticket:
            is_coming = mate.beacon.state == "returning" and use.ticket > 0
            return is_coming and (use.ticket, mate.name) < (self._ticket, self._teammates.own_name)
        may_need_it = mate.beacon.has_work and mate.beacon.state in ("cleaning", "returning")
        return may_need_it or self._returns_first(mate)

    def _returns_first(self, mate: Teammate) -> bool:
        return mate.beacon.state == "returning" and mate.name < self._teammates.own_name
