"""Who is on this robot's team. Jobs join when they run at the same time, on the same map and in the same rooms."""

from collections.abc import Iterator
from typing import NamedTuple

from sweeper_rl.core.teams import MAX_ROBOTS
from sweeper_rl.mission.team.messages import Beacon, Message
from sweeper_rl.mission.team.teammates import Teammate

RUNNING = "cleaning", "returning", "charging"  # among the states of `job_state`


class Ignored(NamedTuple):
    reason: str
    heard_at: float


class Roster:
    def __init__(self, silent_after: float) -> None:
        self._silent_after = silent_after
        self._heard: dict[str, Teammate] = {}  # by name
        self._ignored: dict[str, Ignored] = {}
        self.joined: dict[str, int] = {}  # teammates' jobs, and the page up to which all their news has come

    def teammates(self, now: float) -> list[Teammate]:
        """Those that are heard, by name."""
        return [mate for _, mate in sorted(self._heard.items()) if self._is_recent(mate.heard_at, now)]

    def ignored(self, now: float) -> dict[str, str]:
        """Why, by name."""
        return {name: x.reason for name, x in self._ignored.items() if self._is_recent(x.heard_at, now)}

    def ignore(self, name: str, reason: str, now: float) -> None:
        self._ignored = {other: x for other, x in self._ignored.items() if self._is_recent(x.heard_at, now)}
        self._ignored[name] = Ignored(reason, now)

    def hear(self, beacon: Beacon, own: Beacon, now: float) -> None:
        holder = self._heard.get(beacon.name)
        is_taken = holder and holder.beacon.process != beacon.process and self._is_recent(holder.heard_at, now)
        if is_taken or beacon.name == own.name:
            return self.ignore(beacon.name, "another robot has that name already", now)
        self._heard.pop(beacon.name, None)
        if reason := next(self._objections(beacon, own, now), ""):
            self.ignore(beacon.name, reason, now)
        elif beacon.job in self.joined or (_is_at_work(beacon) and _is_at_work(own)):
            self.joined.setdefault(beacon.job, 0)
            self._heard[beacon.name] = Teammate(beacon, now)

    def trusts(self, message: Message) -> bool:
        """Whether it comes from the very process and job that the last beacon of a teammate came from."""
        mate = self._heard.get(message.name)
        return mate is not None and (mate.beacon.process, mate.beacon.job) == (message.process, message.job)

    def _objections(self, beacon: Beacon, own: Beacon, now: float) -> Iterator[str]:
        if beacon.map != own.map:
            yield "it has another map"
        if own.has_work and beacon.has_work and set(beacon.rooms) != set(own.rooms):
            yield f"it has another job, in {', '.join(beacon.rooms) or 'the whole home'}"
        if len(self.teammates(now)) >= MAX_ROBOTS - 1:
            yield f"the team has {MAX_ROBOTS} robots already"

    def _is_recent(self, heard_at: float, now: float) -> bool:
        return abs(now - heard_at) < self._silent_after


def _is_at_work(beacon: Beacon) -> bool:
    return beacon.has_work and beacon.state in RUNNING
