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
from sweeper_rl.sweep.runner import RULES, claimed, enter, run_trials
from sweeper_rl.sweep.search import Ranges, read_ranges, search
from sweeper_rl.task.user_terms import Terms

LIMIT = 1000  # of seeds, candidates and jobs


def run(arguments: Namespace) -> int:
    if not all(
        1 <= count <= LIMIT for count in (arguments.seeds, arguments.candidates, arguments.jobs) if count is not None
    ):
        raise UserError(f"--seeds, --candidates and --jobs should be 1 to {LIMIT:,}; correct them")
    configs, out = _configs(arguments), arguments.out.expanduser()
    first = next(iter(configs.values()))
    ranges, seeds = read_ranges(arguments.search, first), range(first.train.seed, first.train.seed + arguments.seeds)
    if ranges and len(configs) > 1:
        raise UserError("a search varies one config; give only one")
    StopRequest(interrupts=True)
    try:
        # Ray prints its news, such as a lost node, to standard output.
        with redirect_stdout(sys.stderr), closing(_place(arguments.address)) as place, claimed(out, ranges):
            groups = [enter(out / name, config, seeds) for name, config in configs.items()]
            if ranges:
                groups = search(groups[0], ranges, arguments.candidates, place, arguments.jobs)
            else:  # by seed, so that a sweep cut short has something of every config
                run_trials(chain(*zip(*groups, strict=True)), len(groups) * len(seeds), place, arguments.jobs)
            rows = [result(trials, list(ranges)) for trials in groups]
            write_results(rows, out / "results.csv")
    except KeyboardInterrupt:
        print("Stopped. The same command carries on.", file=sys.stderr)
        return INTERRUPTED
    print(
        json.dumps({"results": rows}) if arguments.json else f"{_table(rows, ranges)}\nResults: {out / 'results.csv'}"
    )
    return 0 if any(row["seeds"] for row in rows) else 1


def _configs(arguments: Namespace) -> dict[str, Config]:
    budget = {f"train.{name}": value for name in ("minutes", "steps") if (value := getattr(arguments, name))}
    base, configs = load_config(arguments.config), {}
    for source in arguments.configs or [arguments.config or "default"]:
        if (name := Path(source).stem.lstrip(".")) in configs or not name:
            raise UserError(f"{source} needs a name of its own, for its folder; rename it")
        config = configs[name] = load_config(source, arguments.robot, RULES | budget | arguments.changes, base)
        if not (config.train.eval_episodes and (config.train.minutes or config.train.steps)):
            raise UserError(f"{name} would never be scored; give it a budget, and train.eval_episodes")
        Terms(config)
    return configs


def _place(address: str | None) -> Place:
    if not address:
        return Local()
    from sweeper_rl.sweep.cluster import Cluster

    return Cluster(address)


def _table(rows: list[dict[str, Any]], ranges: Ranges) -> str:
    width, lines = max(len(row["name"]) for row in rows), []
    for row in rows:
        parts = [f"{row['failed']} failed"] * bool(row["failed"]) + [f"{name} {row[name]:.3g}" for name in ranges]
        if row["seeds"]:
            interval = f"{row['score_low']:.0f} to {row['score_high']:.0f}, {row['confidence']:.0%} sure"
            interval = interval if row["seeds"] > 1 else "one seed"
            parts.insert(0, f"score {row['score']:.0f} ({interval}), swept {row['coverage']:.0%}")
        lines.append(f"{row['name']:{width}}  {', '.join(parts)}")
    return "\n".join(lines)
