"""report.html: one page that opens offline."""

import base64
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from PIL import Image, ImageOps

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.config.schema import Reward
from sweeper_rl.core.kernel import core_count
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate import picture
from sweeper_rl.evaluate.summary import read_summary
from sweeper_rl.files import replacing
from sweeper_rl.report import charts
from sweeper_rl.report.doctor import OFFLINE, TOO_EARLY, examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History, late

MAX_RUNS = 200
SHARED_FROM = 3  # runs, at which every core draws
THUMBNAIL = 480, 480  # pixels
RESULTS = "score", "coverage", "litter", "episode_steps", "contacts_per_1000", "reward"


class TermRow(NamedTuple):
    name: str
    weight: float
    paid: float  # per step
    share: float  # of all that is paid and charged


def write_report(folders: Sequence[RunFolder], out: Path) -> None:
    if len(folders) > MAX_RUNS:
        raise UserError(f"a report takes up to {MAX_RUNS} runs, not {len(folders)}; split them")
    histories = [History(folder) for folder in folders]
    paths = [folder.path.resolve() for folder in folders]
    root = os.path.commonpath([path.parent for path in paths])  # a sweep's runs differ only in their parents' names
    if len(folders) < SHARED_FROM:
        sections = list(map(_section, folders, histories))
    else:  # forked, since loading the libraries again would take as long as the drawing
        with ProcessPoolExecutor(core_count(len(folders)), multiprocessing.get_context("fork")) as pool:
            sections = list(pool.map(_section, folders, histories))
    runs = [{"name": str(path.relative_to(root))} | section for path, section in zip(paths, sections, strict=True)]
    comparison = charts.comparison(histories) if len(runs) > 1 else None
    write_page("report.html", out, runs=runs, comparison=comparison)


def write_page(template: str, out: Path, **content: Any) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("sweeper_rl.report", "."), autoescape=True)
    pages.filters["embedded"] = lambda png: "data:image/png;base64," + base64.b64encode(png).decode()
    pages.globals.update(colours=picture, colour=charts.colour, rules=RULE_NAMES)
    pages.globals.update(too_early=TOO_EARLY, offline_verdict=OFFLINE)
    page = pages.get_template(template).render(**content)
    with replacing(out) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _section(folder: RunFolder, history: History) -> dict[str, Any]:
    return {"config": history.config} | _learning(history) | _evaluation(folder)


def _learning(history: History) -> dict[str, Any]:
    section: dict[str, Any] = {"changes": history.changes, "findings": examine(history), "versions": []}
    if not history.rows:
        return section
    rows, weights = list(history.versions())[-1]
    paid = history.by_term("reward", late(rows))
    total = sum(map(abs, paid.values())) or 1.0
    has_cuts = history.config.stopping.rules or np.nansum(history["cut_share"])
    return section | {
        "last": {name: history[name][-1] for name in ("steps", "decisions", "seconds", "score")},
        "terms": [TermRow(name, weights[name], amount, abs(amount) / total) for name, amount in paid.items()],
        "versions": list(_versions(history)),
        "curves": charts.curves(history),
        "shares": charts.shares(history),
        "cuts": charts.cuts(history) if has_cuts else None,
    }


def _versions(history: History) -> Iterator[dict[str, Any]]:
    """Each set of weights, as it differs from the one before, and how the run stood at its end."""
    before = dict(Reward())
    for rows, weights in history.versions():
        different = {name: weight for name, weight in weights.items() if weight != before.get(name)}
        results = {name: history.mean(name, late(rows)) for name in RESULTS}
        yield {"until": history["steps"][rows][-1], "weights": different} | results
        before = weights


def _evaluation(folder: RunFolder) -> dict[str, Any]:
    summary = read_summary(folder.evaluation)
    if summary is None:
        return {}
    episodes = summary["episodes"]
    ranked = sorted(range(len(episodes)), key=lambda number: -episodes[number]["score"])
    shown = {"Best": ranked[0], "Median": ranked[len(ranked) // 2], "Worst": ranked[-1]}
    rooms = []
    for rank, number in shown.items():
        files = folder.evaluation / f"episode_{number:03d}"
        pictures = {name: thumbnail(files / f"{name}.png") for name in ("picture", "overlap")}
        rooms.append(episodes[number] | {"rank": rank, "number": number} | pictures)
    return {"summary": summary, "rooms": rooms}


def thumbnail(path: Path) -> bytes:
    with Image.open(path) as image:
        return charts.small_png(ImageOps.contain(image, THUMBNAIL, Image.Resampling.BOX))
