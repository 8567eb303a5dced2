"""A run's curves, read as it writes them. Only the new rows are parsed, so a long run costs no more."""

import csv
import threading
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from sweeper_rl.runs.folder import RunFolder

POINTS = 150
TERM = "reward/"


class Curves:
    def __init__(self, run: Path) -> None:
        self.run = run
        self._folder = RunFolder(run)
        self._one_at_a_time = threading.Lock()
        self._forget()

    def describe(self) -> dict[str, Any]:
        """Each curve has one value for each of `steps`, and null where no episode ended."""
        with self._one_at_a_time:
            self._read_on()
            curves = {name: _thinned(column) for name, column in self._columns.items()}
        return {
            "steps": curves.get("steps", []),
            "score": curves.get("score", []),
            "terms": {name.removeprefix(TERM): curve for name, curve in curves.items() if name.startswith(TERM)},
            "changes": self._folder.read_changes(),
        }

    def _forget(self) -> None:
        self._header: list[str] = []
        self._columns: dict[str, array[float]] = {}
        self._read_to, self._last_line = 0, b""

    def _read_on(self) -> None:
        if not self._folder.metrics.exists():
            return
        with self._folder.metrics.open("rb") as file:
            file.seek(self._read_to - len(self._last_line))
            if file.readline() != self._last_line:  # a resumed run drops its rows since the checkpoint
                self._forget()
                file.seek(0)
            for line in file:
                if line.endswith(b"\n"):
                    self._add(next(csv.reader([line.decode()])))
                    self._read_to, self._last_line = self._read_to + len(line), line

    def _add(self, row: list[str]) -> None:
        if not self._header:
            self._header = row
            self._columns = {name: array("f") for name in row if name in ("steps", "score") or name.startswith(TERM)}
            return
        for name, cell in zip(self._header, row, strict=False):
            if name in self._columns:
                self._columns[name].append(float(cell or "nan"))


def _thinned(column: "array[float]") -> list[float | None]:
    """The means of at most POINTS stretches."""
    if not column:
        return []
    values = np.array(column, float)
    is_known = np.isfinite(values)
    starts = np.linspace(0, len(values), min(len(values), POINTS), endpoint=False).astype(int)
    sums, counts = np.add.reduceat(np.where(is_known, values, 0), starts), np.add.reduceat(is_known, starts)
    return [float(f"{total / count:.5g}") if count else None for total, count in zip(sums, counts, strict=True)]
