import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.config.load import changed, load_config, save_config
from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import BUILT_IN
from sweeper_rl.errors import UserError
from sweeper_rl.files import replacing

CLEAN = "reward:\n  collision: -1\ntrain:\n  learning_rate: 3e-4\n  hidden: [64, 64]\n  world: bullet\n"
EXPECTED = {"reward.collision": -1.0, "train.learning_rate": 0.0003, "train.hidden": (64, 64), "train.world": "bullet"}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper().encode(),
        b"# mine\nreward.collision: '-1'\ntrain.learning_rate: 0.0003\n"
        b"train.hidden: 64,64\ntrain.world: bullet\nnoise:\n",
        b"version: 1.0\n" + CLEAN.encode(),
        b"/reward_monitor:\n  ros__parameters:\n    reward: {collision: -1}\n    robot: ''\n    use_sim_time: false\n"
        b"/**:\n  ros__parameters:\n    train: {learning_rate: 3e-4, hidden: [64, 64], world: bullet, out: runs}\n",
    ],
)
def test_a_file_means_the_same_however_it_was_typed(tmp_path, content):
    (tmp_path / "c.yaml").write_bytes(content)
    assert load_config(tmp_path / "c.yaml") == changed(Config(), EXPECTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("reward:\n  colision: 1", "did you mean reward.collision"),
        ("reward:\n  time: -0,5", "reward.time should be a valid number"),
        ("reward:\n  time: .nan", "reward.time should be a valid number"),
        ("reward:\n  time: 1\n  time: 2", "given twice"),
        ("reward:\n  time: 1\nreward.time: 2", "given twice"),
        ("train:\n  robots: 0", "train.robots should be greater"),
        ("robot:\n  track: 1", "wheels are inside"),
        ("version: 2", "format version 2"),
        ("version: one", "no release wrote"),
        ("a: &a [x, x]\nb: [*a, *a]", "alias"),
        ("a: {ros__parameters: {reward.time: 1}}\nb: {ros__parameters: {reward.time: 2}}", "different values"),
        ("a: {ros__parameters: {reward.tim: 1}}", "did you mean reward.time"),
        ("reward: [", "not valid YAML"),
        ("", "holds no settings"),
        ("#" * 200_000, "over 100 kB"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_refused_in_one_line(tmp_path, content, cause):
    (tmp_path / "c.yaml").write_text(content)
    with pytest.raises(UserError, match=cause) as refusal:
        load_config(tmp_path / "c.yaml")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("value", [True, float("nan"), float("inf"), "lots", None, [1.0]])
def test_a_weight_must_be_a_finite_number(value):
    with pytest.raises(UserError, match=r"reward\.time"):
        changed(Config(), {"reward.time": value})


@given(st.floats(-1e6, 1e6), st.text(max_size=20))
def test_a_saved_config_reads_back_the_same(tmp_path_factory, weight, text):
    path, config = (
        tmp_path_factory.mktemp("c") / "c.yaml",
        changed(Config(), {"reward.edge": weight, "train.note": text}),
    )
    save_config(config, path)
    assert load_config(path) == config


def test_steps_alone_lift_the_time_limit():
    assert load_config(changes={"train.steps": 10}).train.minutes == 0
    assert load_config(changes={"train.steps": 10, "train.minutes": 2}).train.minutes == 2


def test_the_shipped_files():
    assert load_config("default", "reference") == Config()
    classic = load_config("classic").reward.model_dump()
    assert list(classic.values()) == [1, 2, 10, 0.05, 5, 0.3, -0.05, -0.2, -0.015, 50, 0, 0, 0]


def test_a_file_extends_a_preset(tmp_path):
    assert [name for name, weight in load_config("sparse").reward if weight] == ["remove", "complete"]
    (tmp_path / "c.yaml").write_text("Extends: Dense\nreward.time: -1")
    assert load_config(tmp_path / "c.yaml") == load_config("dense", changes={"reward.time": -1})
    (tmp_path / "c.yaml").write_text("extends: c.yaml")
    with pytest.raises(UserError, match="no preset"):
        load_config(tmp_path / "c.yaml")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "f") as scratch:
        scratch.write_text("half")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_endless_file_is_refused_at_the_limit():
    with pytest.raises(UserError, match="over 100 kB"):
        load_config("/dev/zero")


@pytest.mark.parametrize("name", ["auto", "nothing", *BUILT_IN])
def test_start_from_keeps_its_names(tmp_path, name):
    (tmp_path / "c.yaml").write_text(f"train.start_from: {name.title()}")
    assert load_config(tmp_path / "c.yaml").train.start_from == name


def test_start_from_is_relative_to_its_file(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "configs").mkdir()
    (folder / "c.yaml").write_text("train.start_from: p.safetensors")
    here, beside = tmp_path / "p.safetensors", folder / "p.safetensors"
    here.touch()
    beside.touch()
    assert load_config("configs/c.yaml").train.start_from == str(beside)
    assert load_config(changes={"train.start_from": "p.safetensors"}).train.start_from == str(here)
    assert not caplog.text
    beside.unlink()  # a file written for release 1.0.0
    assert load_config("configs/c.yaml").train.start_from == str(here) and "relative to its file" in caplog.text
