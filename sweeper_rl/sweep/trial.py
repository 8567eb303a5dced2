"""One trial: a `sweeper train` in a process of its own, so that no failure of it can end the sweep."""

import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweeper_rl.config.load import load_config
from sweeper_rl.evaluate.summary import read_summary
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.signals import LAUNCHER_PID


def config_file(home: Path) -> Path:
    """Of the trials in this folder."""
    return home / "config.yaml"


@dataclass(frozen=True)
class Trial:
    home: Path  # of its config's trials
    seed: int

    @property
    def config(self) -> Path:
        return config_file(self.home)

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.home / f"seed_{self.seed}")

    @property
    def log(self) -> Path:
        return self.home / f"{self.seed}.log"

    def summary(self) -> dict[str, Any] | None:
        """None unless it has finished."""
        return read_summary(self.folder.evaluation)

    def check_score(self) -> float | None:
        """Its quick score, if it has had one."""
        scores = self.folder.read_metrics().get("check_score")
        return scores[-1] if scores and not math.isnan(scores[-1]) else None

    @property
    def was_given_up(self) -> bool:
        score = self.check_score()
        return score is not None and score < load_config(self.config).train.least_score

    def last_log_line(self) -> str:
        lines = self.log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return lines[-1] if lines else ""

    def start(self) -> "subprocess.Popen[bytes]":
        """From its checkpoint, if it has one."""
        words = ["--resume"]
        if not self.folder.checkpoint.exists():
            words = ["--config", str(self.config), "--seed", str(self.seed)]
        command = [sys.executable, "-m", "sweeper_rl", "train", "--out", str(self.folder.path), *words]
        with self.log.open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {LAUNCHER_PID: str(os.getpid())})

    def note_exit(self, status: int) -> None:
        if status < 0:
            self.note(f"it was killed by signal {-status}")

    def note(self, line: str) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            print(line, file=log)
