import shlex
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import TINY, box_scene, config_with, flags
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sweeper_rl.cli.main import INTERRUPTED, main
from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.config.load import changed, load_config, save_config
from sweeper_rl.drivers.catalogue import BEST, PRETRAINED
from sweeper_rl.errors import UserError
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.report.conclusion import train
from sweeper_rl.report.page import write_report
from sweeper_rl.runs.folder import RunFolder

CONFIG = config_with(TINY, {"train.steps": 6000})
CUTTING = {f"stopping.{name}": True for name in RULE_NAMES} | {"stopping.against": "last_batch", "stopping.warmup": 1}
GRPO = {"train.algo": "grpo", "grpo.groups": 3, "grpo.size": 6}
LIVED_IN = {"train.lived_in_share": 1}


def finish(training):
    while training.share_left:
        training.iterate()
    training.close()
    return {name: tensor.tolist() for name, tensor in load_file(training.folder.policy).items()}


@pytest.mark.parametrize(
    "changes",
    [{}, CUTTING, CUTTING | GRPO, LIVED_IN, LIVED_IN | GRPO],
    ids=["ppo", "ppo cutting", "grpo cutting", "ppo lived in", "grpo lived in"],
)
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, changes):
    config = changed(CONFIG, changes)
    whole, folder = RunFolder(tmp_path / "a"), RunFolder(tmp_path / "b")
    expected, killed = finish(Training(config, whole)), Training(config, folder)
    for k in range(5):
        killed.iterate()
        if k == 2:
            killed.save()
    killed._held.close()  # as the death of its process would
    with folder.metrics.open("a") as file:
        file.write("6,0.3")
    folder.changes.write_text('{"name": "rew')
    assert finish(Training(config, folder, resume=True)) == expected
    assert not folder.changes.read_text()
    assert folder.read_metrics()["steps"] == whole.read_metrics()["steps"]


def test_a_live_weight_counts_from_the_next_iteration_and_is_recorded(tmp_path):
    folder = RunFolder(tmp_path)
    training = Training(CONFIG, folder)
    before = training.iterate()
    training.change({"reward.time": -2, "reward.edge": CONFIG.reward.edge})
    after = training.iterate()
    training.close()
    assert (before["reward/time"], after["reward/time"]) == pytest.approx((CONFIG.reward.time, -2))
    (change,) = folder.read_changes()
    assert [change[key] for key in ("name", "old", "new", "step")] == [
        "reward.time",
        CONFIG.reward.time,
        -2,
        before["steps"],
    ]
    assert load_config(changes=folder.resumed_changes({}), base=load_config(folder.config)) == training.config


@pytest.mark.parametrize("changes", [{}, GRPO], ids=["ppo", "grpo"])
def test_rules_switched_on_live_cut_and_are_reported(tmp_path, changes):
    training = Training(changed(CONFIG, changes | {"train.steps": 12_000}), RunFolder(tmp_path))
    assert not training.iterate()["cut_share"] > 0
    training.change(CUTTING)
    finish(training)
    last = {name: values[-1] for name, values in training.folder.read_metrics().items()}
    assert 0 < last["cut_share"] == pytest.approx(sum(last[f"cut/{name}"] for name in RULE_NAMES))
    assert last["length_share"] < 1
    write_report([training.folder], training.folder.report)
    assert "Early stopping" in training.folder.report.read_text()


def test_what_is_refused_leaves_the_run_alone(tmp_path):
    folder = RunFolder(tmp_path)
    training = Training(CONFIG, folder)
    with pytest.raises(UserError, match="another process"):
        Training(CONFIG, RunFolder(tmp_path), resume=True)
    training.close()
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match="already holds"):
        Training(CONFIG, folder)
    with pytest.raises(UserError, match=r"train\.robots cannot change"):
        Training(changed(CONFIG, {"train.robots": 3}), folder, resume=True)
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}
    folder.checkpoint.write_bytes(files[folder.checkpoint][:-9])
    with pytest.raises(UserError, match="damaged"):
        Training(CONFIG, folder, resume=True)


@pytest.mark.parametrize(
    ("preset", "world", "steps"), [("default", "bullet", 24), ("classic", "twin", 256), ("classic_tuned", "twin", 1266)]
)
def test_other_worlds_and_presets_train(tmp_path, preset, world, steps):
    training = Training(load_config(preset, changes=TINY | {"train.world": world}), RunFolder(tmp_path))
    before = load_file(training.folder.policy)["weight.0"]
    assert training.iterate()["steps"] == steps
    training.close()
    assert (load_file(training.folder.policy)["weight.0"] != before).any()


@pytest.mark.parametrize(
    ("changes", "shipped"),
    [({}, BEST), ({"policy.observation": "map"}, PRETRAINED), ({"train.start_from": str(PRETRAINED)}, PRETRAINED)],
)
def test_a_map_is_fine_tuned_from_the_shipped_policy(tmp_path, changes, shipped):
    save_map(box_scene(), tmp_path / "m.yaml")
    on_map = {"train.map": str(tmp_path / "m.yaml"), "train.robots": 4}
    Training(config_with(on_map, changes), folder := RunFolder(tmp_path / "run")).close()
    started = load_file(folder.policy)
    assert all(np.allclose(started[name], tensor, atol=1e-6) for name, tensor in load_file(shipped).items())
    for config in (load_config(folder.config), config_with(on_map, changes)):  # as the command and a node resume
        Training(config, folder, resume=True).close()
    with pytest.raises(UserError, match="another observation or network"):
        Training(config_with(TINY, {"train.start_from": "pretrained"}), RunFolder(tmp_path / "other"))


@pytest.mark.parametrize(("least", "iterations"), [(0, 4), (900, 2)])
def test_a_run_below_its_least_score_ends_at_the_check_and_stays_ended(tmp_path, least, iterations):
    config = config_with(TINY, {"train.steps": 2900, "train.check_at": 0.4, "train.least_score": least})
    finish(Training(config, folder := RunFolder(tmp_path)))
    finish(Training(config, folder, resume=True))
    first, *later = folder.read_metrics()["check_score"]
    assert np.isnan(first) and len(later) == iterations - 1 and 0 < later[0] == later[-1] < 900


def test_a_run_that_stored_a_relative_start_from_resumes_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(PRETRAINED.parent)
    as_typed = changed(config_with({"train.scenes": 1, "train.robots": 4}), {"train.start_from": PRETRAINED.name})
    Training(as_typed, folder := RunFolder(tmp_path / "run")).close()
    monkeypatch.chdir(tmp_path)
    resumed = Training(load_config(folder.config), folder, resume=True)
    resumed.close()
    assert resumed.counters.tuning


def test_the_resume_hint_can_be_pasted_into_a_shell(tmp_path, monkeypatch, capsys):
    out = tmp_path / "Ann's run; $HOME"
    monkeypatch.setattr("sweeper_rl.cli.train.StopRequest", lambda interrupts: SimpleNamespace())  # true: stop at once
    assert main(["train", "--out", str(out), *flags(TINY)]) == INTERRUPTED
    hint = capsys.readouterr().out.partition("Carry on with: ")[2]
    assert shlex.split(hint) == ["sweeper", "train", "--out", str(out), "--resume"]


def test_the_real_task_is_learned(tmp_path):
    changes = {"train.steps": 600_000, "train.robots": 64, "train.minibatch": 512, "task.max_steps": 300}
    training = Training(config_with(TINY, changes, {"train.hidden": "64,64"}), RunFolder(tmp_path))
    finish(training)
    swept = training.folder.read_metrics()["term/new_cell"]
    assert sum(swept[-10:]) > 1.5 * sum(swept[5:15])


@pytest.mark.parametrize("name", [".checkpoint.safetensors.part", ".policy.safetensors.part", "metrics.csv", "events"])
def test_a_full_disk_is_named_and_the_run_resumes_to_the_same_weights(tmp_path, name):
    config, folder = changed(CONFIG, {"train.checkpoint_seconds": 0}), RunFolder(tmp_path / "b")
    expected, training = finish(Training(config, RunFolder(tmp_path / "a"))), Training(config, folder)
    training.iterate()
    path = next(folder.path.glob(f"{name}*"), folder.path / name)
    kept = path.rename(tmp_path / "kept") if path.exists() else None
    path.symlink_to("/dev/full")
    with pytest.raises(UserError, match=r"No space left.*resume"):
        train(training, lambda _: True)
    if kept:
        kept.replace(path)
    assert finish(Training(config, folder, resume=True)) == expected


@pytest.mark.parametrize("resume", [True, False])
def test_a_run_cut_off_before_its_first_checkpoint_starts_again(tmp_path, resume):
    folder = RunFolder(tmp_path)
    folder.config.write_text("a user's own")
    with pytest.raises(UserError, match="no checkpoint" if resume else "already holds"):
        Training(CONFIG, folder, resume)
    with folder.claimed():
        save_config(CONFIG, folder.config)
        (tmp_path / ".checkpoint.safetensors.part").write_text("half")
        with pytest.raises(UserError, match="another process"):
            Training(CONFIG, RunFolder(tmp_path), resume)
    finish(Training(CONFIG, folder, resume))
    assert folder.read_metrics()["steps"][-1] >= CONFIG.train.steps


def test_tensorboard_shows_each_iteration_once_after_a_resume(tmp_path):
    training = Training(CONFIG, folder := RunFolder(tmp_path))
    training.iterate()
    training._held.close()
    finish(Training(CONFIG, folder, resume=True))
    shown, metrics = EventAccumulator(str(tmp_path)).Reload().Scalars("reward"), folder.read_metrics()
    assert [x.step for x in shown] == metrics["steps"] and [x.value for x in shown] == pytest.approx(metrics["reward"])
