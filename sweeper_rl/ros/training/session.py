"""The policy node's training half: one run at a time, in a worker process."""

import shlex
from collections.abc import Callable
from enum import Enum
from typing import Any

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.policy_file import Network, load_policy
from sweeper_rl.errors import UserError
from sweeper_rl.report.doctor import Finding
from sweeper_rl.ros.training.worker import Worker
from sweeper_rl.runs.folder import RunFolder, fresh_run_path


class Phase(Enum):
    STARTING = "starting"
    RUNNING = "running"
    STOPPING = "stopping"
    EVALUATING = "evaluating"


class End(Enum):
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"  # by a user's mistake
    DIED = "died"


class TrainingSession:
    def __init__(
        self, namespace: str, on_policy: Callable[[Network], None], on_end: Callable[[End, str], None]
    ) -> None:
        self._namespace, self._on_policy, self._on_end = namespace, on_policy, on_end
        self.worker: Worker | None = None
        self.paused: RunFolder | None = None  # a run that was stopped, and that the next start carries on
        self._phase = Phase.STARTING
        self._progress: dict[str, float] = {}
        self._findings: list[Finding] | None = None
        self._exported_at = 0

    def start(self, config: Config, out: str, resume: bool) -> str:
        if self.worker:
            raise UserError(f"training is already {self._phase.value}; wait for it to end, or call stop_training")
        folder = self.paused or RunFolder(out or fresh_run_path())
        resume = resume or self.paused is not None
        if not resume:
            folder.require_new()
        self.worker = Worker(config, folder, resume, self._namespace)
        self.paused = self._findings = None
        self._phase = Phase.STARTING
        return f"{'resuming' if resume else 'training'} in {folder.path}"

    def stop(self) -> str:
        if not self.worker:
            raise UserError("nothing is training; call start_training first")
        self.worker.stop()
        self._phase = Phase.STOPPING
        return "saving a checkpoint; start_training will carry on from it"

    def change(self, changes: dict[str, Any]) -> None:
        if self.worker:
            self.worker.send("change", changes)

    def shut_down(self) -> None:
        if not self.worker:
            return
        self.worker.stop()
        self.worker.join()
        if self.worker.folder.checkpoint.exists():
            arguments = shlex.join([f"out:={self.worker.folder.path}", "resume:=true"])
            print(f"Stopped and saved. Carry on with: {arguments}", flush=True)

    def listen(self) -> None:
        """To the worker. Call it a few times a second."""
        if not (worker := self.worker):
            return
        for kind, content in worker.news():
            if kind == "ready":
                worker.send("go")
            elif kind == "progress":
                self._progress = content
                if self._phase is Phase.STARTING:
                    self._phase = Phase.RUNNING
            elif kind == "findings":
                self._findings = content
            elif kind == "evaluating":
                self._phase = Phase.EVALUATING
            else:
                self._end(worker.folder, End(kind), content)
                break
        self._take_newest_policy(worker.folder)

    def figures(self) -> dict[str, Any]:
        assert self.worker
        return {"phase": self._phase.value, "run": self.worker.folder.path} | self._progress

    def diagnosis(self) -> tuple[str, dict[str, Any]]:
        """The doctor's findings on the latest run."""
        if not self._findings:
            return "too early to say" if self._findings is None else "no findings", {}
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in self._findings))
        return kinds, {f"{finding.kind}: {finding.change}": finding for finding in self._findings}

    def _end(self, folder: RunFolder, end: End, words: str) -> None:
        self.worker = None
        if end is End.STOPPED and folder.checkpoint.exists():
            self.paused = folder
        self._on_end(end, words)

    def _take_newest_policy(self, folder: RunFolder) -> None:
        if self._phase is Phase.STARTING or not folder.policy.exists():
            return
        written_at = folder.policy.stat().st_mtime_ns
        if written_at != self._exported_at:
            self._exported_at = written_at
            self._on_policy(load_policy(folder.policy))
