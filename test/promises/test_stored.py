"""What any release stored must open, whole. Never edit a file under `stored`: add a migration instead."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import sweeper_rl
from sweeper_rl.cli.main import main
from sweeper_rl.config.load import changed, flatten, keys, load_config
from sweeper_rl.config.schema import Robot
from sweeper_rl.dashboard.segments import numbered_rooms
from sweeper_rl.datasets.reading import read_decisions
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.summary import read_summary
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.floor import cell_mask, survey
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.mission.history import History
from sweeper_rl.ros.job.saved_job import load_saved_job
from sweeper_rl.runs import checkpoint_v1
from sweeper_rl.runs.checkpoint import read_header
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import latest_config
from sweeper_rl.sweep.runner import claimed, register_trials
from sweeper_rl.task.saved import load_coverage
from sweeper_rl.worlds.scenario_file import load_scenario

# For each stored run, the policy that its own release wrote after resuming it for six iterations in float32.
TRAINED_ON = Path(__file__).parent / "trained_on"
RELEASES = sorted((Path(__file__).parent / "stored").iterdir())
later_releases = pytest.mark.parametrize("stored", RELEASES[1:], ids=lambda path: path.name, indirect=True)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / request.param.name)


def fact(stored, name):
    return json.loads((stored / "facts.json").read_text())[name]


def swept_cells(stored):
    floor = survey(load_map(stored / "map.yaml"), Robot())
    return (
        floor.cells.sum()
        - cell_mask(load_coverage(stored / "coverage.safetensors", floor).untouched & floor.bits).sum()
    )


def resumed(stored):
    folder = RunFolder(stored / "run")
    return Training(latest_config(folder), folder, resume=True)


def open_sweep(stored):
    with claimed(stored / "sweep", {"reward.time": [-1.0, 0.0]}):
        return True


@pytest.mark.parametrize(("name", "flag"), [("config", "config"), ("run/config", "config"), ("robot", "robot")])
def test_every_value_of_a_config_or_a_robot_file_is_kept(stored, name, flag):
    written = flatten(yaml.safe_load((stored / f"{name}.yaml").read_bytes()))
    del written["version"]
    assert written.items() <= keys(load_config(**{flag: stored / f"{name}.yaml"})).items()


def test_what_was_stored_before_scenarios_trains_on_without_them(tmp_path):
    stored = shutil.copytree(RELEASES[0], tmp_path / "stored")
    folder = RunFolder(stored / "run")
    assert latest_config(folder).train.lived_in_share == read_header(folder.checkpoint).config.train.lived_in_share == 0
    todays = changed(load_config(stored / "config.yaml"), {"train.lived_in_share": load_config().train.lived_in_share})
    (trial,) = register_trials(stored, todays, [0])  # as the same `sweeper sweep` would ask today
    assert load_config(trial.config).train.lived_in_share == 0


def test_a_policy_computes_what_it_did_and_drives(stored):
    policy = sweeper_rl.load_policy(path := stored / "run" / "policy.safetensors")
    inputs = np.sin(np.arange(policy.layers[0][0].shape[1], dtype=np.float32))
    assert policy.outputs(inputs) == pytest.approx(fact(stored, "outputs"), abs=1e-5)
    assert main(f"eval --policy {path} --out {stored}/e --world twin --episodes 1 --task.max_steps 30".split()) == 0


def as_version_1_held_it(saved, name):
    """One of that version's tensors, put together again from the named ones that are saved now."""
    if name.startswith("optimizer.adam."):
        number, moment = name.split(".")[2:]
        order = "trunk.0.bias", "trunk.2.bias", "actor.weight", "actor.bias", "critic.weight", "critic.bias"
        return saved[f"optimizer.{order[int(number)]}.{moment}"]
    if name.startswith("optimizer.muon."):
        layer = {"optimizer.muon.0": "trunk.0", "optimizer.muon.1": "trunk.2"}[name]
        return saved[f"optimizer.{layer}.weight.momentum"]
    if name in saved:
        return saved[name]
    record = checkpoint_v1.TYPES[name]
    records = np.zeros(saved[f"{name}.{record.names[0]}"].shape, record)
    for field in record.names:
        records[field] = saved[f"{name}.{field}"]
    return records


def test_a_checkpoint_is_taken_up_whole(stored):
    path = stored / "run" / "checkpoint.safetensors"
    before = load_file(path)
    resumed(stored).close()
    after = load_file(path)  # as saved again from the learner
    is_version_1 = "env.jobs" in before
    for name, tensor in before.items():
        kept = as_version_1_held_it(after, name) if is_version_1 else after[name]
        assert kept.tobytes() == tensor.tobytes(), name


def test_a_checkpoint_trains_on_to_the_weights_that_its_release_reached(stored, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)  # bfloat16 varies with the processor
    training = resumed(stored)
    for _ in range(6):  # past the end of both robots' episodes
        row = training.iterate()
    training.close()
    assert row["weight/collision"] == -0.75 and training.folder.read_metrics()["iteration"] == list(range(1, 9))
    weights = load_file(training.folder.policy)
    for name, expected in load_file(TRAINED_ON / f"{stored.name}.safetensors").items():
        np.testing.assert_allclose(weights[name], expected, atol=1e-4, err_msg=name)


def test_a_run_is_reported_and_a_sweep_carries_on(stored):
    assert main(["report", str(stored / "run")]) == 0 and open_sweep(stored)
    page, score = (stored / "run" / "report.html").read_text(), read_summary(stored / "run" / "eval")["score"]
    assert "reward.collision" in page and "größe: #1" in page and f"{score:.0f}" in page


def test_saved_coverage_is_as_swept_as_it_was(stored):
    assert swept_cells(stored) == fact(stored, "swept_cells") > 0


@later_releases
def test_what_an_owner_keeps_of_a_home_opens(stored):
    places = load_places(stored / "places.yaml")
    assert list(places.rooms) == ["Küche", "007"] and list(places.keep_out) == ["bowls"]
    assert places.dock.pose == (0.25, 2.0, 3.14)
    renamed = places.model_copy(update={"rooms": {"hall": places.rooms["007"]}})
    assert numbered_rooms(renamed, stored / "segments.json") == {"2": "hall"}
    (past,), saved = History(stored / "history").jobs(), load_saved_job(stored / "job.json")
    assert (past.rooms, past.coverage, past.seconds) == (["Küche"], 0.5, 60)
    assert (saved.job, saved.pose, saved.is_unfinished) == (past, (1.0, 2.0, 0.5), True)
    scenario = load_scenario(stored / "scenario.yaml")
    assert list(scenario.drops) == ["stairs"] and scenario.carry.at == 9
    assert np.array_equal(load_map(stored / "built" / "map.yaml").free, load_map(stored / "map.yaml").free)
    assert load_places(stored / "built" / "places.yaml").dock == places.dock


@later_releases
def test_a_data_set_an_export_and_a_practice_folder_open(stored):
    decisions = read_decisions(load_config("bc", None, {"train.data": str(stored / "data")}))
    assert decisions.actions.shape == (4, 2)
    for policy in ("policy.onnx", "practice"):
        words = f"eval --policy {stored / policy} --map {stored}/map.yaml --out {stored}/e_{policy} --world twin"
        assert main(f"{words} --episodes 1 --once --task.time_allowance 0.05".split()) == 0


OPENERS = {
    "config.yaml": lambda stored: load_config(stored / "config.yaml"),
    "robot.yaml": lambda stored: load_config(robot=stored / "robot.yaml"),
    "run/config.yaml": resumed,
    "run/checkpoint.safetensors": resumed,
    "run/policy.safetensors": lambda stored: sweeper_rl.load_policy(stored / "run" / "policy.safetensors"),
    "run/eval/summary.json": lambda stored: read_summary(stored / "run" / "eval"),
    "coverage.safetensors": swept_cells,
    "sweep/sweep.json": open_sweep,
}


@pytest.mark.parametrize("name", OPENERS)
def test_a_file_of_a_newer_version_is_refused_by_name_and_left_alone(stored, name):
    if (path := stored / name).suffix == ".safetensors":
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() | {"version": "99"}
        save_file({key: array.copy() for key, array in load_file(path).items()}, path, metadata)
    else:
        path.write_text(json.dumps(yaml.safe_load(path.read_bytes()) | {"version": 99}))
    newer = path.read_bytes()
    with pytest.raises(UserError, match=f"{name} has format version 99.*upgrade"):
        OPENERS[name](stored)
    assert path.read_bytes() == newer
