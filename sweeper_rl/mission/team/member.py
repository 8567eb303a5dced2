"""One robot's part in a team. Teammates' messages go in, and its own come out. Whoever runs the job carries them."""

import math
import secrets
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.types import Record
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.status import State
from sweeper_rl.mission.team.ledger import Ledger, Page
from sweeper_rl.mission.team.messages import Beacon, Message, Split, Swept, packed, read_message
from sweeper_rl.mission.team.roster import Roster
from sweeper_rl.mission.team.splitter import Plan, Splitter
from sweeper_rl.mission.team.teammates import Teammate
from sweeper_rl.mission.team.turns import FIRST, LOOKS_WITHIN, own_precedence
from sweeper_rl.mission.team.ways import Way
from sweeper_rl.task.route import NO_TARGET

NEAR_BEACONS, FAR_BEACONS = 0.19, 0.85  # s between two, with a teammate nearby and with none
PAGE_EVERY = 0.85  # s
LAGGING = 3  # pages that a teammate may be behind, before it is sent what it has missed
UNREADABLE = "a message"  # stands for the name of whoever sent it


class Member:
    """Before each update of the job, call `look`, and after it `speak`. Times are those of the job's frames."""

    def __init__(self, name: str, config: Config) -> None:
        self.name, self._rules = name, config.team
        self._process = secrets.token_hex(4)
        self._coverage: Coverage | None = None
        self._now = 0.0
        self.begin_anew()

    def begin_anew(self, occasion: str = "") -> None:
        """On unswept floor. Robots join only if they give the same `occasion`, such as a simulator's episode."""
        self._roster = Roster(self._rules.silent_after)
        self._own: Beacon | None = None  # the last that was sent; until then, it hears nothing
        self._job, self._occasion = secrets.token_hex(4), occasion
        self._splitter = Splitter(self.name, self._rules.split_every)
        self._ledger: Ledger | None = None
        self._beacon_at = self._page_at = -math.inf
        self._has_a_new_split = False

    @property
    def teammates(self) -> list[Teammate]:
        return self._roster.teammates(self._now)

    @property
    def ignored(self) -> dict[str, str]:
        """Why, by name."""
        return self._roster.ignored(self._now)

    def hear(self, text: str) -> None:
        name = UNREADABLE
        try:
            message = read_message(text)
            name = message.name
            if self._own and message.process != self._process:
                self._take(message, self._own)
        except ValueError:
            self._roster.ignore(name, "it is damaged, or from another release", self._now)

    def _take(self, message: Message, own: Beacon) -> None:
        assert self._coverage and self._ledger, "there are both once a beacon has been sent"
        tile_count = self._coverage.untouched.size
        if isinstance(message, Beacon):
            self._roster.hear(message, own, self._now)
        elif isinstance(message, Split) and self._roster.trusts(message):
            self._splitter.offer(Plan(message.split, message.names, message.unpack(tile_count)), self._now)
        elif isinstance(message, Swept) and self._roster.trusts(message):
            tiles, untouched = message.unpack(tile_count)
            self._ledger.merge(tiles, untouched)
            self._coverage.merge(tiles, untouched)
            if message.after <= self._roster.joined[message.job] < message.until:
                self._roster.joined[message.job] = message.until

    def look(self, job: Job, coverage: Coverage, frame: Record) -> None:
        self._coverage, self._now = coverage, float(frame["t"])
        self._ledger = self._ledger or Ledger(coverage.untouched.size)
        mates = self.teammates
        coverage.surroundings.meet(self.name, mates, frame)
        top_speed = coverage.task.config.robot.max_speed
        coverage.task.teammates[:] = np.inf
        for row, mate in zip(coverage.task.teammates[0], mates, strict=False):
            share, yaw = mate.beacon.speed / top_speed, mate.beacon.pose[2]
            row[:] = *mate.disc_at(self._now)[:2], share * math.cos(yaw), share * math.sin(yaw), *mate.beacon.goal

        if self._rules.split:
            workers = {mate.name: mate.beacon.pose[:2] for mate in mates if self._is_a_worker(mate.beacon)}
            if job.is_unfinished and job.status.state is State.CLEANING and not coverage.has_a_goal:
                workers[self.name] = coverage.place
            self._has_a_new_split |= self._splitter.update(coverage, workers, self._now)

    def _is_a_worker(self, beacon: Beacon) -> bool:
        return beacon.has_work and beacon.state == State.CLEANING.value and self._job in beacon.joined

    def speak(self, job: Job, frame: Record) -> list[str]:
        """The messages that are due."""
        assert self._coverage and self._ledger, "`look` comes first"
        mates, messages = self.teammates, list[Message]()
        is_near = any(mate.gap(self._coverage.place, 0.0, self._now) < LOOKS_WITHIN for mate in mates)
        if abs(self._now - self._beacon_at) >= (NEAR_BEACONS if is_near or not mates else FAR_BEACONS):
            self._beacon_at, self._own = self._now, self._beacon(job, self._coverage, frame)
            messages.append(self._own)
        is_page_due = abs(self._now - self._page_at) >= PAGE_EVERY
        beacons = [mate.beacon for mate in mates if self._job in mate.beacon.joined]
        if is_page_due and beacons:
            self._page_at = self._now
            messages += self._pages(self._ledger, self._coverage, min(x.joined[self._job] for x in beacons))
        is_split_missed = is_page_due and any(x.split < self._splitter.version for x in beacons)
        if (plan := self._splitter.plan) and (self._has_a_new_split or (is_split_missed and self._repeats(plan))):
            self._has_a_new_split = False
            owners = packed(plan.owners, "u1")
            messages.append(Split(**self._heading, split=plan.version, names=plan.names, owners=owners))
        return [message.model_dump_json(exclude_none=True) for message in messages]

    def _repeats(self, plan: Plan) -> bool:
        """Its author does, as long as that one is heard."""
        return plan.version.author not in (mate.name for mate in self.teammates)

    @property
    def _heading(self) -> dict[str, Any]:
        return {"name": self.name, "process": self._process, "job": self._job}

    def _pages(self, ledger: Ledger, coverage: Coverage, heard_by_all: int) -> list[Swept]:
        pages = [ledger.turn_page(coverage.untouched)]
        if heard_by_all < ledger.number - LAGGING:
            pages.insert(0, ledger.since(heard_by_all))
        return [self._swept(page) for page in pages]

    def _swept(self, page: Page) -> Swept:
        tiles, untouched = packed(np.diff(page.tiles, prepend=0), "<u4"), packed(page.untouched, "<u8")
        return Swept(**self._heading, after=page.after, until=page.until, tiles=tiles, untouched=untouched)

    def _beacon(self, job: Job, coverage: Coverage, frame: Record) -> Beacon:
        intent, target = coverage.surroundings.teammates.intent, coverage.task.routes["target"][0]
        way, precedence = Way.through(intent.way) if intent else Way.of_route(coverage), own_precedence(coverage)
        dock = job.outing.dock_use if job.outing else None
        if dock and dock.holds_it:
            way, precedence = Way.through(np.array([coverage.place, dock.at])), FIRST
        goal = coverage.floor.nodes.reshape(-1, 2)[target] if target != NO_TARGET else way.places[-1]
        return Beacon(
            **self._heading,
            map=coverage.mapped.fingerprint + self._occasion,
            rooms=job.rooms,
            state=job.status.state.value,
            has_work=job.is_unfinished,
            joined={mate.beacon.job: self._roster.joined[mate.beacon.job] for mate in self.teammates},
            split=self._splitter.version,
            pose=np.round(pose_of(frame), 3).tolist(),
            speed=round(float(frame["speed"]), 2),
            radius=coverage.task.config.robot.radius,
            way=way.places.round(2).tolist(),
            goal=np.where(np.isfinite(goal), goal, way.places[-1]).round(2).tolist(),
            precedence=precedence,
            dock=dock,
        )
