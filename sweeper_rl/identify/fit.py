"""Which of a base's values a set of logs determines, and what they are. Only each log's first 70 % is seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config, limits
from sweeper_rl.identify.log import SPAN, DriveLog, velocities
from sweeper_rl.identify.problem import Problem
from sweeper_rl.identify.response import CAPS, IDEAL, LIMITS, SIDE_VALUES, Values
from sweeper_rl.identify.windows import FITTED_SHARE, portion, rms_errors


class _Width(NamedTuple):
    """Half widths of a value's interval. Those of limits are shares."""

    least: float  # added for what the model leaves out
    most: float  # past this, the value counts as undetermined


WHEEL_SCALES = "left_scale", "right_scale"
SCALES = (*WHEEL_SCALES, "track_scale")
NAMES = (*SCALES, "delay", "lag", *LIMITS)
WIDTHS = {
    **dict.fromkeys(SCALES, _Width(0.005, 0.08)),
    "delay": _Width(0.01, 0.12),
    "lag": _Width(0.01, 0.06),
    **dict.fromkeys(CAPS, _Width(0.01, 0.15)),
    "max_accel": _Width(0.1, 0.4),
    "max_turn_accel": _Width(0.1, 0.4),
    "friction": _Width(0.14, 0.3),
}
RAMPS = [
    {"max_accel": 1.0, "max_turn_accel": 4.0, "delay": 0.1, "lag": 0.05},
    {"max_accel": 4.0, "max_turn_accel": 20.0},
    {"friction": 0.1, "odom_late": 0.0},
    {"friction": 0.3, "odom_late": 0.0},
    {"max_accel": 12.0, "max_turn_accel": 60.0},
]
SAME_CLOCK = 0.05  # s; a smaller offset between odometry and the reference would only hide slip
COMMAND_LASTS = 0.5  # s, on a base with a time-out


class Parameter(NamedTuple):
    value: float
    low: float
    high: float
    identifiable: bool


class Fit(NamedTuple):
    logs: list[DriveLog]
    parameters: dict[str, Parameter]
    values: dict[str, float]  # for `predict`
    notes: list[str]


class _Candidate(NamedTuple):
    values: dict[str, float]
    free: list[str]  # the names of those that were fitted


def fit_base(logs: Sequence[DriveLog], config: Config) -> Fit:
    track = config.robot.track
    wheels = not config.base.odom_fused
    nominal = {name: float(getattr(config.robot, name)) for name in NAMES}
    logs = [_as_obeyed(log, track) for log in logs]
    problem = Problem(logs, nominal, track, FITTED_SHARE, wheels)
    reached = _reached(logs, track)
    values, free = _full_fit(problem, logs, nominal, reached)
    values, free = _drop_idle_limits(problem, values, free)
    values, widths, vague = _drop_vague(problem, values, free, nominal)

    notes = []
    early = Problem(logs, nominal, track, FITTED_SHARE**2, wheels)
    if _predicts_worse_than_ideal(early, logs, track, values, free=list(widths)):
        notes.append("the fit predicts no better than an ideal base, so every value stays nominal")
        values = values | SIDE_VALUES | nominal
        widths = {}
    if abs(values["odom_late"]) > SAME_CLOCK:
        notes.append(f"odometry is {values['odom_late']:+.2f} s off the reference's clock, which `delay` follows")
    if "track_scale" in widths and "left_scale" not in widths:
        notes.append("the wheel scales are undetermined, so track_scale holds only with their nominal values")

    parameters = {}
    for name in NAMES:
        low, high = limits(name)
        if name in widths:
            width = math.hypot(widths[name], WIDTHS[name].least)
            ends = (
                values[name] * np.exp([-width, width]) if name in LIMITS else values[name] + np.array([-width, width])
            )
            parameters[name] = Parameter(values[name], max(float(ends[0]), low), min(float(ends[1]), high), True)
        elif name in ("max_speed", "max_turn"):  # unless the base enforces them, they are the user's to choose
            values[name] = math.inf
        elif name in LIMITS:
            least = min(max(0.8 * reached[name], low), high)
            values[name] = _least_idle(problem, values, name, max(nominal[name], least), high)
            parameters[name] = Parameter(values[name], least, high, False)
        else:
            ends = np.clip(vague.get(name, (low, high)), low, high)
            parameters[name] = Parameter(nominal[name], min(ends[0], nominal[name]), max(ends[1], nominal[name]), False)
    return Fit(list(logs), parameters, values, notes)


def _predicts_worse_than_ideal(
    early: Problem, logs: Sequence[DriveLog], track: float, values: Values, free: list[str]
) -> bool:
    """Repeat the fit on the start of what may be seen, and judge it on the rest of that."""
    early.reweigh(values)
    refitted = early.solve(values, free).values
    ours = rms_errors(logs, refitted, track, FITTED_SHARE**2, FITTED_SHARE)
    ideal = rms_errors(logs, IDEAL, track, FITTED_SHARE**2, FITTED_SHARE)
    pairs = zip(ours.values(), ideal.values(), strict=True)
    ratios = [mine / max(theirs, 1e-9) for mine, theirs in pairs if mine and theirs]
    return bool(ratios and np.mean(ratios) > 1)


def _as_obeyed(log: DriveLog, track: float) -> DriveLog:
    """Some bases stop when commands cease and others drive on. Keep whichever reading the motion bears out."""
    times = log.commands[:, 0]
    silent = np.diff(times, append=math.inf) > COMMAND_LASTS + 0.1
    if not silent.any():
        return log
    stops = np.outer(times[silent] + COMMAND_LASTS, (1, 0, 0))
    timed_out = replace(log, commands=np.insert(log.commands, np.flatnonzero(silent) + 1, stops, axis=0))

    def disagreement(reading: DriveLog) -> float:
        t, speed, turn = velocities(log.poses).T
        asked = reading.commands[np.maximum(np.searchsorted(reading.commands[:, 0], t - SPAN) - 1, 0), 1:].any(axis=1)
        moving = np.abs(speed) + np.abs(turn) * track > 0.02
        return float((asked != moving)[t < portion(log, 0, FITTED_SHARE)[1]].sum())

    return min(log, timed_out, key=disagreement)


def _reached(logs: Sequence[DriveLog], track: float) -> dict[str, float]:
    """What the base was seen to do, which each limit must at least allow."""
    rates, changes = [np.zeros((1, 2))], [np.zeros((1, 2))]
    for log in logs:
        seen = velocities(log.poses)
        seen = seen[seen[:, 0] < portion(log, 0, FITTED_SHARE)[1]]
        rates.append(np.abs(seen[:, 1:]))
        changes.append(np.abs(seen[3:, 1:] - seen[:-3, 1:]) / (seen[3:, :1] - seen[:-3, :1]))
    accel, turn_accel = np.percentile(np.concatenate(changes), 99, axis=0).tolist()
    tops = np.percentile(np.concatenate(rates) @ [[1, 0, 1], [0, 1, track / 2]], 90, axis=0).tolist()
    return dict(zip(LIMITS, [*tops, accel, turn_accel, accel / 9.81], strict=True))


def _full_fit(problem: Problem, logs: Sequence[DriveLog], nominal: Values, reached: Values) -> _Candidate:
    """With every value free that these kinds of log could show."""
    commanded = any(len(log.commands) for log in logs)
    has_positions = any(log.reference != "gyro" for log in logs)
    free = list(SCALES) if has_positions else ["track_scale"]
    if any(log.reference == "gyro" for log in logs):
        free.append("gyro_bias")
    if commanded:
        free += ["delay", "lag"]
    if problem.has_wheels:
        free += ["odom_late", "odom_speed", "odom_turn"]
    values = problem.solve(IDEAL | {name: nominal[name] for name in (*SCALES, "delay", "lag")}, free).values

    if commanded:
        visible = _visible_limits(has_positions, problem.has_wheels)
        caps = [{name: 0.95 * reached[name]} for name in CAPS]
        for trial in [*caps, *RAMPS]:  # a limit can only be found from a start at which it binds
            values, free = _try_limits(problem, values, free, trial, visible)
    if "friction" in free:
        free += ["pitch", "spin"]
    for _ in range(3):
        problem.reweigh(values)
        values = problem.solve(values, free).values
        if "odom_late" in free and abs(values["odom_late"]) < SAME_CLOCK:
            values["odom_late"] = 0.0
            free.remove("odom_late")
    return _Candidate(values, free)


def _visible_limits(has_positions: bool, has_wheels: bool) -> list[str]:
    if not has_positions:
        return ["max_turn", "max_turn_accel"]
    # Slip shows only as wheels that outrun the body. Without their odometry it looks like a gentle ramp.
    return [name for name in LIMITS if has_wheels or name != "friction"]


def _try_limits(
    problem: Problem, values: dict[str, float], free: list[str], trial: Values, visible: list[str]
) -> _Candidate:
    """Free the trial's limits, start from its values, and keep the result if it fits better."""
    added = [name for name in trial if name in visible]
    if not added:
        return _Candidate(values, free)
    problem.reweigh(values)
    lifted = dict.fromkeys(CAPS, math.inf) if added[0] in CAPS else {}  # one cap would stand in for another
    kept = [name for name in free if name not in lifted]
    now_free = kept + [name for name in added if name not in kept]
    start = values | lifted | {name: value for name, value in trial.items() if name in now_free}
    found = problem.solve(start, now_free).values
    if problem.cost(found) < 0.99 * problem.cost(values):
        return _Candidate(found, now_free)
    return _Candidate(values, free)


def _drop_idle_limits(problem: Problem, values: dict[str, float], free: list[str]) -> _Candidate:
    """Lift each limit without which the fit is about as good."""
    for name in LIMITS:
        if name in free:
            rest = [other for other in free if other != name]
            without = problem.solve(values | {name: math.inf}, rest).values
            if not problem.clearly_better(values, without):
                values, free = without, rest
    return _Candidate(values, free)


def _drop_vague(
    problem: Problem, values: dict[str, float], free: list[str], nominal: Values
) -> tuple[dict[str, float], dict[str, float], dict[str, tuple[float, float]]]:
    """Also returns the half widths of the values that stay free, and the intervals of those that do not."""
    vague: dict[str, tuple[float, float]] = {}
    while True:
        values, widths = problem.solve(values, [name for name in free if name not in vague])
        wide = [name for name in widths if name in WIDTHS and widths[name] > WIDTHS[name].most]
        if not wide:
            return values, widths, vague
        # Values stand in for each other, so with one of them fixed the rest may be clear.
        for name in WHEEL_SCALES if set(wide) & set(WHEEL_SCALES) else wide[-1:]:
            vague[name] = values[name] - widths[name], values[name] + widths[name]
            values[name] = math.inf if name in LIMITS else nominal[name]


def _least_idle(problem: Problem, values: dict[str, float], name: str, value: float, high: float) -> float:
    """A limit that was not reached keeps its nominal value, unless the base plainly did better than that."""
    allowed = 1.02 * problem.cost(values | {name: math.inf})
    step = 1.01 if name in CAPS else 1.25  # the policy drives at a cap, so any excess is a command that is not obeyed
    while value < high and problem.cost(values | {name: value}) > allowed:
        value = min(step * value, high)
    return value
