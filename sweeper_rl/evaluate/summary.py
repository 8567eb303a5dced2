"""An evaluation's summary.json: what it holds, and how it reads in a terminal."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sweeper_rl.core.frames import STEP
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.place_figures import describe_places
from sweeper_rl.files import check_version
from sweeper_rl.mission.leftovers import Leftover, Why, in_words
from sweeper_rl.mission.status import Ending

EVAL_VERSION = 1
LISTED = 5  # unfinished episodes, in the terminal
MEANS = (
    "score litter coverage believed_coverage pace90 steps contacts_per_1000 assisted_share braked_share finished"
).split()
ALONE, WITH_RECOVERY = "alone", "with_recovery"  # the keys of a trained policy's two sets of figures
HELP_IN_WORDS = {ALONE: "the network alone", WITH_RECOVERY: "with recovery"}

Figures = dict[str, Any]


def summed_up(episodes: Sequence[Figures]) -> Figures:
    """Failed episodes stay in every mean."""
    figures = _means(episodes)
    return figures | {key: _means([each[key] for each in episodes]) for key in HELP_IN_WORDS if key in episodes[0]}


def _means(episodes: Sequence[Figures]) -> Figures:
    means = {name: _mean(episodes, name) for name in MEANS}
    return means | {"worst_coverage": min(episode["coverage"] for episode in episodes)}


def _mean(episodes: Sequence[Figures], name: str) -> float | None:
    """None where no episode has the measure, as with `litter` in a home that had none."""
    values = [episode[name] for episode in episodes if episode[name] is not None]
    return float(np.mean(values)) if values else None


def by_map(episodes: Sequence[Figures]) -> dict[str, Figures]:
    names = dict.fromkeys(episode["map"] for episode in episodes)
    return {name: summed_up([episode for episode in episodes if episode["map"] == name]) for name in names}


def read_summary(out: Path) -> dict[str, Any] | None:
    """None if the evaluation has not ended."""
    if not (path := out / "summary.json").exists():
        return None
    try:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        version = summary["version"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is not as the evaluation wrote it; restore or delete it") from None
    check_version(version, EVAL_VERSION, path)
    return summary


def _briefly(figures: Figures) -> str:
    words = f"score {figures['score']:.0f}, coverage {figures['coverage']:.1%}, pace90 {figures['pace90']:.2f}"
    if figures["litter"] is not None:
        words += f", litter {figures['litter']:.1%}"
    return f"{words}, {figures['contacts_per_1000']:.1f} contacts per 1,000"


def _left_in_words(episode: dict[str, Any]) -> str:
    entries = episode.get("left", [])  # release 1.0.0 listed none
    leftovers = [Leftover(Why(each["why"]), each["area_m2"], each["x"], each["y"]) for each in entries]
    words = f"{episode['area_left_m2']:.1f} m^2 unswept"
    return f"{words}; unswept places: {in_words(leftovers)}" if leftovers else words


def describe(summary: dict[str, Any]) -> str:
    """A summary for the terminal."""
    world = "PyBullet" if summary["world"] == "bullet" else "the twin"
    cleaned = f"  coverage {summary['coverage']:.1%} (worst {summary['worst_coverage']:.1%})"
    cleaned += f", pace90 {summary['pace90']:.2f}"
    if summary["litter"] is not None:
        cleaned += f", litter removed {summary['litter']:.1%}"
    world += f", with {summary['robots']} robots" if "robots" in summary else ""
    lines = [
        f"{len(summary['episodes'])} episodes of `{summary['suite']}` in {world}: score {summary['score']:.0f}",
        cleaned,
        f"  {summary['steps']:.0f} steps, {summary['contacts_per_1000']:.1f} contacts per 1,000, "
        f"assisted {summary['assisted_share']:.1%}, braked {summary['braked_share']:.1%}",
    ]
    if "robots" in summary:
        touches = sum(episode["robot_contacts"] for episode in summary["episodes"])
        lines.append(f"  {summary['steps'] * STEP / 60:.1f} min for the team, {touches} contacts between robots")
    lines += [f"  {words}: {_briefly(summary[key])}" for key, words in HELP_IN_WORDS.items() if key in summary]
    for name, figures in summary.get("maps", {}).items():
        alone = f"; alone, score {figures[ALONE]['score']:.0f}" if ALONE in figures else ""
        lines.append(f"  {name}: {_briefly(figures)}{alone}")
    if summary["pose"] != "true" or abs(summary["believed_coverage"] - summary["coverage"]) > 0.001:
        lines.append(f"  the robot believed that it had swept {summary['believed_coverage']:.1%}")
    falls, runs_into = (sum(each.get(name, 0) for each in summary["episodes"]) for name in ("falls", "ran_into_movers"))
    if falls or runs_into:
        lines.append(f"  falls {falls}, runs into a mover {runs_into}")
    for episode in summary["episodes"][:LISTED]:
        prefix = f"{episode['folder']}: " if len(summary["episodes"]) > 1 else ""
        lines += [f"  {prefix}{line}" for line in describe_places(episode, with_rooms="rooms" in summary)]
    unfinished = [episode for episode in summary["episodes"] if episode["reason"] != Ending.FINISHED.value]
    for episode in unfinished[:LISTED]:
        lines.append(f"  {episode['folder']}: {episode['reason']}, {_left_in_words(episode)}")
    if len(unfinished) > LISTED:
        lines.append(f"  and {len(unfinished) - LISTED} more unfinished")
    return "\n".join(lines)
