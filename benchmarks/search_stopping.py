"""What `sweeper sweep --search --stop-early` saves, and what it costs.

Every candidate is trained to the end. The search's rule is then replayed over many orders of those candidates.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch

from sweeper_rl.config.load import load_config
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.env.quick_score import QuickScore
from sweeper_rl.env.training import training_env
from sweeper_rl.learn.ppo import Ppo
from sweeper_rl.learn.training import CHECK_JOBS
from sweeper_rl.sweep.search import CHECK_AT, least_score

STEPS = 2_000_000
RANGES = {"collision": (-0.02, -5), "time": (-0.003, -0.3), "edge": (0.01, 1), "revisit": (-0.0005, -0.1)}
ORDERS = 1000


def train(number: int) -> dict[str, float]:
    """The preset `map`, under random weights."""
    random = np.random.default_rng(number)
    weights = {f"reward.{name}": low * (high / low) ** random.random() for name, (low, high) in RANGES.items()}
    config = load_config("map", changes=weights | {"train.threads": 1, "train.scenes": 48, "train.seed": number})
    learner, steps, scores = Ppo(config, training_env(config)), 0, {}
    for name, until, jobs in (("check", CHECK_AT * STEPS, CHECK_JOBS), ("final", STEPS, 3 * CHECK_JOBS)):
        while steps < until:
            steps += learner.iterate(config, 1 - steps / STEPS).steps
        scores[name] = QuickScore(config, jobs).of(learner.model.export())["score"]
    return scores | weights


def replay(candidates: list[dict[str, float]]) -> tuple[float, float]:
    """The share of the steps that is saved, and the score that is lost."""
    checks = [candidate["check"] for candidate in candidates]
    kept = [candidate for k, candidate in enumerate(candidates) if candidate["check"] >= least_score(checks[:k])]
    saved = (1 - CHECK_AT) * (1 - len(kept) / len(candidates))
    return saved, max(x["final"] for x in candidates) - max(x["final"] for x in kept)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument("--candidates", type=int, default=20)
    arguments = options.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(use_threads(1))
    candidates = []
    for number in range(arguments.candidates):
        file = arguments.out / f"candidate_{number}.json"
        if not file.exists():
            file.write_text(json.dumps(train(number)))
        candidates.append(json.loads(file.read_text()))

    random = np.random.default_rng(0)
    orders = (random.permutation(len(candidates)) for _ in range(ORDERS))
    saved, lost = np.transpose([replay([candidates[k] for k in order]) for order in orders])
    checks, finals = ([candidate[name] for candidate in candidates] for name in ("check", "final"))
    low, middle, high = np.quantile(saved, [0.025, 0.5, 0.975])
    correlation = np.corrcoef(checks, finals)[0, 1]
    print(f"Final scores {min(finals):.0f} to {max(finals):.0f}; correlation with the check {correlation:.2f}.")
    print(f"Steps saved: {middle:.0%} ({low:.0%} to {high:.0%} in 95 % of the orders).")
    print(f"The best is kept in {(lost == 0).mean():.0%} of the orders; the mean loss is {lost.mean():.1f} points.")


if __name__ == "__main__":
    main()
