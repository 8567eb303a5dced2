"""How late this computer answers a step. A slow or busy one would otherwise steer by where the robot was."""

import math
from collections import deque

WINDOW = 100  # steps, in which some reading will have come without waiting
SMOOTHING = 0.2
LONGEST = 0.3  # s; the robot's path is not known any further ahead


class Latency:
    """`now` is from a steady clock, so it does not matter how far the base's clock is off."""

    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=WINDOW)  # of each step, plus the clocks' offset
        self._stamp = -math.inf
        self._usual_wait = self._usual_thinking = 0.0

    def expected(self, stamp: float, now: float) -> float:
        """Seconds from a step with this stamp until the base has its command, beyond what an idle computer takes."""
        if stamp < self._stamp:  # the base's clock has stepped back
            self._ages.clear()
        self._stamp = stamp
        self._ages.append(now - stamp)
        waited = self._ages[-1] - min(self._ages)
        self._usual_wait += SMOOTHING * (waited - self._usual_wait)
        at_the_gate = self._usual_wait / 2  # it waits for the same processor, but has less to do
        return min(waited + self._usual_thinking + at_the_gate, LONGEST)

    def note_decision(self, seconds: float) -> None:
        self._usual_thinking += SMOOTHING * (seconds - self._usual_thinking)
