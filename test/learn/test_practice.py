import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import box_scene, config_with, rectangle

from sweeper_rl.cli.main import main
from sweeper_rl.drivers.catalogue import BEST, load_driver
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.drivers.practised import Practice, fingerprint, read_practice
from sweeper_rl.env.one_home import on_other_days, trial_episodes
from sweeper_rl.env.trial import Trial
from sweeper_rl.learn import practice
from sweeper_rl.learn.practice import Practising, is_surely_sooner, practice_config
from sweeper_rl.maps.mapfile import load_map, save_map

SCENE = box_scene(3, 2.5, [(1.5, 1, 1.8, 1.4)])
SHIPPED = load_policy(BEST)


def clumsy(liking=25):
    """The shipped network with a liking for slow driving, which a little practice undoes."""
    *hidden, (weight, bias) = SHIPPED.layers
    return replace(SHIPPED, layers=[*hidden, (weight, bias + liking * (SHIPPED.menu[:, 0] < 0))])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    save_map(SCENE, folder / "map.yaml")
    save_map(box_scene(3, 2.5), folder / "other.yaml")
    places = {"version": 1, "dock": {"x": 0.4, "y": 0.5, "yaw": 3.14}, "keep_out": {"rug": rectangle(2.4, 0, 3, 1)}}
    (folder / "places.yaml").write_text(json.dumps(places))
    words = ["--places", str(folder / "places.yaml"), "--minutes", "0.001", "--train.threads", "1"]
    assert main(["practice", "--map", str(folder / "map.yaml"), "--out", str(folder / "practice"), *words]) == 0
    return folder


def evaluate(home, out, *words, policy="practice"):
    short = ["--world", "twin", "--episodes", "1", "--task.time_allowance", "0.1"]
    return main(["eval", "--policy", str(home / policy), "--out", str(out), *short, *map(str, words)])


def test_too_short_a_practice_drives_as_guided_does(home, tmp_path):
    assert np.array_equal(load_driver(str(home / "practice")).network.layers[0][0], SHIPPED.layers[0][0])
    save_map(load_map(home / "map.yaml"), tmp_path / "saved again.yaml")
    assert evaluate(home, tmp_path / "out", "--map", tmp_path / "saved again.yaml") == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--map", "other.yaml"], "map.yaml as it was then"),
        ([], "map.yaml as it was then"),
        (["--map", "map.yaml", "--robot", "neato"], "radius is 0.17 and not 0.22"),
    ],
)
def test_another_map_or_robot_is_refused_by_name(home, tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(home)
    assert evaluate(home, tmp_path / "out", *words) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_launch_refuses_another_map_too(home, capsys):
    policy = f"policy:={home / 'practice'}"
    assert main(["up", "run_sim", policy, f"map:={home / 'map.yaml'}", "--plan"]) == 0
    assert main(["up", "run_sim", policy, f"map:={home / 'other.yaml'}", "--plan"]) == 2
    assert "practise on this one" in capsys.readouterr().err


@pytest.mark.parametrize(("text", "cause"), [("{", "is not as"), ('{"version": 2}', "upgrade it"), (None, "holds no")])
def test_a_damaged_folder_is_named(home, tmp_path, capsys, text, cause):
    record = shutil.copytree(home / "practice", tmp_path / "copy") / "practice.json"
    record.write_text(text) if text else record.unlink()
    assert evaluate(tmp_path, tmp_path / "out", "--map", home / "map.yaml", policy="copy") == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--minutes", "0"], "--minutes"),
        (["--minutes", "nan"], "--minutes"),
        (["--start", "1.6", "1.2", "0"], "inside a wall"),
        (["--train.hidden", "8"], "fixed by the shipped network"),
        (["--config", "classic"], "fixed by the shipped network"),
    ],
)
def test_a_mistake_makes_no_folder(home, tmp_path, capsys, words, cause):
    assert main(["practice", "--map", str(home / "map.yaml"), "--out", str(tmp_path / "out"), *words]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_trial_cuts_a_hopeless_network_before_its_jobs_end():
    config, rng = config_with(), np.random.default_rng(0)
    sites = on_other_days(config, SCENE, None, 1, rng)
    assert sites[1].floor.area != sites[0].floor.area
    trial = Trial(config, sites, trial_episodes(config, sites, None, 4, rng))
    shipped = trial.run(SHIPPED)
    assert np.array_equal(trial.run(SHIPPED), shipped) and not is_surely_sooner(shipped, shipped)
    assert is_surely_sooner(shipped, trial.run(clumsy()))
    assert trial.run(clumsy(), to_beat=shipped.mean()) is None


def test_only_a_better_round_is_kept_and_an_interruption_loses_nothing(tmp_path, monkeypatch):
    candidates = iter([SHIPPED, clumsy(), clumsy()])
    monkeypatch.setattr(Practising, "_fine_tune", lambda *_: next(candidates))
    monkeypatch.setattr(practice, "MOST_JOBS", 12)
    record = Practice(map="map.yaml", map_fingerprint=fingerprint(SCENE))
    config = practice_config(config_with({"train.threads": 1}), SHIPPED)
    Practising(config, clumsy(), SCENE, None, record, tmp_path).run(10_000, lambda _: record.rounds < 2)
    stored = read_practice(tmp_path)
    assert (stored.rounds, stored.rounds_kept) == (2, 1) and stored.minutes_after < stored.minutes_before
    assert np.array_equal(load_driver(str(tmp_path)).network.layers[-1][1], SHIPPED.layers[-1][1])


@pytest.mark.slow
def test_fine_tuning_mends_a_clumsy_network(tmp_path, monkeypatch):
    monkeypatch.setattr(practice, "MOST_JOBS", 12)
    monkeypatch.setattr(practice, "LONGEST_ROUND", 10_000)
    ticks = iter(range(10**9))  # a clock that counts its readings, so that the machine's speed does not matter
    monkeypatch.setattr(practice, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    record = Practice(map="map.yaml", map_fingerprint=fingerprint(SCENE))
    config = practice_config(config_with({"train.threads": 1}), SHIPPED)
    Practising(config, clumsy(10), SCENE, None, record, tmp_path).run(320, lambda _: not record.rounds)
    assert record.rounds_kept == 1 and record.minutes_after < 0.96 * record.minutes_before
