"""The least-squares problem: its residuals, its solution and how far that can be trusted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import least_squares

from sweeper_rl.config.schema import limits
from sweeper_rl.core.types import Floats
from sweeper_rl.identify.log import DriveLog
from sweeper_rl.identify.response import LIMITS, SIDE_VALUES, Values, predict
from sweeper_rl.identify.windows import HORIZON, Windows, portion, windows

# Short windows show the response, and long ones the scales: length, spacing, and the least error to expect.
LENGTHS = (0.3, 0.1, 0.0004), (HORIZON, 0.5, 0.0015), (4 * HORIZON, 1.0, 0.004)
MOST_WINDOWS = 1500  # of one length, over all logs
BLOCKS = 12  # stretches of time whose errors count as independent
OUTLIER = 2.0  # standard deviations, beyond which an error counts in proportion and not squared
SLIDING = 0.03, 0.2, 1.0  # error ahead, aside and in rad per metre slid: a skid's heading is close to chance
VAGUE = 0.5  # standard deviation of the prior that keeps an undetermined value at its nominal
BOUNDS = {"odom_late": (-0.5, 0.5), "odom_speed": (0.3, 3), "odom_turn": (0.3, 3), "gyro_bias": (-0.2, 0.2)}
BOUNDS |= {"pitch": (-0.4, 0.4), "spin": (-0.5, 1.0), "lag": (0.008, 1.0)}  # a shorter lag hides within a tick


class Solution(NamedTuple):
    values: dict[str, float]
    widths: dict[str, float]  # half of each free value's 95 % interval; a limit's is of its logarithm


@dataclass
class _Group:
    """The windows of one length over one track."""

    log: int  # its index
    of_odometry: bool
    windows: Windows
    least: float
    weights: Floats  # of (ahead, aside, turned), for all windows or for each


class Problem:
    """Over the first `share` of each log."""

    def __init__(self, logs: Sequence[DriveLog], nominal: Values, track: float, share: float, wheels: bool) -> None:
        """With `wheels`, odometry is the wheels' own, and is fitted beside the reference."""
        self._logs = logs
        self._nominal = nominal
        self._track = track
        self._groups: list[_Group] = []
        spans = [portion(log, 0, share) for log in logs]
        seconds = max(sum(end - start for start, end in spans), 1.0)
        blocks = []  # of each residual
        before = 0.0  # s in the logs so far
        for k, (log, (start, end)) in enumerate(zip(logs, spans, strict=True)):
            has_position = log.reference != "gyro"
            tracks = [(False, log.poses)]
            if wheels and has_position and len(log.commands) and len(log.odometry) > 1:
                tracks.append((True, log.odometry))
            weights = np.array([1.0, 1.0, 0.5] if has_position else [0.0, 0.0, 0.5])
            for of_odometry, samples in tracks:
                for length, spacing, least in LENGTHS:
                    found = windows(samples, (start, end), length, max(spacing, seconds / MOST_WINDOWS))
                    self._groups.append(_Group(k, of_odometry, found, least, weights / (10 * least)))
                    blocks.append(np.repeat((before + found.times[0] - start) / seconds * BLOCKS, 3))
            before += end - start
        self._blocks = np.clip(np.concatenate(blocks), 0, BLOCKS - 1).astype(int)
        self.has_wheels = any(group.of_odometry for group in self._groups)

    def _errors(self, values: Values) -> list[Floats]:
        """Each group's [window, (ahead, aside, turned)]."""
        predictions = [predict(log, values, self._track) for log in self._logs]
        errors = []
        for group in self._groups:
            motion, odometry = predictions[group.log]
            errors.append(group.windows.errors(np.asarray(odometry if group.of_odometry else motion)))
        return errors

    def reweigh(self, values: Values) -> None:
        """Weigh each kind of error by how large it usually is, and trust a window less the more it slid."""
        slides = [self._slid(log, values) for log in self._logs]
        for group, errors in zip(self._groups, self._errors(values), strict=True):
            if len(errors):
                if group.of_odometry:  # encoders do not feel a slide
                    slid = np.zeros(len(errors))
                else:
                    slid = np.ptp(np.interp(group.windows.times, *slides[group.log]), axis=0)
                gripping = errors[slid <= np.median(slid) + 1e-4]
                usual = np.maximum(np.percentile(np.abs(gripping), 80, axis=0) / 1.28, group.least)
                group.weights = (group.weights > 0) / np.hypot(usual, np.outer(slid, SLIDING))

    def _slid(self, log: DriveLog, values: Values) -> tuple[Floats, Floats]:
        """Times, and the metres that the wheels have slid by then."""

        def steps(path: Floats) -> Floats:
            """[(ahead, turning), tick], in metres at the wheels."""
            _, dx, dy, turned = np.diff(path)
            return np.array([np.hypot(dx, dy), turned * self._track / 2])

        sliding, _ = predict(log, values, self._track)
        gripping, _ = predict(log, dict(values) | {"friction": np.inf}, self._track)
        times = sliding[0, 1:]
        return times, np.abs(steps(sliding) - steps(gripping)).sum(axis=0).cumsum()

    def residuals(self, values: Values) -> Floats:
        """Bent, so that their squares are a robust loss."""
        parts = [errors * x.weights for x, errors in zip(self._groups, self._errors(values), strict=True)]
        plain = np.concatenate(parts).ravel()
        return np.asarray(plain * np.sqrt(2 / (1 + np.sqrt(1 + (plain / OUTLIER) ** 2))))

    def cost(self, values: Values) -> float:
        return float(np.square(self.residuals(values)).sum())

    def clearly_better(self, values: Values, rival: Values) -> bool:
        """By a margin, and throughout the log rather than in one stretch of it."""
        ours, theirs = (np.bincount(self._blocks, self.residuals(x) ** 2, BLOCKS) for x in (values, rival))
        gains = np.log((theirs + 1) / (ours + 1))
        steady = gains.mean() > 2 * gains.std(ddof=1) / BLOCKS**0.5 and theirs.sum() > 1.02 * ours.sum()
        return bool(steady or theirs.sum() > 1.5 * ours.sum())

    def solve(self, start: Values, free: Collection[str]) -> Solution:
        """Vary the `free` values, limits by their logarithms, and keep the rest as in `start`."""
        if not free:
            return Solution(dict(start), {})
        logged = np.array([name in LIMITS for name in free])

        def packed(numbers: Sequence[float] | Floats) -> Floats:
            return np.where(logged, np.log(np.maximum(numbers, 1e-9)), numbers)

        def unpacked(x: Floats) -> dict[str, float]:
            return dict(start) | dict(zip(free, np.where(logged, np.exp(x), x).tolist(), strict=True))

        low, high = map(packed, np.array([BOUNDS.get(name) or limits(name) for name in free]).T)
        prior = packed([(SIDE_VALUES | dict(self._nominal))[name] for name in free])
        sure = np.where(logged, 0.1, 1) / VAGUE
        result = least_squares(
            lambda x: np.r_[self.residuals(unpacked(x - 1)), (x - 1 - prior) * sure],
            np.clip(packed([start[name] for name in free]), low + 1e-3, high - 1e-3) + 1,  # steps are relative
            bounds=(low + 1, high + 1),
            x_scale=np.where(logged, 10, 1),
            diff_step=1e-4,
            ftol=1e-4,
            max_nfev=30,
        )
        widths = self._half_widths(result.jac, result.fun)
        return Solution(unpacked(result.x - 1), dict(zip(free, widths.tolist(), strict=True)))

    def _half_widths(self, slopes: Floats, residuals: Floats) -> Floats:
        """By the sandwich estimator over blocks of time, as overlapping windows share their errors."""
        count = len(self._blocks)  # the priors' residuals come after these
        pulls = np.zeros((BLOCKS, slopes.shape[1]))
        np.add.at(pulls, self._blocks, slopes[:count] * residuals[:count, None])
        inverse = np.linalg.inv(slopes.T @ slopes)
        by_blocks = (inverse @ pulls.T @ pulls @ inverse).diagonal() * BLOCKS / (BLOCKS - 1)
        variance = np.maximum(by_blocks, inverse.diagonal())
        return np.asarray(stats.t.ppf(0.975, BLOCKS - 1) * np.sqrt(variance))
