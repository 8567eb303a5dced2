"""The files of a run. Reading them needs no torch."""

import csv
import fcntl
import json
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweeper_rl.errors import UserError
from sweeper_rl.files import replacing, require_empty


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

    def require_new(self) -> None:
        require_empty(self.path, "choose another folder, or resume the run that is there")

    def resumed_changes(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """What to apply over config.yaml to carry on: the run's live changes, then these. A budget replaces both."""
        if not self.checkpoint.is_file():
            raise UserError(f"{self.path} holds no checkpoint to resume; check the folder, or start a new run")
        budget = {"train.minutes": 0, "train.steps": 0}
        budget = budget if budget.keys() & changes.keys() else {}
        return {change["name"]: change["new"] for change in self.read_changes()} | budget | dict(changes)

    def claim(self) -> None:
        """Hold the folder until `release`, or until this process ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._changes = self.changes.open("a", encoding="utf-8")
        try:
            fcntl.flock(self._changes, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._changes.close()
            raise UserError(f"another process is training in {self.path}; stop it, or choose another folder") from None
        self._changes.truncate(self.changes.read_bytes().rfind(b"\n") + 1)  # half a line would spoil the next

    def release(self) -> None:
        self._changes.close()

    def log_change(self, change: Mapping[str, Any]) -> None:
        print(json.dumps(change), file=self._changes, flush=True)

    def log_metrics(self, row: Mapping[str, float]) -> None:
        with self.metrics.open("a", newline="") as file:
            writer = csv.writer(file)
            if not file.tell():
                writer.writerow(row)
            writer.writerow(x if isinstance(x, int) else "" if math.isnan(x) else f"{x:.7g}" for x in row.values())

    def keep_metrics(self, iterations: int) -> None:
        """Drop the rows that were written after the checkpoint, since those iterations will be done again."""
        if self.metrics.exists():
            with replacing(self.metrics) as scratch:
                scratch.write_text("".join(f"{line}\n" for line in _whole_lines(self.metrics)[: iterations + 1]))

    def read_metrics(self) -> dict[str, list[float]]:
        """Columns by name; NaN where a cell is empty."""
        try:
            names, *rows = list(csv.reader(_whole_lines(self.metrics))) or [[]]
            return {name: [float(row[k] or "nan") for row in rows if row] for k, name in enumerate(names)}
        except (ValueError, IndexError, csv.Error):
            raise UserError(f"{self.metrics} is not as training wrote it; restore the original") from None

    def read_changes(self) -> list[dict[str, Any]]:
        try:
            changes = [json.loads(line) for line in _whole_lines(self.changes) if line]
            return [{field: change[field] for field in ("name", "old", "new", "step")} for change in changes]
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{self.changes} is not as training wrote it; restore the original") from None


def _whole_lines(path: Path) -> list[str]:
    """A run that is still training, or was killed, may end in half a line."""
    return path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
