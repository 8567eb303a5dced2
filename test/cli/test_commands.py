import json
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from helpers import SWEEPER, TINY, box_scene, config_with, flags, sweeper
from PIL import Image

from sweeper_rl.cli.main import main
from sweeper_rl.evaluate import speed
from sweeper_rl.files import claimed_empty
from sweeper_rl.maps.mapfile import load_map, save_map
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.runs.folder import RunFolder


def test_help_imports_nothing_heavy():
    code = "import sys; from sweeper_rl.cli.main import _parser; _parser().format_help(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "argparse" in modules and not {"torch", "numba", "pybullet", "scipy"} & set(modules)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train", "--out"),
        ("train --out new --reward.colision -1", "did you mean reward.collision"),
        ("train --out new --reward.time", "has no value"),
        ("train --out new --minutes soon", "train.minutes should be a valid number"),
        ("train --out new --config gone.yaml", "no config gone.yaml"),
        ("train --out new --robot broomba", "no robot broomba"),
        ("train --out new --world ros", "sweeper up"),
        ("train --out new --map gone.yaml", "cannot read map"),
        ("train --out new --resume", "no checkpoint"),
        ("train --out full", "already holds"),
        ("eval --policy random --out full", "already holds"),
        ("eval --policy full/notes --out new", "damaged"),
        ("eval --policy gone --out new", "no policy file"),
        ("eval --policy random --out new --episodes 0", "--episodes"),
        ("eval --policy random --out new --start 1 1 0", "--map"),
        ("eval --policy random --out new --map full/m.yaml --start -1 1 0", "inside a wall"),
        ("eval --policy random --out full/notes/new", "Not a directory"),
        ("eval --policy random --out new --map full --start 1 1 0", "is for one map"),
        ("record --out new", "nothing to record"),
        ("record --policy random --out full", "already holds"),
        ("record --policy random --out new --explore 2", "--explore 0 to 1"),
        ("record --bag full/notes --out new", "give that one --map"),
        ("record --bag full/notes --map full/m.yaml --out new", "is no bag"),
        ("export planner --out a.onnx", "no network of ours"),
        ("export pretrained --out a.bin", "does not end in .onnx"),
        ("train --out new --algo bc --data full", "holds no Minari data set"),
        ("train --out new --train.network a.py", "FILE.py:NAME"),
        ("sweep --out new --stop-early", "give --search"),
        ("report full", "not a run folder"),
        ("doctor full", "not a run folder"),
        ("doctor --reward.time 1", "--cheats"),
        ("video --out a.mp4", "nothing to film"),
        ("video full --out a.mp4", "not a run folder"),
        ("video --policy random --out a.avi", "neither"),
        ("video --policy random --out gone/a.gif", "No such file"),
        ("video --policy random --out a.gif --view camera --world twin", "leave out --world"),
        ("video --policy random --out a.gif --speed 1 --task.max_steps 9000", "raise --speed"),
        ("sweep --out full", "already holds"),
        ("sweep --out new --seeds 0", "--seeds"),
        ("sweep --out new --minutes 0", "never be scored"),
        ("sweep --out new --configs classic classic", "name of its own"),
        ("sweep --out new --search reward.time=1", "two different ends"),
        ("sweep --out new --search reward.tim=0:1", "did you mean reward.time"),
        ("up train_sim out:=full", "already holds"),
        ("up train_sim minute:=1", "no argument minute"),
        ("up train_sim minutes=1", "name:=value"),
        ("up train_sim gui:=maybe", "true or false"),
        ("up run_sim policy:=full/notes", "damaged"),
        ("up run_sim map:=gone.yaml", "cannot read map"),
        ("up deploy", "missing robot and map"),
        ("up deploy robot:=neato map:=full/m.yaml start:=-1,1,0", "inside a wall"),
        ("up deploy robot:=neato map:=full/m.yaml start:=1,1", "three numbers"),
        ("up deploy robot:=neato map:=full/m.yaml policy:=full/notes", "damaged"),
        ("up calibrate robot:=neato out:=full", "exists already"),
        ("up calibrate robot:=neato clear:=0.3", "clear should be"),
        ("check --namespace 7up", "not a ROS name"),
        ("ctl", "ACTION"),
        ("ctl halt", "estop"),
        ("ctl set reward.time", "VALUE"),
        ("ctl arm --json", "--json"),
        ("ctl status --namespace 7up", "not a ROS name"),
        ("identify gone.csv --out robot.yaml", "no log gone.csv"),
        ("identify full --out robot.yaml", "no metadata.yaml"),
        ("identify full/notes --out full/notes", ".yaml"),
        ("eval --policy random --out new --pose amcl --world twin", "whole scans"),
        ("map full/m.yaml --start 9 9 0", "off the map"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(tmp_path, monkeypatch, capsys, line, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes").write_text("mine")
    save_map(box_scene(), tmp_path / "full" / "m.yaml")
    before = sorted(tmp_path.rglob("*"))
    assert main(line.split()) == 2
    out, error = capsys.readouterr()
    assert cause in error and error.count("\n") == 1 and not out
    assert sorted(tmp_path.rglob("*")) == before


def test_ctrl_c_then_resume_to_a_report(tmp_path):
    folder = RunFolder(tmp_path / "<b>run")
    command = [*SWEEPER, "train", "--out", folder.path, "--minutes", "0", *flags(TINY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not folder.read_metrics():
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert "--resume" in process.communicate(timeout=60)[0] and process.returncode == 130
    steps = folder.read_metrics()["steps"][-1]
    more = ["--steps", int(steps) + 5000, "--reward.collision", "-3e-1", "--train.eval_episodes", 1]
    result = sweeper("train", "--out", folder.path, "--resume", *more)
    assert result.returncode == 0, result.stderr
    assert "in PyBullet: score" in result.stdout and str(folder.report) in result.stdout
    iterations = folder.read_metrics()["iteration"]
    assert iterations == list(range(1, len(iterations) + 1)) and list(folder.path.glob("events.out.tfevents.*"))
    page = folder.report.read_text()
    assert page.count("data:image/png") == 8 and "reward.collision" in page
    assert "&lt;b&gt;run" in page and "<b>run" not in page and "http" not in page.split("base64")[0]


def test_grpo_without_a_config_gets_its_own_preset():
    assert 'config:="grpo_plain"' in plan("train_sim", {"algo": "GRPO"})["policy"]
    assert 'config:="default"' in plan("train_sim", {"algo": "grpo", "config": "default"})["policy"]


def test_a_launch_argument_may_be_in_scientific_notation():
    assert "train.minutes:=0.0003" in plan("train_sim", {"minutes": "3e-4"})["policy"]


def test_an_eval_folder(tmp_path):
    save_map(box_scene(2.5, 2, [(1, 1, 1.3, 1.3)]), tmp_path / "m.yaml")
    words = "--policy", "pretrained", "--map", tmp_path / "m.yaml", "--start", 0.5, 0.5, -1, "--episodes", 2, "--json"
    result = sweeper("eval", "--out", tmp_path / "e", *words)
    assert result.returncode == 0, result.stderr
    summary, folder = json.loads(result.stdout), tmp_path / "e" / "episode_001"
    assert summary == json.loads((tmp_path / "e" / "summary.json").read_text())
    assert summary["suite"] == "homes" and summary["coverage"] > 0.9
    assert summary["litter"] is summary["episodes"][0]["litter"] is None and not summary["episodes"][0]["litter_pieces"]
    assert summary["score"] == pytest.approx(np.mean([episode["score"] for episode in summary["episodes"]]))
    path = np.genfromtxt(folder / "path.csv", delimiter=",", names=True)
    assert path.dtype.names == ("t", "x", "y", "yaw", "contact") and path[0].tolist() == (0, 0.5, 0.5, -1, 0)
    assert len(path) == summary["episodes"][1]["steps"] + 1 and np.diff(path["t"]) == pytest.approx(0.1)
    assert (load_map(folder / "map.yaml").free == load_map(tmp_path / "m.yaml").free).all()
    assert Image.open(folder / "picture.png").width >= 800


@pytest.mark.parametrize(("pose", "walls"), [("amcl", 0), ("coarse", 0.03)])
def test_on_an_estimated_pose_the_belief_is_near_the_truth_but_is_not_it(tmp_path, capsys, pose, walls):
    save_map(box_scene(2.5, 2, [(1, 1, 1.3, 1.3)]), tmp_path / "m.yaml")
    words = f"eval --policy guided --map {tmp_path}/m.yaml --out {tmp_path}/e --episodes 1 --json"
    assert main([*words.split(), "--pose", pose, "--noise.walls", str(walls)]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["coverage"] > 0.93 and 0 < abs(summary["believed_coverage"] - summary["coverage"]) < 0.02
    assert summary["episodes"][0]["doubted_steps"] == 0
    true_map = load_map(tmp_path / "e" / "episode_000" / "map.yaml")
    assert np.array_equal(true_map.free, load_map(tmp_path / "m.yaml").free) == (not walls)


def test_an_evaluation_says_what_was_left_where_and_why(tmp_path, capsys):
    save_map(box_scene(3, 1.2, [(1.5, 0, 1.6, 0.4)]), tmp_path / "m.yaml")
    door = "{door: {polygon: [[1.5, 0.4], [1.6, 0.4], [1.6, 1.2], [1.5, 1.2]]}}"
    (tmp_path / "s.yaml").write_text(f"version: 1\nobstacles: {door}")
    words = f"eval --policy planner --map {tmp_path}/m.yaml --scenario {tmp_path}/s.yaml --out {tmp_path}/e"
    assert main([*words.split(), "--episodes", "1", "--start", "0.5", "0.6", "0"]) == 0
    room = json.loads((tmp_path / "e" / "summary.json").read_text())["episodes"][0]["left"][0]
    assert room["why"] == "behind a blockage" and room["x"] > 1.6 and room["area_m2"] == pytest.approx(1.6, abs=0.3)
    assert f"behind a blockage near ({room['x']:.1f}" in capsys.readouterr().out


def test_a_second_evaluation_is_kept_out_of_a_folder_that_is_still_empty(tmp_path, capsys):
    with claimed_empty(tmp_path / "e", ""):
        assert main(f"eval --policy random --world twin --out {tmp_path}/e".split()) == 2
    assert "another process is writing" in capsys.readouterr().err and not any((tmp_path / "e").iterdir())


def test_unexplored_grey_changes_the_warning_but_not_the_floor(tmp_path, capsys):
    save_map(box_scene(), tmp_path / "m.yaml")
    Image.fromarray(np.pad(np.full((60, 60), 254, np.uint8), 10, constant_values=205)).save(tmp_path / "m.png")
    text, results = (tmp_path / "m.yaml").read_text(), []
    for threshold in ("0.196", "0.25"):
        (tmp_path / "m.yaml").write_text(text.replace("0.196", threshold))
        assert main(["map", str(tmp_path / "m.yaml"), "--json", "--out", str(tmp_path / "floor.png")]) == 0
        results.append(json.loads(capsys.readouterr().out))
    assert [len(result.pop("warnings")) for result in results] == [0, 1]
    assert results[0] == results[1] and results[0]["free_m2"] == pytest.approx(9)
    assert Image.open(tmp_path / "floor.png").width == 800


@pytest.mark.slow
def test_the_speed_benchmark_reports_ratios_of_its_own_rates(monkeypatch, capsys):
    monkeypatch.setattr(speed, "Config", lambda: config_with({"train.scenes": 2}))
    monkeypatch.setattr(speed, "PPO", partial(speed.PPO, n_steps=64))  # a whole rollout takes half a minute
    assert main(["bench", "speed", "--seconds", "0.2", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["train_ratio"] == figures["decisions_per_second"] / figures["baseline_decisions_per_second"]
    assert figures["world_ratio"] == figures["twin_steps_per_second"] / figures["bullet_steps_per_second"]
