"""Training in a process of its own, so that the policy node's parameters and services answer at once."""

import multiprocessing
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError, explained
from sweeper_rl.report.doctor import examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History
from sweeper_rl.signals import StopRequest
from sweeper_rl.threads import share_the_cores

if TYPE_CHECKING:
    from sweeper_rl.learn.training import Training

REPORT_SECONDS = 0.5
EXAMINE_SECONDS = 3.0
EXAMINE_SHARE = 0.01  # a long run's metrics are slow to read, and get at most this share of the time
GRACE = 15.0  # s to save and stop

Request = Literal["go", "change", "save"]


class News(NamedTuple):
    """From the trainer to the node. The last four kinds end the run."""

    kind: Literal["ready", "progress", "findings", "evaluating", "finished", "stopped", "failed", "died"]
    content: Any = None


class Worker:
    """The node's handle on the training process."""

    def __init__(self, config: Config, folder: RunFolder, resume: bool, namespace: str) -> None:
        share_the_cores()
        context = multiprocessing.get_context("spawn")
        self.folder = folder
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(config, folder, resume, namespace, theirs))
        self._process.start()
        theirs.close()

    def send(self, kind: Request, content: Any = None) -> None:
        with suppress(OSError):  # if it has ended, `news` will say so
            self._pipe.send((kind, content))

    def news(self) -> Iterator[News]:
        try:
            while self._pipe.poll():
                yield self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(1)
            status = self._process.exitcode
            if status in (-signal.SIGTERM, -signal.SIGINT):  # asked to stop before it could set its handlers
                yield News("stopped")
            else:
                yield News("died", f"the training process ended with status {status}")

    def stop(self) -> None:
        """Ask it to save and end. Returns at once."""
        self._process.terminate()

    def join(self) -> None:
        self._process.join(GRACE)
        self._process.kill()


class _Link:
    """The trainer's end of the pipe. Its methods return whether to carry on."""

    def __init__(self, pipe: Connection, training: "Training", stop: StopRequest) -> None:
        self._pipe = pipe
        self._training = training
        self._stop = stop
        self._going = False
        self._report_at = 0.0
        self._examine_at = 0.0

    def wait_for_go(self) -> bool:
        """The budget starts once the node answers: on a first start it is still compiling."""
        with suppress(EOFError, ConnectionError):
            self._pipe.send(News("ready"))
            while not (self._going or self._stop):
                self._obey(0.1)
        carry_on = self._going and not self._stop
        if not carry_on:
            self._training.close()
        return carry_on

    def exchange(self, row: dict[str, float]) -> bool:
        try:
            self._obey(0)
            now = time.monotonic()
            if now > self._report_at:
                self._report_at = now + REPORT_SECONDS
                self._pipe.send(News("progress", {name: value for name, value in row.items() if "/" not in name}))
            if now > self._examine_at:
                self._pipe.send(News("findings", examine(History(self._training.folder))))
                self._examine_at = now + max(EXAMINE_SECONDS, (time.monotonic() - now) / EXAMINE_SHARE)
        except (EOFError, ConnectionError):  # the node is gone
            return False
        return not self._stop

    def _obey(self, patience: float) -> None:
        while self._pipe.poll(patience):
            match self._pipe.recv():
                case "change", changes:
                    self._training.change(changes)
                case "save", _:
                    self._training.save()
                case "go", _:
                    self._going = True


def _work(config: Config, folder: RunFolder, resume: bool, namespace: str, pipe: Connection) -> None:
    stop = StopRequest(interrupts=True)
    try:
        with explained():
            result = _train(config, folder, resume, namespace, pipe, stop)
    except UserError as error:
        result = News("failed", str(error))
    except KeyboardInterrupt:
        result = News("stopped")
    stop.interrupts = False
    with suppress(OSError):
        pipe.send(result)


def _train(
    config: Config, folder: RunFolder, resume: bool, namespace: str, pipe: Connection, stop: StopRequest
) -> News:
    from sweeper_rl.learn.training import Training
    from sweeper_rl.report.conclusion import conclude, train

    if config.train.world == "ros":
        from sweeper_rl.ros.training.lockstep import LockstepEnv

        training = Training(config, folder, resume, lambda settings: LockstepEnv(settings, namespace, stop))
    else:
        training = Training(config, folder, resume)
    stop.interrupts = False  # from here on, a stop waits for the iteration's end and saves
    link = _Link(pipe, training, stop)
    if not (link.wait_for_go() and train(training, link.exchange)):
        return News("stopped")
    stop.interrupts = True
    pipe.send(News("evaluating"))
    return News("finished", conclude(training))
