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

SCALES = "left_scale", "right_scale", "track_scale"
NAMES = (*SCALES, "delay", "lag", *LIMITS)
# Half widths; those of limits are shares. The first is added for what the model leaves out, and past the second
# a value counts as undetermined.
WIDTHS = dict.fromkeys(SCALES, (0.005, 0.08)) | {"delay": (0.01, 0.12), "lag": (0.01, 0.06)}
WIDTHS |= dict.fromkeys(LIMITS, (0.1, 0.4)) | dict.fromkeys(CAPS, (0.01, 0.15)) | {"friction": (0.14, 0.3)}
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


def fit_base(logs: Sequence[DriveLog], config: Config) -> Fit:
    track, wheels = config.robot.track, not config.base.odom_fused
    nominal = {name: float(getattr(config.robot, name)) for name in NAMES}
    logs = [_as_obeyed(log, track) for log in logs]
    problem, reached = Problem(logs, nominal, track, FITTED_SHARE, wheels), _reached(logs, track)
    values, free = _full_fit(problem, logs, nominal, reached)
    values, free = _drop_idle_limits(problem, values, free)
    values, widths, vague = _drop_vague(problem, values, free, nominal)

    # Would the same fit to the start of what may be seen have predicted the rest of it?
    early = Problem(logs, nominal, track, FITTED_SHARE**2, wheels)
    early.reweigh(values)
    rivals = early.solve(values, widths)[0], IDEAL
    ours, ideal = (rms_errors(logs, x, track, FITTED_SHARE**2, FITTED_SHARE) for x in rivals)
    ratios = [
        mine / max(theirs, 1e-9) for mine, theirs in zip(ours.values(), ideal.values(), strict=True) if mine and theirs
    ]
    notes = []
    if ratios and np.mean(ratios) > 1:
        notes.append("the fit predicts no better than an ideal base, so every value stays nominal")
        values, widths = values | SIDE_VALUES | nominal, {}
    if abs(values["odom_late"]) > SAME_CLOCK:
        notes.append(f"odometry is {values['odom_late']:+.2f} s off the reference's clock, which `delay` follows")
    if "track_scale" in widths and "left_scale" not in widths:
        notes.append("the wheel scales are undetermined, so track_scale holds only with their nominal values")

    parameters = {}
    for name in NAMES:
        low, high = limits(name)
        if name in widths:
            width = math.hypot(widths[name], WIDTHS[name][0])
            ends = (
                values[name] * np.exp([-width, width]) if name in LIMITS else values[name] + np.array([-width, width])
            )
            parameters[name] = Parameter(values[name], max(float(ends[0]), low), min(float(ends[1]), high), True)
        elif name in CAPS[:2]:  # unless the base enforces them, they are the user's to choose
            values[name] = math.inf
        elif name in LIMITS:
            least = min(max(0.8 * reached[name], low), high)
            values[name] = _least_idle(problem, values, name, max(nominal[name], least), high)
            parameters[name] = Parameter(values[name], least, high, False)
        else:
            ends = np.clip(vague.get(name, (low, high)), low, high)
            parameters[name] = Parameter(nominal[name], min(ends[0], nominal[name]), max(ends[1], nominal[name]), False)
    return Fit(list(logs), parameters, values, notes)


def _as_obeyed(log: DriveLog, track: float) -> DriveLog:
    """Some bases stop when commands cease and others drive on. Keep whichever reading the motion bears out."""
    times = log.commands[:, 0]
    if not (silent := np.diff(times, append=math.inf) > COMMAND_LASTS + 0.1).any():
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


def _full_fit(
    problem: Problem, logs: Sequence[DriveLog], nominal: Values, reached: Values
) -> tuple[dict[str, float], list[str]]:
    """With every value free that these kinds of log could show."""
    commanded, measured = any(len(log.commands) for log in logs), any(log.reference != "gyro" for log in logs)
    free = [*SCALES[0 if measured else 2 :], *["gyro_bias"] * any(log.reference == "gyro" for log in logs)]
    if commanded:
        free += ["delay", "lag", *["odom_late", "odom_speed", "odom_turn"] * problem.has_wheels]
    values = problem.solve(IDEAL | {name: nominal[name] for name in (*SCALES, "delay", "lag")}, free)[0]
    # Slip shows only as wheels that outrun the body. Without their odometry it looks like a gentle ramp.
    possible = LIMITS[: 5 + problem.has_wheels] if measured else ("max_turn", "max_turn_accel")
    caps = [{name: 0.95 * reached[name]} for name in CAPS]
    for trial in [*caps, *RAMPS] * commanded:  # a limit can only be found from a start at which it binds
        if added := [name for name in trial if name in possible]:
            problem.reweigh(values)
            rivals = {name: math.inf for name in CAPS if added[0] in CAPS}
            more = list(dict.fromkeys([*(name for name in free if name not in rivals), *added]))
            found = problem.solve(values | rivals | {name: x for name, x in trial.items() if name in more}, more)[0]
            if problem.cost(found) < 0.99 * problem.cost(values):
                values, free = found, more
    free += ["pitch", "spin"] * ("friction" in free)
    for _ in range(3):
        problem.reweigh(values)
        values = problem.solve(values, free)[0]
        if "odom_late" in free and abs(values["odom_late"]) < SAME_CLOCK:
            values["odom_late"] = 0.0
            free.remove("odom_late")
    return values, free


def _drop_idle_limits(
    problem: Problem, values: dict[str, float], free: list[str]
) -> tuple[dict[str, float], list[str]]:
    for name in LIMITS:
        if name in free:
            rest = [other for other in free if other != name]
            without = problem.solve(values | {name: math.inf}, rest)[0]
            if not problem.clearly_better(values, without):
                values, free = without, rest
    return values, free


def _drop_vague(
    problem: Problem, values: dict[str, float], free: list[str], nominal: Values
) -> tuple[dict[str, float], dict[str, float], dict[str, tuple[float, float]]]:
    """Also returns the half widths of the values that stay free, and the intervals of those that do not."""
    vague: dict[str, tuple[float, float]] = {}
    while True:
        values, widths = problem.solve(values, [name for name in free if name not in vague])
        wide = [name for name in widths if name in WIDTHS and widths[name] > WIDTHS[name][1]]
        if not wide:
            return values, widths, vague
        # Values stand in for each other, so with one of them fixed the rest may be clear.
        for name in SCALES[:2] if set(wide) & set(SCALES[:2]) else wide[-1:]:
            vague[name] = values[name] - widths[name], values[name] + widths[name]
            values[name] = math.inf if name in LIMITS else nominal[name]


def _least_idle(problem: Problem, values: dict[str, float], name: str, value: float, high: float) -> float:
    """A limit that was not reached keeps its nominal value, unless the base plainly did better than that."""
    allowed = 1.02 * problem.cost(values | {name: math.inf})
    step = 1.01 if name in CAPS else 1.25  # the policy drives at a cap, so any excess is a command that is not obeyed
    while value < high and problem.cost(values | {name: value}) > allowed:
        value = min(step * value, high)
    return value
