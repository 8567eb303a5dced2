"""Ctrl-C and SIGTERM as a request to stop, so that work ends at a safe point."""

import atexit
import os
import signal

LAUNCHER_PID = "SWEEPER_LAUNCHER_PID"
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


def orphaned() -> bool:
    """Whether a launcher or a sweep started this process, and has since been killed."""
    return os.environ.get(LAUNCHER_PID) not in (None, str(os.getppid()))


class StopRequest:
    """True once either signal has come. Later ones change nothing, so clean-up is never cut short."""

    def __init__(self, interrupts: bool = False) -> None:
        """While `interrupts` is true, there is nothing to save, and the first signal raises KeyboardInterrupt."""
        self.interrupts = interrupts
        self._asked = False
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)
            atexit.register(signal.signal, number, signal.SIG_IGN)  # Python drops its handlers while it shuts down
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)  # a launcher may have held them back until now

    def _on_signal(self, *_: object) -> None:
        is_first = not self._asked
        self._asked = True  # remembered, since Numba's compiler may swallow the exception
        if is_first and self.interrupts:
            raise KeyboardInterrupt

    def __bool__(self) -> bool:
        return self._asked
