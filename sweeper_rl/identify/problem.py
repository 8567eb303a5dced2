"""The least-squares problem: its residuals, its solution and how far that can be trusted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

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


@dataclass
class _Group:
    log: int
    of_odometry: bool
    windows: Windows
    least: float
    weights: Floats  # of (ahead, aside, turned), for all windows or for each


class Problem:
    """Over the first `share` of each log."""

    def __init__(self, logs: Sequence[DriveLog], nominal: Values, track: float, share: float, wheels: bool) -> None:
        """With `wheels`, odometry is the wheels' own, and is fitted beside the reference."""
        self._logs, self._nominal, self._track, self._groups = logs, nominal, track, list[_Group]()
        spans = [portion(log, 0, share) for log in logs]
        seconds, blocks, before = max(sum(end - start for start, end in spans), 1.0), [], 0.0
        for k, (log, span) in enumerate(zip(logs, spans, strict=True)):
            both = wheels and len(log.commands) and len(log.odometry) > 1 and log.reference != "gyro"
            for of_odometry, samples in enumerate([log.poses, log.odometry][: 1 + both]):
                for length, spacing, least in LENGTHS:
                    found = windows(samples, span, length, max(spacing, seconds / MOST_WINDOWS))
                    weights = np.array([log.reference != "gyro"] * 2 + [0.5]) / (10 * least)
                    self._groups.append(_Group(k, bool(of_odometry), found, least, weights))
                    blocks.append(np.repeat((before + found.times[0] - span[0]) / seconds * BLOCKS, 3))
            before += span[1] - span[0]
        self._blocks = np.clip(np.concatenate(blocks), 0, BLOCKS - 1).astype(int)
        self.has_wheels = any(group.of_odometry for group in self._groups)

    def _errors(self, values: Values) -> list[Floats]:
        paths = [predict(log, values, self._track) for log in self._logs]
        return [x.windows.errors(np.asarray(paths[x.log][x.of_odometry])) for x in self._groups]

    def reweigh(self, values: Values) -> None:
        """Weigh each kind of error by how large it usually is, and trust a window less the more it slid."""
        slides = [self._slid(log, values) for log in self._logs]
        for group, errors in zip(self._groups, self._errors(values), strict=True):
            if len(errors):
                slid = np.ptp(np.interp(group.windows.times, *slides[group.log]), axis=0) * (not group.of_odometry)
                gripping = errors[slid <= np.median(slid) + 1e-4]
                usual = np.maximum(np.percentile(np.abs(gripping), 80, axis=0) / 1.28, group.least)
                group.weights = (group.weights > 0) / np.hypot(usual, np.outer(slid, SLIDING))

    def _slid(self, log: DriveLog, values: Values) -> tuple[Floats, Floats]:
        """Times, and the metres that the wheels have slid by then."""
        paths = [predict(log, x, self._track)[0] for x in (values, dict(values) | {"friction": np.inf})]
        sliding, gripping = (np.array([np.hypot(*np.diff(x[1:3])), np.diff(x[3]) * self._track / 2]) for x in paths)
        return paths[0][0, 1:], np.abs(sliding - gripping).sum(axis=0).cumsum()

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

    def solve(self, start: Values, free: Collection[str]) -> tuple[dict[str, float], dict[str, float]]:
        """The best values, and half the width of each free one's 95 % interval. A limit's is of its logarithm."""
        if not free:
            return dict(start), {}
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
        slopes, count = result.jac, len(self._blocks)
        pulls = np.zeros((BLOCKS, len(free)))
        np.add.at(pulls, self._blocks, slopes[:count] * result.fun[:count, None])
        inverse = np.linalg.inv(slopes.T @ slopes)
        variance = np.maximum(
            (inverse @ pulls.T @ pulls @ inverse).diagonal() * BLOCKS / (BLOCKS - 1), inverse.diagonal()
        )
        widths = stats.t.ppf(0.975, BLOCKS - 1) * np.sqrt(variance)
        return unpacked(result.x - 1), dict(zip(free, widths.tolist(), strict=True))
