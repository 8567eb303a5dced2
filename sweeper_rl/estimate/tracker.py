"""A pose at odometry rate from a localiser that speaks only now and then."""

from bisect import bisect_left
from collections import deque

from sweeper_rl.core.geometry import compose, invert, wrap
from sweeper_rl.core.types import Pose

REMEMBERED = 1000  # odometry samples
SAME_TIME = 1e-4  # s


class PoseTracker:
    """Pairs each localiser pose with the odometry at that pose's stamp, and applies that correction to later ones."""

    def __init__(self) -> None:
        self._history: deque[tuple[float, Pose]] = deque(maxlen=REMEMBERED)
        self._pending: tuple[float, Pose] | None = None
        self.correction: Pose | None = None  # the odometry frame, in the map frame
        self.corrected_at = -1.0

    @property
    def newest(self) -> float:
        """The stamp of the latest odometry."""
        return self._history[-1][0] if self._history else -1.0

    def add_odometry(self, stamp: float, pose: Pose) -> None:
        if self._history and stamp < self._history[-1][0]:  # its source has restarted
            self._history.clear()
            self.correction = self._pending = None
        self._history.append((stamp, pose))
        self._pair()

    def add_pose(self, stamp: float, pose: Pose) -> None:
        self._pending = stamp, pose
        self._pair()

    def _pair(self) -> None:
        if self._pending and (odometry := self.odometry_at(self._pending[0])):
            (self.corrected_at, pose), self._pending = self._pending, None
            self.correction = compose(pose, invert(odometry))

    def odometry_at(self, stamp: float) -> Pose | None:
        """Interpolated. None outside the history, so an old latched pose corrects nothing."""
        if not self._history or not self._history[0][0] - SAME_TIME <= stamp <= self._history[-1][0] + SAME_TIME:
            return None
        k = bisect_left(self._history, stamp - SAME_TIME, key=lambda sample: sample[0])
        late, after = self._history[k]
        if late <= stamp + SAME_TIME:
            return after
        early, before = self._history[k - 1]
        share = (stamp - early) / (late - early)
        x, y = (start + share * (end - start) for start, end in zip(before[:2], after[:2], strict=True))
        return x, y, before[2] + share * wrap(after[2] - before[2])
