"""Where trials run, and the default for that: this machine."""

import subprocess
from typing import Protocol

from sweeper_rl.core.kernel import core_count
from sweeper_rl.sweep.trial import Trial


class Place(Protocol):
    @property
    def cores(self) -> int: ...

    def start(self, trial: Trial, threads: int) -> None: ...

    def ended(self) -> list[Trial]:
        """Since the last call, well or badly. Their files are then in the sweep's folder."""

    def close(self) -> None:
        """Stop what still runs."""


class Local:
    def __init__(self) -> None:
        self.cores = core_count()
        self._running: dict[Trial, subprocess.Popen[bytes]] = {}

    def start(self, trial: Trial, threads: int) -> None:
        self._running[trial] = trial.start()

    def ended(self) -> list[Trial]:
        ended = [trial for trial, process in self._running.items() if process.poll() is not None]
        for trial in ended:
            trial.note_exit(self._running.pop(trial).returncode)
        return ended

    def close(self) -> None:
        for process in self._running.values():
            process.terminate()  # each saves a checkpoint
        for process in self._running.values():
            process.wait()
