"""Training in a process of its own, so that the policy node's parameters and services answer at once."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError, explained
from sweeper_rl.learn.run_folder import RunFolder
from sweeper_rl.signals import StopRequest

REPORT_SECONDS = 0.5
GRACE = 15.0  # s to save and stop
Message = tuple[str, Any]


class Worker:
    """The node's handle. It sends `go`, `change` and `save`; it hears `ready`, `progress`, then how the run ended."""

    def __init__(self, config: Config, folder: RunFolder, resume: bool, namespace: str) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads stall whenever a node holds a core
        context = multiprocessing.get_context("spawn")
        self.folder = folder
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(config, folder, resume, namespace, theirs))
        self._process.start()
        theirs.close()

    def send(self, kind: str, content: Any = None) -> None:
        with suppress(OSError):  # if it has ended, `news` will say so
            self._pipe.send((kind, content))

    def news(self) -> Iterator[Message]:
        try:
            while self._pipe.poll():
                yield self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(1)
            status = self._process.exitcode
            asked = status in (-signal.SIGTERM, -signal.SIGINT)  # before it could set its handlers
            yield ("stopped", None) if asked else ("died", f"the training process ended with status {status}")

    def stop(self) -> None:
        """Ask it to save and end. Returns at once."""
        self._process.terminate()

    def join(self) -> None:
        self._process.join(GRACE)
        self._process.kill()


def _work(config: Config, folder: RunFolder, resume: bool, namespace: str, pipe: Connection) -> None:
    stop = StopRequest(interrupts=True)
    try:
        with explained():
            result: Message = _train(config, folder, resume, namespace, pipe, stop)
    except UserError as error:
        result = "failed", str(error)
    except KeyboardInterrupt:
        result = "stopped", None
    stop.interrupts = False
    with suppress(OSError):
        pipe.send(result)


def _train(
    config: Config, folder: RunFolder, resume: bool, namespace: str, pipe: Connection, stop: StopRequest
) -> Message:
    from sweeper_rl.learn.training import Training
    from sweeper_rl.study.train import conclude, train

    if config.train.world == "ros":
        from sweeper_rl.ros.lockstep import LockstepEnv

        training = Training(config, folder, resume, lambda settings: LockstepEnv(settings, namespace, stop))
    else:
        training = Training(config, folder, resume)
    stop.interrupts, reported_at, going = False, 0.0, False

    def listen(row: dict[str, float]) -> bool:
        """The budget starts once the node answers: on a first start it is still compiling."""
        nonlocal reported_at, going
        try:
            if not going:
                pipe.send(("ready", None))
            while pipe.poll(0 if going else 0.1) or not (going or stop):
                match pipe.recv() if pipe.poll() else None:
                    case "change", changes:
                        training.change(changes)
                    case "save", _:
                        training.save()
                    case "go", _:
                        going = True
            if time.monotonic() - reported_at > REPORT_SECONDS:
                reported_at = time.monotonic()
                pipe.send(("progress", {name: value for name, value in row.items() if "/" not in name}))
        except (EOFError, ConnectionError):  # the node is gone
            return False
        return not stop

    if not (listen({}) and train(training, listen)):
        return "stopped", None
    stop.interrupts = True
    pipe.send(("evaluating", None))
    return "finished", conclude(training)
