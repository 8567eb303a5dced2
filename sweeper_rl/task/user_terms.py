"""Reward terms from a user's Python file. Each extra weight under `reward` names one of its functions."""

import difflib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import FRAME
from sweeper_rl.core.types import Floats, Records
from sweeper_rl.core.user_code import blaming, callables_of
from sweeper_rl.errors import UserError
from sweeper_rl.task.rewards import TERMS, terms

READINGS = "x", "y", "yaw", "speed", "turn", "battery", "ranges"


class Terms:
    """The built-in terms, then the user's. Making one runs the user's file, and tries each of its terms."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._file = config.task.terms
        self._sight = config.policy.sight  # the twin looks no further
        self._functions = self._load(list(config.reward.model_extra or ())) if self._file else {}
        if self._functions:
            self._try_terms()

    def __reduce__(self) -> tuple[type["Terms"], tuple[Config]]:
        """Pickle cannot name a function of the user's file, so a copy runs the file again."""
        return Terms, (self._config,)

    def __call__(self, jobs: Records, events: Records, frames: Records) -> Floats:
        """[robot, term], unweighted, from a task's jobs and events and the [robot, step] frames that it judged."""
        built_in = terms(events)
        if not self._functions:
            return built_in
        users = np.zeros((len(jobs), len(self._functions)), np.float32)
        moved = np.flatnonzero(events["steps"])
        if len(moved):
            readings = {name: frames[name][moved, -1] for name in READINGS}
            coverage = jobs["swept"][moved] / jobs["floor"][moved]
            users[moved] = self._user_amounts(built_in[moved], readings, coverage)
        return np.hstack([built_in, users])

    def _load(self, names: list[str]) -> dict[str, Callable[..., Any]]:
        if not Path(self._file).is_file():
            raise UserError(f"no terms file {self._file}; correct task.terms")
        if not names:
            raise UserError(f"no function of {self._file} has a weight; set reward.NAME for each that is a term")
        found = callables_of(self._file)
        for name in names:
            if name not in found:
                close = difflib.get_close_matches(name, [*found, *TERMS], 1)
                remedy = f"did you mean reward.{close[0]}?" if close else "add it, or remove the weight"
                raise UserError(f"{self._file} has no function for reward.{name}; {remedy}")
        return {name: found[name] for name in names}

    def _try_terms(self) -> None:
        """Standing robots to which nothing happens, which is where a ratio is NaN; then busy ones."""
        for robots, level in ((1, 0.0), (3, 0.0), (3, 0.5)):
            amounts = np.full((robots, len(TERMS)), level, np.float32)
            amounts[:, list(TERMS).index("time")] = 1
            readings = {name: np.full((robots, *FRAME[name].shape), level) for name in READINGS}
            readings["battery"] = np.ones(robots)
            readings["ranges"] += 1
            self._user_amounts(amounts, readings, np.full(robots, level))

    def _user_amounts(self, amounts: Floats, readings: dict[str, Floats], coverage: Floats) -> Floats:
        """[robot, user's term], from the [robot, term] built-in amounts and the latest readings."""
        fields = dict(zip(TERMS, amounts.T, strict=True)) | readings
        fields["ranges"] = np.minimum(readings["ranges"], self._sight)
        fields["coverage"] = coverage
        for array in fields.values():
            array.flags.writeable = False  # one term must not change what the next one reads
        return np.column_stack([self._amount(name, SimpleNamespace(**fields)) for name in self._functions])

    def _amount(self, name: str, step: SimpleNamespace) -> Floats:
        with blaming(self._file, f"the term {name} of {self._file}"), np.errstate(all="ignore"):
            amount = np.asarray(self._functions[name](step), np.float32)
        if amount.shape != step.time.shape:
            raise UserError(
                f"the term {name} of {self._file} returns the shape {amount.shape}, not {step.time.shape}; "
                "return one number for each robot"
            )
        if not np.isfinite(amount).all():
            raise UserError(f"the term {name} of {self._file} returns NaN or infinity; guard its divisions and logs")
        return amount
