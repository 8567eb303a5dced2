import pytest
from helpers import TINY, box_scene, config_with
from safetensors.numpy import load_file

from sweeper_rl.config.load import changed, load_config
from sweeper_rl.control.drivers import PRETRAINED
from sweeper_rl.core.mapfile import save_map
from sweeper_rl.errors import UserError
from sweeper_rl.learn.run_folder import RunFolder
from sweeper_rl.learn.training import Training

CONFIG = config_with(TINY, {"train.steps": 6000})


def finish(training):
    while training.share_left:
        training.iterate()
    training.close()
    return {name: tensor.tolist() for name, tensor in load_file(training.folder.policy).items()}


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    whole, folder = RunFolder(tmp_path / "a"), RunFolder(tmp_path / "b")
    expected, killed = finish(Training(CONFIG, whole)), Training(CONFIG, folder)
    for k in range(5):
        killed.iterate()
        if k == 2:
            killed.save()
    folder.release()
    with folder.metrics.open("a") as file:
        file.write("6,0.3")
    assert finish(Training(CONFIG, folder, resume=True)) == expected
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


@pytest.mark.parametrize(("preset", "world", "steps"), [("default", "bullet", 24), ("classic", "twin", 256)])
def test_other_worlds_and_presets_train(tmp_path, preset, world, steps):
    training = Training(load_config(preset, changes=TINY | {"train.world": world}), RunFolder(tmp_path))
    before = load_file(training.folder.policy)["weight.0"]
    assert training.iterate()["steps"] == steps
    training.close()
    assert (load_file(training.folder.policy)["weight.0"] != before).any()


def test_a_map_is_fine_tuned_from_the_shipped_policy(tmp_path):
    save_map(box_scene(), tmp_path / "m.yaml")
    on_map = {"train.map": str(tmp_path / "m.yaml"), "train.robots": 4}
    Training(config_with(on_map), RunFolder(tmp_path / "run")).close()
    assert (load_file(tmp_path / "run" / "policy.safetensors")["weight.1"] == load_file(PRETRAINED)["weight.1"]).all()
    with pytest.raises(UserError, match="another observation or network"):
        Training(config_with(TINY, {"train.start_from": "pretrained"}), RunFolder(tmp_path / "other"))


def test_the_real_task_is_learned(tmp_path):
    changes = {"train.steps": 600_000, "train.robots": 64, "train.minibatch": 512, "task.max_steps": 300}
    training = Training(config_with(TINY, changes, {"train.hidden": "64,64"}), RunFolder(tmp_path))
    finish(training)
    swept = training.folder.read_metrics()["term/new_cell"]
    assert sum(swept[-10:]) > 1.5 * sum(swept[5:15])
