"""Prediction errors over windows of a log, each starting again from the measured pose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Floats
from sweeper_rl.identify.log import DriveLog
from sweeper_rl.identify.response import Values, predict

FITTED_SHARE = 0.7  # of each log; the rest is held out
HORIZON = 3.0  # s


class Windows(NamedTuple):
    times: Floats  # [(start, end), window]
    motion: Floats  # [window, (ahead, aside, turned)], as measured

    def errors(self, path: Floats) -> Floats:
        """[window, (ahead, aside, turned)] of a [(t, x, y, yaw), sample] prediction."""
        x, y, yaw = (np.interp(self.times, path[0], row) for row in path[1:])
        return _relative(x, y, yaw) - self.motion


def _relative(x: Floats, y: Floats, yaw: Floats) -> Floats:
    seen = (x[1] - x[0] + 1j * (y[1] - y[0])) * np.exp(-1j * yaw[0])
    return np.column_stack([seen.real, seen.imag, yaw[1] - yaw[0]])


def windows(track: Floats, span: tuple[float, float], length: float, every: float) -> Windows:
    """Their ends are on samples, so that nothing measured is interpolated."""
    starts = np.arange(span[0], span[1] - length + 1e-6, every)
    middles = (track[1:, 0] + track[:-1, 0]) / 2
    ends = np.unique(np.searchsorted(middles, [starts, starts + length]), axis=1)
    t, x, y, yaw, part = np.moveaxis(track[ends], -1, 0)
    whole = (part[0] == part[1]) & (t[1] > t[0]) & (t[1] - t[0] < 2 * length)
    return Windows(t[:, whole], _relative(x, y, yaw)[whole])


def portion(log: DriveLog, start: float, end: float) -> tuple[float, float]:
    """Times from shares of the log, within those that can be predicted."""
    first, last = np.clip(log.poses[0, 0] + np.array([start, end]) * np.ptp(log.poses[:, 0]), *log.span).tolist()
    return first, last


def rms_errors(
    logs: Sequence[DriveLog], values: Values, track: float, start: float = FITTED_SHARE, end: float = 1.0
) -> dict[str, float | None]:
    """At the ends of back-to-back windows. None where nothing measured it."""
    positions: list[float] = []
    yaws: list[float] = []
    for log in logs:
        motion, _ = predict(log, values, track)
        ahead, aside, turned = windows(log.poses, portion(log, start, end), HORIZON, HORIZON).errors(motion).T
        if log.reference != "gyro":
            positions.extend(np.hypot(ahead, aside))
        yaws.extend(turned)
    found = {"position_m": positions, "yaw_rad": yaws}
    return {name: float(np.sqrt(np.mean(np.square(x)))) if x else None for name, x in found.items()}
