import numpy as np
import pytest
from helpers import TINY, config_with
from safetensors.numpy import load_file

from sweeper_rl.errors import UserError
from sweeper_rl.learn.training import Training
from sweeper_rl.runs import checkpoint
from sweeper_rl.runs.checkpoint import Counters, Header, read_header, read_state, save_checkpoint
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.events import JOB
from sweeper_rl.worlds.body import BODY

CONFIG = config_with(TINY, {"train.steps": 6000})
HEADER = Header(CONFIG, Counters(iteration=3, seconds=1.5, tuning=True))


def with_fields_first(record, *added):
    """So that every old field moves."""
    return np.dtype([*added, *((name, record[name]) for name in record.names)], align=True)


@pytest.fixture
def path(tmp_path):
    jobs = np.zeros(2, JOB)
    jobs["swept"] = 5, 7
    jobs["pieces"][1, 3, 2] = 0.25
    save_checkpoint(tmp_path / "c", HEADER, {"jobs": jobs, "model.bias": np.ones(3, np.float32)})
    return tmp_path / "c"


def test_each_field_is_stored_under_its_name(path):
    assert read_header(path) == HEADER
    assert load_file(path).keys() == {"model.bias", *(f"jobs.{name}" for name in JOB.names)}
    assert load_file(path)["jobs.swept"].tolist() == [5, 7]


def test_what_an_older_file_lacks_is_zero_or_its_stated_default(path, monkeypatch):
    monkeypatch.setitem(checkpoint.DEFAULTS, "jobs.room", -1)
    grown = np.ones(2, with_fields_first(JOB, ("room", "i2"), ("dock", "f8", (3,))))
    state = read_state(path, like={"jobs": grown, "model.bias": np.zeros(3, np.float32), "visits": np.ones(2)})
    assert state["jobs"]["room"].tolist() == [-1, -1]
    assert not state["jobs"]["dock"].any() and not state["visits"].any()
    assert state["jobs"]["swept"].tolist() == [5, 7] and state["jobs"]["pieces"][1, 3, 2] == 0.25


@pytest.mark.parametrize(
    ("like", "cause"),
    [
        ({}, r"holds model\.bias, which this sweeper_rl does not know; upgrade"),
        ({"model.bias": np.zeros((2, 3))}, r"damaged \(model\.bias has the shape \(3,\)"),
        ({"model.bias": np.zeros(3), "model.weight": np.zeros(3)}, r"damaged \(it lacks model\.weight"),
    ],
)
def test_state_is_never_dropped_stretched_or_invented(path, like, cause):
    with pytest.raises(UserError, match=cause):
        read_state(path, like | {"jobs": np.zeros(2, JOB)})


def test_a_run_carries_on_alike_after_the_twin_gains_a_field(tmp_path, monkeypatch):
    def run(name, iterations, resume=False):
        training = Training(CONFIG, RunFolder(tmp_path / name), resume)
        for _ in range(iterations):
            training.iterate()
        training.close()
        return load_file(training.folder.checkpoint)

    expected = run("whole", 4)
    run("interrupted", 2)
    monkeypatch.setattr("sweeper_rl.worlds.twin.BODY", with_fields_first(BODY, ("brush_health", "f8")))
    monkeypatch.setitem(checkpoint.DEFAULTS, "env.bodies.brush_health", 1.0)
    resumed = run("interrupted", 2, resume=True)
    assert resumed.pop("env.bodies.brush_health").tolist() == [1.0] * CONFIG.train.robots
    np.testing.assert_equal(resumed, expected)
