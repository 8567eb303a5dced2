"""Evaluations compared episode by episode. Scenes differ far more than policies do, and pairing takes that out."""

import math
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.summary import ALONE, WITH_RECOVERY, Figures, read_summary

CONFIDENCE = 0.95
SETTINGS = "suite", "world", "pose", "rooms"  # a difference in these, or in the conditions, is pointed out


class Measure(NamedTuple):
    title: str
    path: tuple[str, ...]  # of keys, in an episode's entry
    form: str

    def of(self, episode: Figures) -> float | None:
        *outer, name = self.path
        for key in outer:
            episode = episode.get(key, {})
        return episode.get(name)


MEASURES = {
    "score": Measure("score", ("score",), ".0f"),
    "score_alone": Measure("score of the network alone", (ALONE, "score"), ".0f"),
    "score_with_recovery": Measure("score with recovery", (WITH_RECOVERY, "score"), ".0f"),
    "coverage": Measure("coverage", ("coverage",), ".1%"),
    "litter": Measure("litter", ("litter",), ".1%"),
    "pace90": Measure("pace90", ("pace90",), ".3f"),
    "steps": Measure("steps", ("steps",), ",.0f"),
    "contacts_per_1000": Measure("contacts per 1,000 steps", ("contacts_per_1000",), ".1f"),
}


class Estimate(NamedTuple):
    """A mean, with its interval. One value gives none."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        """By Student's t."""
        mean = float(np.mean(values))
        if len(values) < 2:
            return cls(mean, None, None)
        error = np.std(values, ddof=1) / math.sqrt(len(values))
        margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * error)
        return cls(mean, mean - margin, mean + margin)

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high

    def in_words(self, form: str) -> str:
        if self.low is None:
            return format(self.mean, form)
        return f"{self.mean:{form}} ({self.low:{form}} to {self.high:{form}})"


class Difference(NamedTuple):
    """An evaluation's figure less the first's."""

    estimate: Estimate
    higher: int  # episodes
    lower: int


class Entry(NamedTuple):
    """One evaluation, over the episodes that all of them share."""

    name: str
    path: Path
    episodes: list[Figures]
    means: dict[str, Estimate]
    differences: dict[str, Difference]  # empty for the first


class Comparison(NamedTuple):
    entries: list[Entry]
    notes: list[str]

    def as_json(self) -> Figures:
        evaluations = [
            {
                "name": entry.name,
                "means": {key: estimate._asdict() for key, estimate in entry.means.items()},
                "differences": {
                    key: each.estimate._asdict() | {"higher": each.higher, "lower": each.lower}
                    for key, each in entry.differences.items()
                },
            }
            for entry in self.entries
        ]
        pairs = len(self.entries[0].episodes)
        return {"confidence": CONFIDENCE, "pairs": pairs, "evaluations": evaluations, "notes": self.notes}


def compare(folders: Mapping[str, Path]) -> Comparison:
    """Each named eval folder against the first."""
    summaries = {name: _read(path) for name, path in folders.items()}
    shared = _shared_episodes(summaries)
    baseline = next(iter(shared.values()))
    entries = []
    for name, episodes in shared.items():
        values = {key: [x for x in map(measure.of, episodes) if x is not None] for key, measure in MEASURES.items()}
        means = {key: Estimate.of(each) for key, each in values.items() if each}
        differences = {} if episodes is baseline else _differences(baseline, episodes)
        entries.append(Entry(name, folders[name], episodes, means, differences))
    return Comparison(entries, _notes(summaries, len(baseline)))


def _read(folder: Path) -> Figures:
    summary = read_summary(folder)
    if summary is None:
        raise UserError(f"{folder} holds no summary.json; give an eval folder whose evaluation has ended")
    return summary


def _shared_episodes(summaries: Mapping[str, Figures]) -> dict[str, list[Figures]]:
    """Of each evaluation, in the same order."""
    names_scenes = all("scene" in episode for summary in summaries.values() for episode in summary["episodes"])
    keyed = {name: _by_identity(summary, names_scenes) for name, summary in summaries.items()}
    first_name, first = next(iter(keyed.items()))
    shared = list(first)
    for name, episodes in keyed.items():
        shared = [identity for identity in shared if identity in episodes]
        if not shared:
            raise UserError(
                f"{name} has no episode in common with {first_name}; evaluate both on the same maps, with one --seed"
            )
    return {name: [episodes[identity] for identity in shared] for name, episodes in keyed.items()}


def _by_identity(summary: Figures, names_scenes: bool) -> dict[Hashable, Figures]:
    """The seed and the index decide the start and the litter. Release 1.0.0 named no scene, so its area has to do."""
    episodes: dict[Hashable, Figures] = {}
    for number, episode in enumerate(summary["episodes"]):
        scene = episode["scene"] if names_scenes else round(episode["area_m2"], 1)
        episodes[scene, summary["seed"], episode.get("index", number)] = episode
    return episodes


def _differences(baseline: list[Figures], episodes: list[Figures]) -> dict[str, Difference]:
    differences = {}
    for key, measure in MEASURES.items():
        pairs = zip(map(measure.of, baseline), map(measure.of, episodes), strict=True)
        gaps = [other - first for first, other in pairs if first is not None and other is not None]
        if gaps:
            differences[key] = Difference(Estimate.of(gaps), sum(x > 0 for x in gaps), sum(x < 0 for x in gaps))
    return differences


def _notes(summaries: Mapping[str, Figures], pairs: int) -> list[str]:
    notes = []
    for name, summary in summaries.items():
        if unpaired := len(summary["episodes"]) - pairs:
            notes.append(f"{unpaired} of the episodes of {name} are left out, as another evaluation lacks them.")
    settings = {name: _settings(summary) for name, summary in summaries.items()}
    for key in dict.fromkeys(key for each in settings.values() for key in each):
        values = {name: str(each.get(key, "the default")) for name, each in settings.items()}
        if len(set(values.values())) > 1:
            notes.append(f"`{key}` differs: {', '.join(f'{value} in {name}' for name, value in values.items())}.")
    return notes


def _settings(summary: Figures) -> Figures:
    return {key: summary[key] for key in SETTINGS if key in summary} | dict(summary.get("conditions", {}))


def describe_comparison(comparison: Comparison) -> str:
    first, *others = comparison.entries
    lines = [f"{len(first.episodes)} episodes, with {CONFIDENCE:.0%} intervals.", *comparison.notes]
    for entry in comparison.entries:
        lines.append(f"{entry.name}, and its lead over {first.name}" if entry in others else entry.name)
        for key, estimate in entry.means.items():
            title, _, form = MEASURES[key]
            line = f"  {title:27}{estimate.in_words(form):28}"
            if difference := entry.differences.get(key):
                line += difference.estimate.in_words(f"+{form}")
            lines.append(line.rstrip())
    return "\n".join(lines)
