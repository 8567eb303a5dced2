"""A run read back, as far as it has got. This never runs a user's terms file."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sweeper_rl.config.load import changed, load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.rewards import term_names

LATE = 0.2  # the share of a run's rows that says how it stands


def latest_config(folder: RunFolder) -> Config:
    """With every live change."""
    if not (folder.config.is_file() and (folder.changes.is_file() or folder.metrics.is_file())):
        raise UserError(f"{folder.path} is not a run folder; give the folder that training wrote to")
    changes = {change["name"]: change["new"] for change in folder.read_changes()}
    return changed(load_config(folder.config), changes, str(folder.changes))


class Stretch(NamedTuple):
    """Rows of the metrics with one set of weights."""

    rows: slice
    weights: dict[str, Any]


class History:
    def __init__(self, folder: RunFolder) -> None:
        self.config = latest_config(folder)
        self.changes = folder.read_changes()
        self._columns = {name: np.array(values) for name, values in folder.read_metrics().items()}
        self._file = folder.metrics
        self.rows = max(map(len, self._columns.values()), default=0)
        self.terms = term_names(self.config.reward)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._columns:
            raise UserError(f"{self._file} has no column {name}; restore the original")
        return self._columns[name]

    def mean(self, name: str, rows: slice) -> float:
        """NaN if those cells are all empty."""
        values = self[name][rows]
        return float(np.nanmean(values)) if np.isfinite(values).any() else math.nan

    def by_term(self, group: str, rows: slice) -> dict[str, float]:
        """Means of the columns `term/`, `weight/` or `reward/`."""
        return {name: self.mean(f"{group}/{name}", rows) for name in self.terms}

    def versions(self) -> Iterator[Stretch]:
        """Each stretch of rows with one set of weights, and those weights."""
        table = np.column_stack([self[f"weight/{name}"] for name in self.terms])
        starts = 1 + np.flatnonzero((table[1:] != table[:-1]).any(axis=1))
        for first, end in pairwise([0, *starts.tolist(), self.rows]):
            weights = {name: float(f"{weight:.6g}") for name, weight in zip(self.terms, table[first], strict=True)}
            yield Stretch(slice(first, end), weights)


def late(rows: slice) -> slice:
    """The last LATE of these rows."""
    return slice(rows.stop - math.ceil(LATE * (rows.stop - rows.start)), rows.stop)
