"""The files of a run. Reading them needs no torch."""

import csv
import fcntl
import json
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sweeper_rl.errors import UserError
from sweeper_rl.files import require_empty


def fresh_run_path() -> Path:
    return Path("runs", time.strftime("%Y%m%d-%H%M%S"))


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.yaml"
        self.metrics = self.path / "metrics.csv"
        self.changes = self.path / "changes.jsonl"
        self.policy = self.path / "policy.safetensors"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.evaluation = self.path / "eval"
        self.report = self.path / "report.html"

    @property
    def unbegun(self) -> bool:
        """Whether a run was cut off here before its first checkpoint, and so has nothing to lose."""
        if not self.changes.is_file() or self.changes.stat().st_size:
            return False
        return all(path in (self.changes, self.config) or path.suffix == ".part" for path in self.path.iterdir())

    def require_new(self) -> None:
        if not self.unbegun:
            require_empty(self.path, "choose another folder, or resume the run that is there")

    def require_resumable(self) -> None:
        if not (self.checkpoint.is_file() or (self.unbegun and self.config.is_file())):
            raise UserError(f"{self.path} holds no checkpoint to resume; check the folder, or start a new run")

    def resumed_changes(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """What to apply over config.yaml to carry on: the run's live changes, then these. A budget replaces both."""
        self.require_resumable()
        resumed = {change["name"]: change["new"] for change in self.read_changes()}
        if "train.minutes" in changes or "train.steps" in changes:
            resumed |= {"train.minutes": 0, "train.steps": 0}
        return resumed | dict(changes)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep every other run out. The lock also ends with the process."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self.changes.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"another process is training in {self.path}; stop it, or choose another") from None
            file.truncate(self.changes.read_bytes().rfind(b"\n") + 1)  # half a line would spoil the next
            yield

    def log_change(self, change: Mapping[str, Any]) -> None:
        with self.changes.open("a", encoding="utf-8") as file:
            print(json.dumps(change), file=file)

    def log_metrics(self, row: Mapping[str, float]) -> None:
        with self.metrics.open("a", newline="") as file:
            writer = csv.writer(file)
            if not file.tell():
                writer.writerow(row)
            writer.writerow(_cell(value) for value in row.values())

    def keep_metrics(self, iterations: int) -> None:
        """Drop the rows that were written after the checkpoint, since those iterations will be done again."""
        if not self.metrics.exists():
            return
        rows = sum(number <= iterations for number in self.read_metrics().get("iteration", []))
        lines = self.metrics.read_bytes().splitlines(keepends=True)
        kept = lines[: 1 + rows] if rows else []  # the header is written with the first row
        os.truncate(self.metrics, sum(len(line) for line in kept))

    def read_metrics(self) -> dict[str, list[float]]:
        """Columns by name; NaN where a cell is empty."""
        try:
            reader = csv.reader(_whole_lines(self.metrics))
            names = next(reader, [])
            rows = [row for row in reader if row]
            return {name: [float(row[k] or "nan") for row in rows] for k, name in enumerate(names)}
        except (ValueError, IndexError, csv.Error):
            raise UserError(f"{self.metrics} is not as training wrote it; restore the original") from None

    def read_changes(self) -> list[dict[str, Any]]:
        try:
            changes = [json.loads(line) for line in _whole_lines(self.changes) if line]
            return [{field: change[field] for field in ("name", "old", "new", "step")} for change in changes]
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.changes} is not as training wrote it; restore the original") from None


def _cell(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return "" if math.isnan(value) else f"{value:.7g}"


def _whole_lines(path: Path) -> list[str]:
    """A run that is still training, or was killed, may end in half a line."""
    return path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
