import numpy as np
import pytest
from helpers import QUIET, TINY, config_with, drive, started

from sweeper_rl.cli.main import main
from sweeper_rl.config.load import changed, load_config
from sweeper_rl.errors import UserError
from sweeper_rl.learn.training import Training
from sweeper_rl.report.page import write_report
from sweeper_rl.runs.folder import RunFolder

METRES = "def metres(step):\n    return 0.1 * step.speed * step.time\n"


def test_a_term_reads_the_robot(tmp_path):
    (tmp_path / "t.py").write_text(METRES + "def near(step):\n    return step.ranges.min(axis=1) * step.time\n")
    own = {"task.terms": str(tmp_path / "t.py"), "reward.metres": 1, "reward.near": 0}
    env = started(changes=QUIET | own, start=(0.6, 2, 0))
    assert drive(env, 0, 0, 1)[-1] == pytest.approx(3 * 0.6, abs=0.05)
    assert drive(env, 0.4, 0, 10)[-2] == pytest.approx(env.jobs["path"][0], rel=0.1)


@pytest.mark.parametrize("algo", [{}, {"train.algo": "grpo", "grpo.groups": 3}], ids=["ppo", "grpo"])
def test_a_term_is_weighted_live_resumed_and_reported_without_its_file(tmp_path, algo):
    (tmp_path / "t.py").write_text(METRES)
    (tmp_path / "c.yaml").write_text("task: {terms: t.py}\nreward: {Metres: 2}\n")
    config, folder = load_config(tmp_path / "c.yaml", changes=TINY | algo), RunFolder(tmp_path / "run")
    training = Training(config, folder)
    before = training.iterate()
    training.change({"reward.metres": -1})
    training.close()
    with pytest.raises(UserError, match=r"reward\.other cannot change"):
        Training(changed(config, {"reward.other": 1}), folder, resume=True)
    training = Training(load_config(folder.config, changes=folder.resumed_changes({})), folder, resume=True)
    after = training.iterate()
    training.close()
    assert before["reward/metres"] == pytest.approx(2 * before["term/metres"]) and before["term/metres"] > 0
    assert after["reward/metres"] == pytest.approx(-after["term/metres"])
    (tmp_path / "t.py").write_text("raise SystemExit")
    write_report([folder], folder.report)
    assert "metres&nbsp;-1" in folder.report.read_text()


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("def mine(step):\n    return step.sped", "mine", "raises AttributeError on line 2"),
        ("def mine(step):\n    return step.remove / step.detect", "mine", "returns NaN"),
        ("def mine(step):\n    return 1.0", "mine", "returns the shape ()"),
        ("def mine(step):\n    return step.speed[:1]", "mine", "returns the shape (1,), not (3,)"),
        ("def mine(step):\n    step.speed *= 2", "mine", "read-only"),
        ("def mine(step)", "mine", "SyntaxError"),
        (METRES, "meters", "did you mean reward.metres"),
        (METRES, "colision", "did you mean reward.collision"),
        (METRES, "_metres", "another name"),
        (METRES, "time", "has a weight"),
    ],
)
def test_a_bad_term_is_named_before_training(tmp_path, monkeypatch, capsys, source, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.py").write_text(source)
    assert main(["train", "--out", "run", "--task.terms", "t.py", f"--reward.{name}", "1"]) == 2
    error = capsys.readouterr().err
    assert cause in error and error.count("\n") == 1 and not (tmp_path / "run").exists()


def test_a_term_that_fails_later_is_named_too(tmp_path):
    (tmp_path / "t.py").write_text("import numpy\ndef late(step):\n    return numpy.log(1.5 - step.x)\n")
    env = started(changes={"task.terms": str(tmp_path / "t.py"), "reward.late": 1})
    assert np.isfinite(drive(env, 0.5, 0, 1)).all()
    with pytest.raises(UserError, match="the term late"):
        drive(env, 0.5, 0, 10)


def test_an_own_weight_is_checked_like_any():
    with pytest.raises(UserError, match=r"reward\.mine should be a valid number"):
        config_with({"task.terms": "t.py", "reward.mine": "lots"})
