"""The report's charts, as PNG files. Their layout is fixed, since fitting one takes longer than drawing it."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from PIL import Image

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.core.types import Floats
from sweeper_rl.runs.history import History

CURVES = {
    "score": "Score",
    "reward": "Reward per step",
    "entropy": "Entropy",
    "coverage": "Coverage",
    "litter": "Litter removed",
    "contacts_per_1000": "Contacts per 1,000 steps",
}
LINE = "#184e8c"
CHANGE = "#d21e28"
DOTTED_BELOW = 20  # rows; a short run's line would hardly show
POINTS = 200  # on a curve, at most
LABELS = 12  # live changes that are named on a chart, at most


def colour(index: int) -> str:
    """Ten strong colours, then ten pale ones."""
    lap, hue = divmod(index, 10)
    return to_hex(colormaps["tab20"](2 * hue + lap % 2))  # it lists each hue strong, then pale


def comparison(histories: Sequence[History]) -> bytes:
    figure, panels = _figure(1, 2, 3.2)
    for axes, name in zip(panels, ("score", "reward"), strict=True):
        for k, history in enumerate(histories):
            if history.rows:
                axes.plot(_thinned(history["steps"]), _thinned(history[name]), color=colour(k))
        _title(axes, CURVES[name])
    return _png(figure)


def curves(history: History) -> bytes:
    figure, panels = _figure(2, 3, 4.8)
    for axes, (name, title) in zip(panels, CURVES.items(), strict=True):
        _line(axes, history, name, title, labelled=name == "reward")
    return _png(figure)


def shares(history: History) -> bytes:
    figure, (axes,) = _figure(1, 1, 3.2)
    steps = _thinned(history["steps"])
    paid = np.array([_thinned(history[f"reward/{term}"]) for term in history.terms])  # [term, point]
    parts = paid / np.maximum(np.abs(paid).sum(axis=0), 1e-12)
    for side in (np.maximum(parts, 0), np.minimum(parts, 0)):
        axes.stackplot(steps, side, colors=[colour(k) for k in range(len(paid))], linewidth=0)
    axes.axhline(0, color="black", linewidth=0.8)
    _annotate(axes, history, "Each term's share of all that is paid and charged", labelled=True)
    return _png(figure)


def cuts(history: History) -> bytes:
    figure, (reasons, length, returns, wrong) = _figure(2, 2, 4.8)
    steps = _thinned(history["steps"])
    colours = [colour(k) for k in range(len(RULE_NAMES))]
    reasons.stackplot(steps, [_thinned(history[f"cut/{name}"]) for name in RULE_NAMES], colors=colours)
    _annotate(reasons, history, "Share cut, by reason", labelled=True)
    mean = _thinned(history["return_per_step"])
    spread = _thinned(history["return_per_step_std"])
    returns.fill_between(steps, mean - spread, mean + spread, color=LINE, alpha=0.2)
    _line(length, history, "length_share", "Mean length, as a share of the horizon")
    _line(returns, history, "return_per_step", "Return per step, and its spread")
    _line(wrong, history, "cut_wrongly", "Of the spared that a rule would have cut, the share that ended well")
    return _png(figure)


def paired_scores(names: Sequence[str], first: Sequence[float], others: Sequence[Sequence[float]]) -> bytes:
    """Each other evaluation's scores against the first's, with a dot for each episode."""
    figure = Figure(figsize=(5.5, 4.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    for k, scores in enumerate(others, 1):
        axes.scatter(first, scores, s=16, color=colour(k), alpha=0.8, linewidths=0)
    axes.axline((first[0], first[0]), slope=1, color="grey", linewidth=0.8)
    axes.set_xlabel(f"score of {names[0]:.50}", parse_math=False)
    axes.set_ylabel(f"score of {names[1] if len(others) == 1 else 'the others':.50}", parse_math=False)
    return _png(figure)


def _thinned(values: Floats) -> Floats:
    """The means of at most POINTS stretches."""
    starts = np.linspace(0, len(values), min(len(values), POINTS), endpoint=False).astype(int)
    return np.asarray(np.add.reduceat(values, starts) / np.diff(starts, append=len(values)))


def _figure(rows: int, columns: int, inches: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, inches), dpi=110)
    edges = {"left": 0.06, "right": 0.985, "top": 1 - 0.3 / inches, "bottom": 0.5 / inches}
    gaps = {"hspace": 0.22, "wspace": 0.26}
    panels = list(figure.subplots(rows, columns, sharex=True, squeeze=False, gridspec_kw=edges | gaps).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.yaxis.set_major_locator(MaxNLocator(4))
    panels[0].xaxis.set_major_locator(MaxNLocator(4))
    panels[0].xaxis.set_major_formatter(EngFormatter())
    figure.text(0.52, 0.01, "steps", ha="center")
    return figure, panels


def _title(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=10, y=1)


def _line(axes: Axes, history: History, name: str, title: str, labelled: bool = False) -> None:
    marker = "." if history.rows < DOTTED_BELOW else ""
    axes.plot(_thinned(history["steps"]), _thinned(history[name]), color=LINE, marker=marker)
    if np.isnan(history[name]).all():
        axes.set_yticks([])
        axes.text(0.5, 0.5, "nothing yet", transform=axes.transAxes, ha="center", color="grey")
    _annotate(axes, history, title, labelled)


def _annotate(axes: Axes, history: History, title: str, labelled: bool) -> None:
    """Give a chart its title, and a line at each step where a key was changed live."""
    _title(axes, title)
    across = axes.get_xaxis_transform()
    by_step: dict[int, list[Any]] = {}
    for change in history.changes:
        by_step.setdefault(change["step"], []).append(change)
    axes.vlines(list(by_step), 0, 1, CHANGE, "--", linewidth=1, transform=across)
    if not labelled:
        return
    for step in list(by_step)[-LABELS:]:
        first, *others = by_step[step]
        label = f"{first['name']} {first['new']!s:.12}"
        if others:
            label += f" and {len(others)} more"
        axes.text(step, 0.02, label, transform=across, rotation=90, ha="right", fontsize=8, parse_math=False)


def _png(figure: Figure) -> bytes:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return small_png(Image.fromarray(np.asarray(canvas.buffer_rgba())))


def small_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(buffer, "PNG")
    return buffer.getvalue()
