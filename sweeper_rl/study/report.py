"""report.html: one page that opens offline."""

import base64
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.config.load import load_config
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.files import replacing
from sweeper_rl.learn.run_folder import RunFolder
from sweeper_rl.study import picture
from sweeper_rl.task.rewards import TERMS

CURVES = {
    "score": "Score",
    "reward": "Reward per step",
    "coverage": "Coverage",
    "pace90": "pace90",
    "contacts_per_1000": "Contacts per 1,000 steps",
    "entropy": "Entropy",
}
LINE = "#184e8c"
POINTS = 200  # on a curve, at most
Changes = list[dict[str, Any]]


def write_report(folders: Sequence[RunFolder], out: Path) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("sweeper_rl.study", "."), autoescape=True)
    page = pages.get_template("report.html").render(runs=[_section(folder) for folder in folders], colours=picture)
    with replacing(out) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _section(folder: RunFolder) -> dict[str, Any]:
    if not (folder.config.is_file() and folder.changes.is_file()):
        raise UserError(f"{folder.path} is not a run folder; give the folder that training wrote to")
    metrics, changes = folder.read_metrics(), folder.read_changes()
    section = {"name": folder.path.resolve().name, "config": load_config(folder.config), "changes": changes}
    if metrics.get("steps"):
        columns = {name: _thinned(np.array(values)) for name, values in metrics.items()}
        section |= {"last": {name: values[-1] for name, values in metrics.items()}, "terms": _term_table(metrics)}
        section |= {"curves": _curves(columns, changes), "shares": _shares(columns, changes)}
        if np.isfinite(columns.get("cut_share", [])).any():
            section["cuts"] = _cuts(columns, changes)
    if (summary_file := folder.evaluation / "summary.json").exists():
        summary = json.loads(summary_file.read_text())
        ranked = sorted(summary["episodes"], key=lambda episode: -episode["score"])
        shown = {"Best": ranked[0], "Median": ranked[len(ranked) // 2], "Worst": ranked[-1]}
        pictures = {name: (folder.evaluation / one["folder"] / "picture.png") for name, one in shown.items()}
        section["rooms"] = [(name, one, _embedded(pictures[name].read_bytes())) for name, one in shown.items()]
        section["summary"] = summary
    return section


def _thinned(values: Floats) -> Floats:
    return np.array([part.mean() for part in np.array_split(values, min(len(values), POINTS))])


def _term_table(metrics: dict[str, list[float]]) -> list[dict[str, Any]]:
    """Over the last tenth of training."""
    late = max(len(metrics["steps"]) // 10, 1)
    paid = {name: float(np.mean(metrics[f"reward/{name}"][-late:])) for name in TERMS}
    total = sum(map(abs, paid.values())) or 1.0
    return [
        {"name": name, "weight": metrics[f"weight/{name}"][-1], "paid": amount, "share": abs(amount) / total}
        for name, amount in paid.items()
    ]


def _curves(columns: dict[str, Floats], changes: Changes) -> str:
    figure = Figure(figsize=(11, 5.4), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(2, 3, sharex=True).flat, CURVES.items(), strict=True):
        axes.plot(columns["steps"], columns[name], color=LINE, marker="." if len(columns[name]) < 20 else "")
        _finish(axes, title, changes, labelled=name == "reward")
    figure.supxlabel("steps", fontsize=10)
    return _png(figure)


def _shares(columns: dict[str, Floats], changes: Changes) -> str:
    paid = np.array([columns[f"reward/{name}"] for name in TERMS])
    shares = paid / np.maximum(np.abs(paid).sum(axis=0), 1e-12)
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    axes, colours = figure.subplots(), colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    axes.stackplot(columns["steps"], np.maximum(shares, 0), labels=list(TERMS), colors=colours)
    axes.stackplot(columns["steps"], np.minimum(shares, 0), colors=colours)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xlabel("steps")
    _finish(axes, "Each term's share of all that is paid and charged", changes, labelled=True)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return _png(figure)


def _cuts(columns: dict[str, Floats], changes: Changes) -> str:
    figure, steps = Figure(figsize=(11, 5.4), layout="constrained"), columns["steps"]
    reasons, length, returns, wrong = figure.subplots(2, 2, sharex=True).flat
    reasons.stackplot(steps, [columns[f"cut/{name}"] for name in RULE_NAMES], labels=RULE_NAMES)
    figure.legend(loc="outside upper left", ncols=len(RULE_NAMES), frameon=False, fontsize=9)
    _finish(reasons, "Share cut, by reason", changes, labelled=True)
    mean, spread = columns["return_per_step"], columns["return_per_step_std"]
    returns.fill_between(steps, mean - spread, mean + spread, color=LINE, alpha=0.2)
    for axes, name, title in (
        (length, "length_share", "Mean length, as a share of the horizon"),
        (returns, "return_per_step", "Return per step, and its spread"),
        (wrong, "cut_wrongly", "Of the spared that a rule would have cut, the share that ended well"),
    ):
        axes.plot(steps, columns[name], color=LINE)
        _finish(axes, title, changes, labelled=False)
    figure.supxlabel("steps", fontsize=10)
    return _png(figure)


def _finish(axes: Axes, title: str, changes: Changes, labelled: bool) -> None:
    axes.set_title(title, loc="left", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    for change in changes:
        axes.axvline(change["step"], color="#d21e28", linestyle="--", linewidth=1)
        if labelled:
            label, across = f"{change['name']} {change['new']}", axes.get_xaxis_transform()
            axes.text(change["step"], 0.02, label, transform=across, rotation=90, ha="right", fontsize=8)


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return _embedded(buffer.getvalue())


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
