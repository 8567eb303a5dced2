"""Trials on a Ray cluster. The nodes need no shared disk: a trial's files come back as its result."""

import io
import logging
import os
import shutil
import socket
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from sweeper_rl.errors import UserError
from sweeper_rl.sweep.trial import Trial

RETRIES = 3  # after a node or a worker dies


def _train(config: bytes, seed: int) -> bytes:
    """Runs on a node of the cluster. Returns the trial's files as a zip archive."""
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(Path(scratch, "trial"), seed)
        trial.home.mkdir()
        trial.config.write_bytes(config)
        trial.note_exit(trial.start().wait())
        return Path(shutil.make_archive(str(trial.home), "zip", trial.home)).read_bytes()


class Cluster:
    def __init__(self, address: str) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        try:
            if address != "auto":  # Ray itself would retry for many minutes
                parts = urlsplit(address if "://" in address else f"//{address}")
                socket.create_connection((parts.hostname, parts.port or 0), timeout=5).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, ValueError) as error:
            raise UserError(f"no Ray cluster answers at {address} ({error!s:.60}); start one, or correct it") from None
        self._task = ray.remote(_train)
        self._running: dict[Any, Trial] = {}

    @property
    def cores(self) -> int:
        """Nodes come and go."""
        return int(ray.cluster_resources().get("CPU", 0))

    def start(self, trial: Trial, threads: int) -> None:
        task = self._task.options(num_cpus=threads, max_retries=RETRIES)
        self._running[task.remote(trial.config.read_bytes(), trial.seed)] = trial

    def ended(self) -> list[Trial]:
        if not self._running:
            return []
        ready, _ = ray.wait(list(self._running), timeout=0)
        return [self._collect(reference, self._running.pop(reference)) for reference in ready]

    def _collect(self, reference: Any, trial: Trial) -> Trial:
        try:
            files = zipfile.ZipFile(io.BytesIO(ray.get(reference)))
        except ray.exceptions.RayError as error:
            trial.note(str(error))
            return trial
        with tempfile.TemporaryDirectory(dir=trial.home, prefix=".") as scratch:  # so that it arrives whole
            files.extractall(scratch)
            arrived = Trial(Path(scratch), trial.seed)
            arrived.log.replace(trial.log)
            if arrived.folder.path.exists():
                shutil.rmtree(trial.folder.path, ignore_errors=True)
                arrived.folder.path.rename(trial.folder.path)
        return trial

    def close(self) -> None:
        ray.shutdown()  # which ends this driver's tasks
