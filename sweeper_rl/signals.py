"""Ctrl-C and SIGTERM as a request to stop, so that work ends at a safe point."""

import signal


class StopRequest:
    """True once either signal has come. Later ones change nothing, so clean-up is never cut short."""

    def __init__(self) -> None:
        self._asked = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.ask())

    def ask(self) -> None:
        self._asked = True

    def __bool__(self) -> bool:
        return self._asked


def interrupt_on_signals() -> None:
    """For work that has nothing to save: either signal raises KeyboardInterrupt."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
