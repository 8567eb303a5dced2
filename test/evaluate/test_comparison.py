"""Folders of maps, a trained policy's two scores, and eval folders compared."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, box_scene, config_with, flags
from scipy import stats

from sweeper_rl.cli.main import main
from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.comparison import compare
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate, score_episode
from sweeper_rl.maps.map_folder import map_files
from sweeper_rl.maps.mapfile import save_map

OLD_EVALUATION = next((Path(__file__).parents[1] / "promises" / "stored" / "1.0.0").rglob("summary.json")).parent


@pytest.fixture
def maps(tmp_path):
    (tmp_path / "maps" / "<b>").mkdir(parents=True)
    save_map(box_scene(1.5, 1.5), tmp_path / "maps" / "a.YML")
    save_map(box_scene(2, 1.2), tmp_path / "maps" / "<b>" / "map.yaml")
    save_map(box_scene(), tmp_path / "maps" / "<b>" / "mask.yaml")
    (tmp_path / "maps" / "<b>" / "places.yaml").write_text("version: 1\nkeep_out_mask: mask.yaml")
    return tmp_path / "maps"


def written(folder, scores, scenes=None, seed=0):
    folder.mkdir()
    episodes = [{"scene": scene, "index": 0, "score": x} for scene, x in zip(scenes or range(99), scores, strict=False)]
    (folder / "summary.json").write_text(json.dumps({"version": 1, "seed": seed, "episodes": episodes}))
    return folder


def test_a_folder_gives_its_maps_and_no_mask(maps):
    assert list(map_files(maps)) == ["<b>/map.yaml", "a.YML"]
    (maps / "broken.yaml").write_text("image: [")
    with pytest.raises(UserError, match=r"broken\.yaml is not valid YAML"):
        map_files(maps)
    (maps / "empty").mkdir()
    with pytest.raises(UserError, match="holds no ROS map"):
        map_files(maps / "empty")


@pytest.mark.slow
def test_a_folder_is_evaluated_as_each_map_alone_and_compared(maps, tmp_path, capsys):
    def run(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    words = "eval --world twin --episodes 2 --train.threads 1 --policy".split()
    both = run(*words, "pretrained", "--map", maps, "--out", tmp_path / "both")
    one = run(*words, "pretrained", "--map", maps / "a.YML", "--out", tmp_path / "one")
    assert [episode["folder"] for episode in both["episodes"]] == [f"episode_00{k}" for k in range(4)]
    assert both["maps"]["a.YML"]["score"] == one["score"] != both["score"]
    result = run("report", tmp_path / "both", tmp_path / "one", "--out", tmp_path / "r.html")
    assert result["pairs"] == 2 and result["evaluations"][1]["differences"]["score"]["mean"] == 0

    run(*words, "random", "--task.time_allowance", 3, "--map", maps, "--out", tmp_path / "random")
    result = run("report", tmp_path / "both", tmp_path / "random", "--out", tmp_path / "r.html")
    assert result["evaluations"][1]["differences"]["score"]["high"] < 0
    assert result["notes"] == ["`task.time_allowance` differs: the default in both, 3.0 in random."]
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;/map.yaml" in page and "<b>lower</b>" in page


@pytest.mark.slow
def test_training_takes_a_folder(maps, tmp_path):
    tiny = TINY | {"train.eval_episodes": 2, "train.eval_world": "twin", "task.time_allowance": 0.5}
    assert main(["train", "--map", str(maps), "--steps", "1", "--out", str(tmp_path / "run"), *flags(tiny)]) == 0
    assert len(json.loads((tmp_path / "run" / "eval" / "summary.json").read_text())["maps"]) == 2
    assert "score of the network alone" in (tmp_path / "run" / "report.html").read_text()


def test_the_interval_is_that_of_the_paired_t_test_in_any_order(tmp_path):
    random = np.random.default_rng(0)
    first = random.normal(700, 100, 12)
    second = first + random.normal(5, 2, 12)
    folders = {"a": written(tmp_path / "a", first), "b": written(tmp_path / "b", second[::-1], range(11, -1, -1))}
    difference = compare(folders).entries[1].differences["score"]
    assert difference.estimate[1:] == pytest.approx(stats.ttest_rel(second, first).confidence_interval())
    assert difference.estimate.excludes_zero and (difference.higher, difference.lower) == (12, 0)
    with pytest.raises(UserError, match="c has no episode in common with a"):
        compare(folders | {"c": written(tmp_path / "c", first, seed=1)})


def test_an_evaluation_of_the_first_release_can_be_compared():
    assert compare({"a": OLD_EVALUATION, "b": OLD_EVALUATION}).entries[1].differences["score"].estimate.mean == 0


@pytest.mark.parametrize("recovery", [True, False])
@pytest.mark.slow
def test_a_policy_that_stands_still_is_shown_to_owe_its_score_to_recovery(tmp_path, recovery):
    (tmp_path / "idle.py").write_text("act = lambda observations: [[-1, 0]]")
    config = config_with({"recovery.enabled": recovery, "task.time_allowance": 10})
    site = home_site(config, box_scene(1.5, 1.5))
    spec = Evaluation(config, load_driver(f"{tmp_path}/idle.py:act"), tmp_path, "twin", site=site, both_ways=True)
    summary = evaluate(spec, 1)
    assert summary["alone"]["coverage"] < 0.05 and summary["with_recovery"]["coverage"] > 0.3
    assert summary["score"] == summary["with_recovery" if recovery else "alone"]["score"]
    assert "alone" not in evaluate(replace(spec, driver=load_driver("random")), 1)


def test_a_job_that_needed_no_help_is_the_same_alone(tmp_path):
    spec = Evaluation(config_with(), load_driver("pretrained"), tmp_path, "twin", both_ways=True)
    summary = evaluate(spec, 1)
    assert summary["assisted_share"] == 0 and summary["alone"]["score"] == score_episode(spec.alone(), 0)["score"]
