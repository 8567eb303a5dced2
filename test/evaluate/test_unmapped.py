"""`sweeper eval --unmapped`, in PyBullet."""

import json

import numpy as np
import pytest
import yaml
from helpers import box_scene

from sweeper_rl.cli.main import main
from sweeper_rl.maps import live_map
from sweeper_rl.maps.mapfile import load_map, save_map
from sweeper_rl.maps.places_file import load_places

# The second room lies round a corner, and none of its floor shows from the start.
TWO_ROOMS = box_scene(4.6, 2.4, [(2.2, 0, 2.3, 1.6)])
PORCH = box_scene(14, 1.4, [(x, 0, x + 0.2, 0.2) for x in range(2, 14, 2)])


def job(folder, scene, flags="", name="first"):
    save_map(scene, folder / "home.yaml")
    words = f"eval --map {folder}/home.yaml --start 0.6 0.6 0 --unmapped --once --out {folder / name} {flags}"
    assert main(words.split()) == 0
    return json.loads((folder / name / "summary.json").read_text())["episodes"][0]


def path_of(folder):
    return np.loadtxt(folder / "first" / "episode_000" / "path.csv", delimiter=",", skiprows=1)[:, 1:3]


@pytest.mark.parametrize("policy", ["pretrained", "planner"])
def test_a_first_job_cleans_both_rooms_and_the_next_cleans_by_its_map(tmp_path, policy):
    first = job(tmp_path, TWO_ROOMS, f"--pose amcl --policy {policy}")
    assert first["reason"] == "finished" and first["coverage"] > 0.93
    assert first["believed_coverage"] == pytest.approx(first["coverage"], abs=0.02)
    built = tmp_path / "first" / "episode_000"
    places = load_places(built / "built_places.yaml")
    assert places.dock.pose[:2] == (0.6, 0.6) and len(places.rooms) == 2
    if policy == "pretrained":
        (tmp_path / "true.yaml").write_text(yaml.safe_dump({"version": 1, "true_map": "home.yaml"}))
        words = f"eval --map {built}/built_map.yaml --places {built}/built_places.yaml --scenario {tmp_path}/true.yaml"
        assert main(f"{words} --policy pretrained --pose amcl --once --out {tmp_path}/second".split()) == 0
        (second,) = json.loads((tmp_path / "second" / "summary.json").read_text())["episodes"]
        assert second["coverage"] > 0.93 and second["docked"]


def test_an_open_front_door_is_no_way_out(tmp_path):
    result = job(tmp_path, PORCH, "--policy pretrained --job.distance_limit 3")
    assert "distance limit" in result["reason"] and 2.6 < np.hypot(*(path_of(tmp_path) - 0.6).T).max() < 3.2


def test_the_job_ends_at_the_owners_area(tmp_path):
    result = job(tmp_path, PORCH, "--policy pretrained --job.area_limit 2")
    assert "area limit" in result["reason"] and result["coverage"] * result["area_m2"] == pytest.approx(2, abs=0.15)


def test_a_map_that_grows_too_large_ends_the_job_with_what_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr(live_map, "MAX_SPAN", 6.0)
    assert "too large" in job(tmp_path, PORCH, "--policy pretrained")["reason"]
    left, right, _, _ = load_map(tmp_path / "first" / "episode_000" / "built_map.yaml").extent
    assert 4 < right - left < 6.1


def test_a_robot_that_is_carried_off_stands_still_and_keeps_its_map(tmp_path):
    (tmp_path / "carry.yaml").write_text(yaml.safe_dump({"version": 1, "carry": {"at": 5, "to": [4.0, 0.5, 2.2]}}))
    result = job(tmp_path, TWO_ROOMS, f"--policy pretrained --pose amcl --scenario {tmp_path}/carry.yaml")
    assert result["reason"] == "lost" and np.abs(path_of(tmp_path)[-200:] - (4.0, 0.5)).max() < 0.2
    assert load_map(tmp_path / "first" / "episode_000" / "built_map.yaml").extent[0] == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize(
    ("flags", "words"), [("--world twin", "whole scans"), ("--pose coarse", "needs a map"), ("--robots 2", "a team")]
)
def test_what_needs_a_map_is_refused(tmp_path, capsys, flags, words):
    assert main(f"eval --policy planner --unmapped --out {tmp_path}/out {flags}".split()) == 2
    assert words in capsys.readouterr().err and not (tmp_path / "out").exists()
