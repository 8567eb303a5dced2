"""Keeps the floor split among the robots at work. Any of them may make a new split, and the newest holds for all."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Array
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.team.balance import NOBODY, split_work
from sweeper_rl.mission.team.messages import Version
from sweeper_rl.mission.team.patches import Patches

IN_TURN = 1.0  # s that each robot leaves to those before it by name, so that mostly one makes the split
SOONEST = 5.0  # s after a split, at which a robot that has run out of work makes another


class Plan(NamedTuple):
    version: Version
    names: tuple[str, ...]
    owners: Array  # for each tile, its owner's place among the names


class Splitter:
    def __init__(self, name: str, every: float) -> None:
        self._name, self._every = name, every
        self.plan: Plan | None = None
        self._adopted_at = -math.inf
        self._outdated_at: float | None = None  # since when the plan has been for other robots than are at work
        self._applied: tuple[Coverage, Version | None] | None = None
        self._patches: Patches | None = None

    @property
    def version(self) -> Version:
        return self.plan.version if self.plan else Version()

    def offer(self, plan: Plan, now: float) -> None:
        if plan.version > self.version:
            self.plan, self._adopted_at, self._outdated_at = plan, now, None

    def update(self, coverage: Coverage, workers: Mapping[str, tuple[float, float]], now: float) -> bool:
        """Give the coverage its share, given where each robot at work is. Returns whether it made a new split."""
        names = tuple(sorted(workers))
        is_needed = self._name in names and len(names) > 1
        is_due = is_needed and self._is_due(coverage, names, now)
        if is_due:
            self.offer(self._split(coverage, names, workers), now)
        self._apply(coverage, self.plan if is_needed and self.plan and self._name in self.plan.names else None)
        return is_due

    def _is_due(self, coverage: Coverage, names: tuple[str, ...], now: float) -> bool:
        turn, age = IN_TURN * names.index(self._name), abs(now - self._adopted_at)
        if not self.plan or self.plan.names != names:
            self._outdated_at = now if self._outdated_at is None else self._outdated_at
            return abs(now - self._outdated_at) >= turn
        self._outdated_at = None
        return age >= turn + (self._every if coverage.share else SOONEST)

    def _split(self, coverage: Coverage, names: tuple[str, ...], workers: Mapping[str, tuple[float, float]]) -> Plan:
        patches = self._patches = self._patches or Patches(coverage.mapped.floor)
        robot, floor = coverage.task.config.robot, coverage.floor.bits
        before = np.full(len(patches.metres), NOBODY)
        if self.plan:
            places = np.array([names.index(name) if name in names else NOBODY for name in self.plan.names])
            before[patches.of_tile.ravel()] = places[self.plan.owners]
        seconds = patches.seconds(floor, floor & coverage.wanted, robot)
        robots_at = patches.holding(np.array([workers[name] for name in names]))
        owners = split_work(patches.metres, seconds, robots_at, before, robot.max_speed)
        return Plan(
            Version(self.version.number + 1, self._name), names, owners.astype(np.uint8)[patches.of_tile].ravel()
        )

    def _apply(self, coverage: Coverage, plan: Plan | None) -> None:
        """Only once, as a robot that runs out of work lets go of its share."""
        state = coverage, plan.version if plan else None
        if state != self._applied and (plan or coverage.share):
            is_own = plan and (plan.owners == plan.names.index(self._name)).reshape(coverage.untouched.shape)
            coverage.use_share(None if is_own is None else is_own * ~np.uint64(0))
        self._applied = state
