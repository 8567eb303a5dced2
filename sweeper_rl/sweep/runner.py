"""A sweep's folder, and the loop that keeps every core at work in it."""

import fcntl
import json
import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sweeper_rl.config.load import flatten, keys, load_config, save_config
from sweeper_rl.config.older import implied_keys
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, read_yaml, replacing, require_empty
from sweeper_rl.sweep.local import Place
from sweeper_rl.sweep.trial import Trial, config_file
from sweeper_rl.terminal import progress

SWEEP_VERSION = 1
POLL = 0.2  # s
# With recovery on, the best weights would be those that leave the job to the planner.
RULES = {"train.threads": 1, "train.eval_world": "twin", "train.eval_episodes": 20, "recovery.enabled": False}


@contextmanager
def claimed(out: Path, search: Mapping[str, Any]) -> Iterator[None]:
    """Hold a new folder, or one of an earlier sweep with the same search."""
    marker = out / "sweep.json"
    if not marker.exists():
        require_empty(out, "choose another --out")
        out.mkdir(parents=True, exist_ok=True)
        with replacing(marker) as scratch:
            scratch.write_text(json.dumps({"version": SWEEP_VERSION, "search": search}))
    with marker.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stored = json.load(file)
            version = stored["version"]
            searched = stored["search"]
        except BlockingIOError:
            raise UserError(f"another sweep is running in {out}; stop it, or choose another --out") from None
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{marker} is not as the sweep wrote it; restore the original") from None
        check_version(version, SWEEP_VERSION, marker)
        if searched != search:
            raise UserError(f"{out} holds a sweep with another --search; repeat that, or choose another --out")
        yield


def register_trials(home: Path, config: Config, seeds: Iterable[int]) -> list[Trial]:
    """A config's trials. Earlier results are kept only for the very same config."""
    path = config_file(home)
    if path.exists():
        stored = keys(load_config(path))
        wanted = keys(config) | implied_keys(flatten(read_yaml(path, "config")))  # an older sweep goes on as it began
        different = [name for name in stored | wanted if stored.get(name) != wanted.get(name)]
        if different:
            raise UserError(f"{home} was begun with another {different[0]}; repeat that, or choose another --out")
    else:
        home.mkdir(exist_ok=True)
        save_config(config, path)
    return [Trial(home, seed) for seed in seeds]


def run_trials(trials: Iterable[Trial], total: int, place: Place, jobs: int | None = None) -> None:
    """Those that have not finished. The next is drawn only once a core is free, so it may depend on results."""
    waiting = iter(trials)
    running: dict[Trial, int] = {}  # with each one's threads
    done = 0
    with progress("sweeping") as show:
        while done < total:
            has_room = len(running) < jobs if jobs else sum(running.values()) < max(place.cores, 1)
            trial = next(waiting, None) if has_room else None
            if trial:
                if trial.summary():
                    done += 1
                else:
                    running[trial] = load_config(trial.config).train.threads or place.cores
                    place.start(trial, running[trial])
                continue
            time.sleep(POLL)
            for trial in place.ended():
                del running[trial]
                done += 1
                if not trial.summary():
                    logging.warning(f"{trial.folder.path} failed: {trial.last_log_line()}")
                show(done / total, f"{done} of {total} trials")
