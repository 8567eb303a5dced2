"""TensorBoard events, written at once: its own writer's thread costs speed, and dies noisily on a full disk."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class Board:
    def __init__(self, folder: Path, step: int) -> None:
        """What an interrupted run logged after `step` is hidden."""
        self._path = folder / f"events.out.tfevents.{time.time():.3f}"
        self._write(file_version="brain.Event:2")
        self._write(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, row: Mapping[str, float], step: int) -> None:
        values = [Summary.Value(tag=name, simple_value=x) for name, x in row.items() if not math.isnan(x)]
        self._write(step=step, summary=Summary(value=values))

    def _write(self, **content: Any) -> None:
        with self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **content).SerializeToString())
