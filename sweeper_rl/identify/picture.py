"""Measured against predicted motion."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sweeper_rl.core.geometry import compose, invert, moved
from sweeper_rl.core.types import Floats
from sweeper_rl.files import replacing
from sweeper_rl.identify.fit import Fit
from sweeper_rl.identify.log import DriveLog, velocities
from sweeper_rl.identify.response import IDEAL, predict
from sweeper_rl.identify.windows import FITTED_SHARE, HORIZON, portion, windows

COLOURS = {"measured": "#1d2330", "nominal": "#e08a1e", "fitted": "#1f77d0"}
SHOWN = 40.0  # s
MOST_LOGS = 8


def draw_fit(fit: Fit, track: float, out: Path) -> None:
    logs = fit.logs[:MOST_LOGS]
    figure = Figure(figsize=(13, 3.2 * len(logs)), layout="constrained")
    for log, row in zip(logs, figure.subplots(len(logs), 3, squeeze=False, width_ratios=(3, 3, 2)), strict=True):
        speed_axes, turn_axes, path_axes = row
        start, end = portion(log, FITTED_SHARE, 1)
        end = min(end, start + SHOWN)
        paths = {name: predict(log, values, track)[0] for name, values in (("nominal", IDEAL), ("fitted", fit.values))}
        tracks = {"measured": log.poses} | {name: np.vstack([x, 0 * x[0]]).T for name, x in paths.items()}
        for name, samples in tracks.items():
            t, speed, turn = velocities(samples).T
            shown = (t >= start) & (t <= end)
            for axes, rate in ((speed_axes, speed), (turn_axes, turn)):
                width = 2 if name == "measured" else 1
                axes.plot(t[shown] - log.span[0], rate[shown], COLOURS[name], label=name, lw=width)
        speed_axes.set_title(f"{Path(log.name).name}, held out: m/s", loc="left", parse_math=False)
        turn_axes.set_title(f"rad/s; the reference is the {log.reference}", loc="left")
        speed_axes.set_xlabel("s")
        turn_axes.set_xlabel("s")
        path_axes.set_visible(log.reference != "gyro")
        _draw_paths(path_axes, log, (start, end), paths)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    with replacing(out) as scratch:
        figure.savefig(scratch, format="png", dpi=90)


def _draw_paths(axes: Axes, log: DriveLog, span: tuple[float, float], paths: dict[str, Floats]) -> None:
    shown = log.poses[(log.poses[:, 0] >= span[0]) & (log.poses[:, 0] <= span[1])]
    axes.plot(shown[:, 1], shown[:, 2], COLOURS["measured"], lw=2)
    for start, end in windows(log.poses, span, HORIZON, HORIZON).times.T:
        x, y, yaw = log.poses[np.searchsorted(log.poses[:, 0], start), 1:4]
        for name, path in paths.items():
            part = np.array([np.interp(np.linspace(start, end, 30), path[0], row) for row in path[1:]]).T
            points = moved(compose((x, y, yaw), invert(tuple(part[0]))), part[:, :2])
            axes.plot(*points.T, COLOURS[name], lw=1, marker=".", markevery=[-1])
    axes.set_title(f"{HORIZON:.0f} s predictions, m", loc="left")
    axes.set_aspect("equal", "datalim")
