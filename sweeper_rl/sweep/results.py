"""A sweep's results: each config's median over its seeds, with an interval."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

from sweeper_rl.config.load import keys, load_config
from sweeper_rl.evaluate.summary import HELP_IN_WORDS
from sweeper_rl.files import replacing
from sweeper_rl.sweep.trial import Trial

MEASURES = "score", "coverage", "litter", "pace90", "steps", "contacts_per_1000"
CONFIDENCE = 0.9


class Interval(NamedTuple):
    low: float
    high: float
    confidence: float


def median_interval(values: Sequence[float]) -> Interval:
    """The two values that hold the true median, whatever the distribution, and how surely they do.

    That is 90 % or more from five values on. Fewer give their whole range.
    """
    ordered = sorted(values)
    count = len(values)
    rank = max(int(binom.ppf((1 - CONFIDENCE) / 2, count, 0.5)), 1)
    confidence = float(1 - 2 * binom.cdf(rank - 1, count, 0.5))
    return Interval(ordered[rank - 1], ordered[-rank], confidence)


def result(trials: list[Trial], shown: Sequence[str] = ()) -> dict[str, Any]:
    """Of one config, with the values of the keys in `shown`. Its figures are None if every trial failed."""
    summaries = [trial.summary() for trial in trials]
    finished = [summary for summary in summaries if summary]
    config = keys(load_config(trials[0].config))
    row: dict[str, Any] = {"name": trials[0].home.name, "seeds": len(finished), "failed": len(trials) - len(finished)}
    for name in MEASURES:
        values = [summary[name] for summary in finished if summary[name] is not None]  # a home has no litter
        low, high, confidence = median_interval(values) if values else (None, None, None)
        row.setdefault("confidence", confidence)
        row |= {name: float(np.median(values)) if values else None, f"{name}_low": low, f"{name}_high": high}
    row["given_up"] = sum(trial.was_given_up for trial in trials)
    for key in HELP_IN_WORDS:
        scores = [summary[key]["score"] for summary in finished if key in summary]
        row[f"score_{key}"] = float(np.median(scores)) if scores else None
    return row | {name: config[name] for name in shown} | {"note": config["train.note"]}


def write_results(rows: list[dict[str, Any]], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0].keys())
        for row in rows:
            writer.writerow(_as_text(cell) for cell in row.values())


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name or a note that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
