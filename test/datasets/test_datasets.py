"""Recording in simulation, and reading back: by us, and by Minari itself."""

import json
import signal
import subprocess
import time

import gymnasium
import h5py
import minari
import numpy as np
import pytest
from helpers import SWEEPER, config_with, flags

from sweeper_rl.cli.main import main
from sweeper_rl.datasets.episode import RecordedEpisode
from sweeper_rl.datasets.reading import read_decisions
from sweeper_rl.datasets.writing import DatasetWriter
from sweeper_rl.errors import UserError
from sweeper_rl.task.rewards import TERMS, weights

SHORT = flags({"task.max_steps": 60})
TIME = list(TERMS).index("time")


def record(out, policy="pretrained", episodes=2, *more):
    assert main(["record", "--policy", policy, "--episodes", str(episodes), "--out", str(out), *SHORT, *more]) == 0
    return out


def read(*folders, **changes):
    return read_decisions(config_with({"train.algo": "iql", "train.data": list(map(str, folders))}, changes))


def test_minari_opens_combines_and_replays_what_we_record(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    record(tmp_path / "good-v0")
    record(tmp_path / "my data", "random", 3)
    good, poor = minari.load_dataset("good-v0"), minari.load_dataset("my data")
    assert (good.total_episodes, good.total_steps, poor.total_episodes) == (2, 40, 3)
    episode = good[1]
    terms = np.column_stack([episode.infos["terms"][name] for name in TERMS])
    assert episode.rewards == pytest.approx(terms[1:] @ weights(config_with().reward), abs=1e-5)
    assert episode.truncations.tolist() == [False] * 19 + [True] and not episode.terminations.any()
    from sweeper_rl.drivers.catalogue import load_driver

    assert (load_driver("pretrained").network.act(episode.observations[:-1]) == episode.actions).all()
    assert good.env_spec.kwargs["changes"]["task.max_steps"] == 60

    minari.combine_datasets([good, poor], "mix-v0")
    mixed, listed = read(tmp_path / "mix-v0"), read(tmp_path / "good-v0", tmp_path / "my data")
    assert all(np.array_equal(one, other) for one, other in zip(mixed, listed, strict=True))
    assert (mixed.terms[:, TIME] == 3).all() and mixed.episodes[-1] == 4
    assert mixed.observations[mixed.rows[39] + 1] == pytest.approx(episode.observations[-1], abs=1e-3)


def test_minaris_own_collector_gives_data_to_clone(tmp_path, monkeypatch):
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gymnasium.make("SweeperTwin-v0", changes={"train.scenes": 1})
    observations = [env.reset(seed=0)[0], env.step(np.ones(2))[0]]
    buffer = EpisodeBuffer(None, None, None, observations, [np.ones(2, "f4")], [0.0], [False], [True], {})
    with pytest.warns(UserWarning):  # that it names no author
        minari.create_dataset_from_buffers("theirs-v0", [buffer], env=env)
    assert len(read(tmp_path / "theirs-v0", **{"train.algo": "bc", "policy.observation": "map"}).actions) == 1
    with pytest.raises(UserError, match="theirs-v0 lacks the term detect"):
        read(tmp_path / "theirs-v0", **{"policy.observation": "map"})
    with pytest.raises(
        UserError, match=r"theirs-v0 has the observation `map` of \d+ numbers, and this config has `fine`"
    ):
        read(tmp_path / "theirs-v0")


def test_data_that_means_something_else_or_is_damaged_is_refused(tmp_path):
    data = record(tmp_path / "d", "random", 1, "--policy.hold", "2")
    with pytest.raises(UserError, match=r"policy\.hold 2, and this config has 3"):
        read(data)
    with h5py.File(data / "data" / "main_data.hdf5", "a") as file:
        file["episode_0/actions"][3] = np.nan
    with pytest.raises(UserError, match="episode 0 holds NaN"):
        read(data, **{"policy.hold": 2})
    (data / "data" / "main_data.hdf5").write_bytes(b"cut off")
    with pytest.raises(UserError, match="is damaged"):
        read(data, **{"policy.hold": 2})
    with pytest.raises(UserError, match="holds no Minari data set"):
        read(tmp_path)


def test_a_write_that_breaks_off_spoils_nothing(tmp_path, monkeypatch):
    episode = RecordedEpisode(np.zeros((3, 675), "f4"), np.zeros((2, 2), "f4"), np.ones((2, len(TERMS)), "f4"), True)
    writer = DatasetWriter(tmp_path, config_with(), "a test")
    for _ in range(3):
        writer.add(episode)

    def fill_the_disk(file, *_, **__):
        with open(file, "r+b") as spoiled:
            spoiled.write(bytes(2000))
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(h5py, "File", fill_the_disk)
        writer.add(episode)
    assert read(tmp_path).finished.tolist() == [False, True] * 3


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_recording_keeps_its_whole_episodes(tmp_path, number, status):
    words = ["record", "--policy", "random", "--episodes", "10000", "--out", str(tmp_path), *SHORT]
    metadata = tmp_path / "data" / "metadata.json"
    with subprocess.Popen([*SWEEPER, *words]) as process:
        while not (metadata.exists() and json.loads(metadata.read_text() or "{}").get("total_episodes", 0) > 3):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
    lengths = np.bincount(read(tmp_path).episodes)
    assert process.returncode == status and len(lengths) > 3 and set(lengths) == {20}


@pytest.mark.parametrize("policy", ["planner", "guided"])
@pytest.mark.slow
def test_a_search_can_be_recorded(tmp_path, policy):
    data = read(record(tmp_path, policy, 1, "--guided.depth", "3"))
    assert data.terms[:, list(TERMS).index("new_cell")].sum() > 30
