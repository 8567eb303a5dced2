"""The recent past of odometry, so that a scan or a pose can be placed at its own moment."""

from bisect import bisect_left
from collections import deque
from typing import NamedTuple

from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.types import Pose

REMEMBERED = 1000  # samples
SAME_TIME = 1e-4  # s


class Sample(NamedTuple):
    stamp: float
    pose: Pose


class OdometryHistory:
    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=REMEMBERED)

    @property
    def latest(self) -> Sample | None:
        return self._samples[-1] if self._samples else None

    @property
    def newest(self) -> float:
        """The latest stamp."""
        return self._samples[-1].stamp if self._samples else -1.0

    def add(self, stamp: float, pose: Pose) -> None:
        """After a clock has stepped back, the new samples replace those that bore the same stamps."""
        while self._samples and self._samples[-1].stamp >= stamp:
            self._samples.pop()
        self._samples.append(Sample(stamp, pose))

    def clear(self) -> None:
        self._samples.clear()

    def at(self, stamp: float) -> Pose | None:
        """Interpolated. None outside the history, so an old latched pose corrects nothing."""
        if not self._samples or not self._samples[0].stamp - SAME_TIME <= stamp <= self.newest + SAME_TIME:
            return None
        k = bisect_left(self._samples, stamp - SAME_TIME, key=lambda sample: sample.stamp)
        after = self._samples[k]
        if after.stamp <= stamp + SAME_TIME:
            return after.pose
        before = self._samples[k - 1]
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        x, y = (start + share * (end - start) for start, end in zip(before.pose[:2], after.pose[:2], strict=True))
        return x, y, before.pose[2] + share * wrap(after.pose[2] - before.pose[2])
