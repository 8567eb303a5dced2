import csv
import json
import math
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import SWEEPER, TINY, config_with, flags, sweeper

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.sweep.results import median_interval, result
from sweeper_rl.sweep.runner import claimed, register_trials
from sweeper_rl.sweep.search import read_ranges, search

SMALL = flags(TINY | {"train.eval_episodes": 1})


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.05)


@pytest.mark.parametrize("count", [2, 5, 8, 20])
def test_the_interval_holds_the_median_as_often_as_it_says(count):
    intervals = [median_interval(x) for x in np.random.default_rng(0).exponential(size=(400, count))]
    held = np.mean([low <= math.log(2) <= high for low, high, _ in intervals])
    assert held == pytest.approx(intervals[0][2], abs=0.06) and (count < 5 or intervals[0][2] >= 0.9)


@pytest.mark.slow
def test_a_sweep_resumes_and_outlives_a_failed_trial(tmp_path):
    (tmp_path / "=good.yaml").write_text("train: {note: '@home'}")
    (tmp_path / "bad.yaml").write_text("train: {map: gone.yaml}")
    words = "sweep --out s --seeds 1 --jobs 2 --steps 30000 --json --configs =good.yaml bad.yaml".split() + SMALL
    folder = RunFolder(tmp_path / "s" / "=good" / "seed_0")
    with subprocess.Popen([*SWEEPER, *words], cwd=tmp_path) as process:
        wait_for(folder.read_metrics, process)
        process.terminate()
    assert process.returncode == 130 and not folder.evaluation.exists()
    begun, again = folder.metrics.read_text(), sweeper(*words, cwd=tmp_path)
    assert again.returncode == 0 and "failed: error: cannot read map" in again.stderr
    assert folder.metrics.read_text().startswith(begun) and folder.read_metrics()["steps"][-1] >= 30000
    (good, bad), summary = (
        json.loads(again.stdout)["results"],
        json.loads((folder.evaluation / "summary.json").read_text()),
    )
    assert (good["score"], summary["assisted_share"], bad["score"], bad["failed"]) == (summary["score"], 0, None, 1)
    row = next(csv.DictReader((tmp_path / "s" / "results.csv").read_text().splitlines()))
    assert (row["name"], row["note"]) == ("'=good", "'@home")


def test_a_folder_takes_one_sweep_and_one_config_for_a_name(tmp_path):
    with claimed(tmp_path, {}):
        register_trials(tmp_path / "a", config_with(), [0])
        with pytest.raises(UserError, match=r"another reward\.time"):
            register_trials(tmp_path / "a", config_with({"reward.time": -1}), [0])
        with pytest.raises(UserError, match="another sweep is running"), claimed(tmp_path, {}):
            pass
    with pytest.raises(UserError, match="another --search"), claimed(tmp_path, {"reward.time": [-1, 0]}):
        pass


class Formula:
    """Stands in for training. The score peaks where `collision` is -2, though the reward would favour 0."""

    cores = 2

    def __init__(self):
        self.started, self.running = [], []

    def start(self, trial, threads):
        score = 900 - 100 * abs(math.log(load_config(trial.config).reward.collision / -2))
        others = dict.fromkeys(("coverage", "litter", "pace90", "steps", "contacts_per_1000"), 0)
        trial.folder.evaluation.mkdir(parents=True)
        (trial.folder.evaluation / "summary.json").write_text(json.dumps({"version": 1, "score": score} | others))
        if load_config(trial.config).train.check_at:
            trial.folder.log_metrics({"check_score": max(score - 300, 1.0)})
        self.started.append(trial)
        self.running.append(trial)

    def ended(self):
        ended, self.running = self.running, []
        return ended


def test_the_search_climbs_the_score_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("sweeper_rl.sweep.runner.POLL", 0)
    config, place = config_with({"train.threads": 1}), Formula()
    base, ranges = (
        register_trials(tmp_path / "default", config, [0]),
        read_ranges(["reward.collision=-0.01:-100"], config),
    )
    groups = search(base, ranges, 20, place, None)
    scores = [result(trials)["score"] for trials in groups]
    assert np.median(scores[11:21]) > np.median(scores[1:7]) and scores[-1] == max(scores)
    assert groups[-1][0].seed == 1 and len(place.started) == 22
    assert load_config(tmp_path / "best.yaml").reward.collision == pytest.approx(-2, rel=0.3)
    assert search(base, ranges, 20, place, None) == groups and len(place.started) == 22


def test_a_search_gives_up_those_behind_the_median_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("sweeper_rl.sweep.runner.POLL", 0)
    config, place = config_with({"train.threads": 1, "train.check_at": 0.3}), Formula()
    base = register_trials(tmp_path / "default", config, [0])
    ranges = read_ranges(["reward.collision=-0.01:-100"], config)
    *groups, again = search(base, ranges, 10, place, 1)
    checks = [trials[0].check_score() for trials in groups]
    behind = [k >= 3 and check < np.median(checks[:k]) for k, check in enumerate(checks)]
    assert [result(trials)["given_up"] for trials in groups] == behind and any(behind)
    assert load_config(again[0].config).train.least_score == 0
    assert search(base, ranges, 10, place, 1) == [*groups, again]


@pytest.mark.slow
def test_a_ray_cluster_finishes_a_sweep_though_a_node_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # or Ray swaps 127.0.0.1 for the network's address
    nodes = Path(tempfile.mkdtemp())  # short, as Ray's sockets are in it too
    monkeypatch.setenv("TMPDIR", str(nodes))
    from ray.cluster_utils import Cluster  # it reads those on import

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    cluster = Cluster(True, head_node_args=node | {"include_dashboard": False, "_system_config": quick})
    try:
        doomed = cluster.add_node(**node)
        words = [
            "sweep",
            "--out",
            tmp_path / "s",
            "--seeds",
            2,
            "--steps",
            3000,
            "--address",
            cluster.address,
            "--json",
        ]
        with subprocess.Popen([*SWEEPER, *map(str, words), *SMALL], stdout=subprocess.PIPE) as process:
            wait_for(lambda: len(list(nodes.glob("*/trial/*.log"))) == 2, process)
            cluster.remove_node(doomed, allow_graceful=False)
            output = process.communicate(timeout=300)[0]
    finally:
        cluster.shutdown()
        shutil.rmtree(nodes, ignore_errors=True)
    assert json.loads(output)["results"][0]["seeds"] == 2
    assert [load_config(tmp_path / "s" / "default" / f"seed_{k}" / "config.yaml").train.seed for k in (0, 1)] == [0, 1]
