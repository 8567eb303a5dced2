"""Run folders with made-up metrics, for what only reads them."""

import math

from helpers import config_with

from sweeper_rl.config.load import save_config
from sweeper_rl.runs.folder import RunFolder

HEALTHY = {
    "score": 850, "litter": 0.99, "coverage": 0.95, "episode_steps": 1700, "contacts_per_1000": 5, "finished": 0.9,
    "entropy": 0.3, "speed": 0.8, "turn": 0.3, "cut_share": math.nan,
}  # fmt: skip
AMOUNTS = {
    "detect": 0.06, "sweep": 0.012, "remove": 0.012, "new_cell": 0.85, "progress": 6e-4, "streak": 0.15, "revisit": 0.4,
    "collision": 0.005, "time": 1, "complete": 5e-4, "edge": 0.04, "loiter": 0.02, "approach": 0.002,
}  # fmt: skip


def made_run(path, settings=None, figures=None, rows=50):
    """`figures` replace those of a healthy run. A pair goes from its first number to its second."""
    config, folder = config_with(settings or {}), RunFolder(path)
    with folder.claimed():
        save_config(config, folder.config)
    columns = HEALTHY | {f"term/{name}": amount for name, amount in AMOUNTS.items()} | (figures or {})
    for k in range(1, rows + 1):
        row = {name: x[0] + (x[1] - x[0]) * k / rows if isinstance(x, tuple) else x for name, x in columns.items()}
        paid = {f"reward/{name}": weight * row[f"term/{name}"] for name, weight in config.reward}
        row |= paid | {f"weight/{name}": weight for name, weight in config.reward} | {"reward": sum(paid.values())}
        folder.log_metrics({"steps": 1000 * k, "decisions": 300 * k, "seconds": k} | row)
    return folder
