"""`sweeper sweep`."""

import json
import sys
from argparse import Namespace
from contextlib import closing, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import Any

from sweeper_rl.cli.main import INTERRUPTED
from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.signals import StopRequest
from sweeper_rl.sweep.local import Local, Place
from sweeper_rl.sweep.results import result, write_results
from sweeper_rl.sweep.runner import RULES, claimed, register_trials, run_trials
from sweeper_rl.sweep.search import CHECK_AT, Ranges, read_ranges, search
from sweeper_rl.task.user_terms import Terms

LIMIT = 1000  # of seeds, candidates and jobs


def run(arguments: Namespace) -> int:
    counts = arguments.seeds, arguments.candidates, arguments.jobs
    if not all(count is None or 1 <= count <= LIMIT for count in counts):
        raise UserError(f"--seeds, --candidates and --jobs should be 1 to {LIMIT:,}; correct them")
    configs = _configs(arguments)
    out = arguments.out.expanduser()
    first = next(iter(configs.values()))
    ranges = read_ranges(arguments.search, first)
    seeds = range(first.train.seed, first.train.seed + arguments.seeds)
    if ranges and len(configs) > 1:
        raise UserError("a search varies one config; give only one")
    StopRequest(interrupts=True)
    try:
        # Ray prints its news, such as a lost node, to standard output.
        with redirect_stdout(sys.stderr), closing(_place(arguments.address)) as place, claimed(out, ranges):
            groups = [register_trials(out / name, config, seeds) for name, config in configs.items()]
            if ranges:
                groups = search(groups[0], ranges, arguments.candidates, place, arguments.jobs)
            else:  # by seed, so that a sweep cut short has something of every config
                by_seed = chain.from_iterable(zip(*groups, strict=True))
                run_trials(by_seed, len(groups) * len(seeds), place, arguments.jobs)
            rows = [result(trials, list(ranges)) for trials in groups]
            write_results(rows, out / "results.csv")
    except KeyboardInterrupt:
        print("Stopped. The same command carries on.", file=sys.stderr)
        return INTERRUPTED
    if arguments.json:
        print(json.dumps({"results": rows}))
    else:
        print(_table(rows, ranges))
        print(f"Results: {out / 'results.csv'}")
    return 0 if any(row["seeds"] for row in rows) else 1


def _configs(arguments: Namespace) -> dict[str, Config]:
    """By the name of each one's folder."""
    flags = vars(arguments)
    budget = {f"train.{name}": flags[name] for name in ("minutes", "steps") if flags[name]}
    if arguments.stop_early:
        if not arguments.search:
            raise UserError("--stop-early gives up poor candidates of a search; give --search, or leave it out")
        budget["train.check_at"] = CHECK_AT
    base = load_config(arguments.config)
    configs = {}
    for source in arguments.configs or [arguments.config or "default"]:
        name = Path(source).stem.lstrip(".")
        if not name or name in configs:
            raise UserError(f"{source} needs a name of its own, for its folder; rename it")
        config = load_config(source, arguments.robot, RULES | budget | arguments.changes, base)
        if not (config.train.eval_episodes and (config.train.minutes or config.train.steps)):
            raise UserError(f"{name} would never be scored; give it a budget, and train.eval_episodes")
        Terms(config)  # refuses a faulty file of reward terms
        configs[name] = config
    return configs


def _place(address: str | None) -> Place:
    if not address:
        return Local()
    from sweeper_rl.sweep.cluster import Cluster

    return Cluster(address)


def _table(rows: list[dict[str, Any]], ranges: Ranges) -> str:
    width = max(len(row["name"]) for row in rows)
    return "\n".join(f"{row['name']:{width}}  {_describe(row, ranges)}" for row in rows)


def _describe(row: dict[str, Any], ranges: Ranges) -> str:
    parts = []
    if row["seeds"]:
        interval = "one seed"
        if row["seeds"] > 1:
            interval = f"{row['score_low']:.0f} to {row['score_high']:.0f}, {row['confidence']:.0%} sure"
        parts.append(f"score {row['score']:.0f} ({interval}), swept {row['coverage']:.0%}")
    if row["score_alone"] is not None:
        parts.append(f"alone {row['score_alone']:.0f}, with recovery {row['score_with_recovery']:.0f}")
    if row["given_up"]:
        parts.append(f"{row['given_up']} given up early")
    if row["failed"]:
        parts.append(f"{row['failed']} failed")
    parts += [f"{name} {row[name]:.3g}" for name in ranges]
    return ", ".join(parts)
