"""Writing a Minari data set, so that it holds only whole episodes at every moment.

A kill or a full disk in mid-write can spoil a whole HDF5 file. So new episodes go into a spare copy, which then changes
places with the data set's own.
"""

import os
import re
import shutil
from pathlib import Path

import minari
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from sweeper_rl.config.load import keys
from sweeper_rl.config.schema import Config
from sweeper_rl.datasets.episode import RecordedEpisode
from sweeper_rl.task.observation import layout, observation_size
from sweeper_rl.task.rewards import TERMS, term_names, weights

DATASET_VERSION = 1
OUR_METADATA = "sweeper_rl"
LEFT_OUT = "task.terms", "policy.sampled"  # one runs code, and the other would keep Minari from combining data sets
DATA, SPARE = "data", ".spare"
FILES = "main_data.hdf5", "metadata.json"  # in this order, so that the count of episodes never runs ahead


class DatasetWriter:
    """Close it when done."""

    def __init__(self, folder: Path, config: Config, source: str) -> None:
        """`folder` must exist. `source` says who drove."""
        folder = folder.resolve()  # Minari fails on a relative path
        self._data, self._spare = folder / DATA, folder / SPARE
        self._names, self._weights = term_names(config.reward), weights(config.reward)
        self._spare_lacks: list[EpisodeBuffer] = []
        self.episodes = self.decisions = 0

        observations = Box(-1, 1, (observation_size(config.policy),), np.float32)
        actions = Box(-1, 1, (2,), np.float32)
        self._storage = MinariStorage.new(self._spare, observations, actions, _env_spec(config))
        self._storage.update_metadata(
            {
                "dataset_id": _dataset_id(folder),
                "minari_version": minari.__version__,
                "algorithm_name": source,
                "description": "Sweeping jobs. infos['terms'] has each reward term unweighted, after a first row of 0.",
                OUR_METADATA: {"version": DATASET_VERSION, "observation": layout(config.policy)},
            }
        )
        self._storage.update_episodes([])
        shutil.copytree(self._spare, self._data)

    def add(self, episode: RecordedEpisode) -> None:
        buffer = self._as_buffer(episode)
        self._storage.update_episodes([*self._spare_lacks, buffer])
        for name in FILES:
            _exchange(self._spare / name, self._data / name)
        self._spare_lacks = [buffer]
        self.episodes += 1
        self.decisions += len(episode.actions)

    def close(self) -> None:
        shutil.rmtree(self._spare)

    def _as_buffer(self, episode: RecordedEpisode) -> EpisodeBuffer:
        is_last = np.arange(len(episode.actions)) == len(episode.actions) - 1
        terms = np.pad(episode.terms, ((1, 0), (0, 0)))  # Minari has an info for each observation
        return EpisodeBuffer(
            observations=episode.observations,
            actions=episode.actions,
            rewards=episode.terms @ self._weights,
            terminations=is_last & episode.finished,
            truncations=is_last & (not episode.finished),
            infos={"terms": dict(zip(self._names, terms.T, strict=True))},
        )


def _exchange(new: Path, current: Path) -> None:
    """There is a whole file at `current` throughout."""
    with new.open("rb") as file:
        os.fsync(file.fileno())
    old = new.with_suffix(".old")
    try:
        os.link(current, old)
    except PermissionError:  # as FAT and exFAT, on memory sticks, refuse a link
        shutil.copyfile(current, old)
    new.replace(current)
    old.replace(new)


def _env_spec(config: Config) -> EnvSpec:
    """The settings go here, as `minari.combine_datasets` keeps little else."""
    stated = keys(config)
    names = [name for name in stated if name.startswith(("policy.", "robot.", "task.")) and name not in LEFT_OUT]
    names += [f"reward.{term}" for term in TERMS]
    changes = {name: stated[name] for name in names}
    return EnvSpec("SweeperTwin-v1", "sweeper_rl.env.gym:FineTwinEnv", kwargs={"changes": changes})


def _dataset_id(folder: Path) -> str:
    """Minari wants `name-v0`."""
    name = re.sub(r"[^-\w]", "_", folder.name)
    return name if re.search(r".-v\d+$", name) else f"{name}-v0"
