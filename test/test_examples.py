"""Each file of examples/, run as its docstring says, with a smaller budget."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, flags

from sweeper_rl.cli.main import main
from sweeper_rl.drivers.policy_file import load_policy

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[1] / "examples"


def script(monkeypatch, name, *words):
    monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
    return runpy.run_path(str(EXAMPLES / name))


def evaluated(policy, out, steps):
    words = ["eval", "--policy", str(policy), "--world", "twin", "--episodes", "1", "--out", str(out)]
    assert main([*words, "--task.max_steps", str(steps)]) == 0
    return json.loads((out / "summary.json").read_text())


def test_own_policy(tmp_path):
    assert evaluated(f"{EXAMPLES}/own_policy.py:follow_route", tmp_path, 900)["alone"]["coverage"] > 0.15


def test_run_onnx(tmp_path, monkeypatch):
    assert main(["export", "pretrained", "--out", str(tmp_path / "policy.onnx")]) == 0
    assert script(monkeypatch, "run_onnx.py", tmp_path / "policy.onnx")["info"]["score"] > 850


def test_train_sb3(tmp_path, monkeypatch):
    from sweeper_rl.drivers.catalogue import load_driver

    names = script(monkeypatch, "train_sb3.py", 2048, tmp_path / "model.zip")
    observations = names["env"].reset()
    loaded = load_driver(str(tmp_path / "model.zip"))._policy(observations)
    assert loaded == pytest.approx(names["model"].predict(observations, deterministic=True)[0])
    assert evaluated(tmp_path / "model.zip", tmp_path / "eval", 90)["alone"]["coverage"] > 0


def test_own_network_trains_and_its_policy_needs_no_code(tmp_path):
    (copy := tmp_path / "own_network.py").write_text((EXAMPLES / "own_network.py").read_text())
    words = ["train", "--train.network", f"{copy}:Residual", *flags(TINY)]
    assert main([*words, "--steps", "700", "--out", str(tmp_path / "a")]) == 0
    first = load_policy(tmp_path / "a" / "policy.safetensors")
    assert main(["train", "--resume", "--steps", "3000", "--out", str(tmp_path / "a")]) == 0
    trained = tmp_path / "a" / "policy.safetensors"
    start = ["--train.start_from", str(trained), "--train.tuning_rate", "0"]
    assert main([*words, *start, "--steps", "1", "--out", str(tmp_path / "b")]) == 0

    copy.unlink()
    observations = np.random.default_rng(0).uniform(-1, 1, (5, 675)).astype("f4")
    resumed, carried_on = (load_policy(tmp_path / run / "policy.safetensors").outputs(observations) for run in "ab")
    assert resumed == pytest.approx(carried_on, abs=1e-5) and not np.allclose(resumed, first.outputs(observations))
    assert main(["export", str(trained), "--out", str(tmp_path / "p.onnx")]) == 0
    ours, exported = (evaluated(x, tmp_path / x.suffix, 60) for x in (trained, tmp_path / "p.onnx"))
    assert ours["alone"] == exported["alone"]
