"""The page that compares eval folders."""

from pathlib import Path
from typing import Any

import numpy as np

from sweeper_rl.evaluate.comparison import CONFIDENCE, MEASURES, Comparison, Entry
from sweeper_rl.report import charts
from sweeper_rl.report.page import thumbnail, write_page


def write_comparison(comparison: Comparison, out: Path) -> None:
    first, *others = entries = comparison.entries
    scores = [[episode["score"] for episode in entry.episodes] for entry in entries]
    write_page(
        "comparison.html",
        out,
        entries=entries,
        notes=comparison.notes,
        confidence=CONFIDENCE,
        measures={key: measure for key, measure in MEASURES.items() if any(key in entry.means for entry in entries)},
        chart=charts.paired_scores([entry.name for entry in entries], scores[0], scores[1:]) if others else None,
        maps=_scores_by_map(entries),
        widest=[_widest_gap(first, entry) for entry in others],
    )


def _scores_by_map(entries: list[Entry]) -> dict[str, list[float]]:
    """Each evaluation's mean. Empty unless the first was of a folder of maps."""
    names = np.array([episode.get("map", "") for episode in entries[0].episodes])
    scores = np.array([[episode["score"] for episode in entry.episodes] for entry in entries])
    return {name: scores[:, names == name].mean(axis=1).tolist() for name in dict.fromkeys(names.tolist()) if name}


def _widest_gap(first: Entry, other: Entry) -> list[dict[str, Any]]:
    """Both jobs of the episode in which their scores differ most."""
    pairs = zip(first.episodes, other.episodes, strict=True)
    pair = max(pairs, key=lambda episodes: abs(episodes[0]["score"] - episodes[1]["score"]))
    shown = []
    for entry, episode in zip((first, other), pair, strict=True):
        picture = entry.path / episode["folder"] / "picture.png"
        if picture.is_file():  # a summary may have been copied without its episodes
            shown.append(episode | {"name": entry.name, "picture": thumbnail(picture)})
    return shown
