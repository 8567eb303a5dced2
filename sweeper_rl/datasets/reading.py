"""Minari data sets as one table of decisions. Reading one runs none of its code, and makes no environment."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from minari import MinariDataset
from minari.dataset.minari_storage import MinariStorage

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config, Policy, Robot
from sweeper_rl.core.types import Array, Bools, Floats, Ints
from sweeper_rl.datasets.episode import RecordedEpisode
from sweeper_rl.datasets.writing import DATA, DATASET_VERSION, OUR_METADATA
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version
from sweeper_rl.task.observation import layout, observation_size
from sweeper_rl.task.rewards import term_names

MAX_NUMBERS = 2_000_000_000  # in all observations together, which then take 4 GB
# What a decision's observation and action mean, apart from the observation's name.
MEANING = "hold", "sight"
MEANING_BY_OBSERVATION = {
    "fine": (),
    "team": (),
    "frontier": (),
    "map": ("near_cells", "near_step", "far_cells", "far_step"),
    "classic": ("rescaled",),
}


class Decisions(NamedTuple):
    """Episode after episode. All but `observations` have a row for each decision."""

    observations: Array  # [decisions + episodes, feature], as float16: each episode has one more, after its end
    rows: Ints  # of its observation. The next row is what followed.
    actions: Floats
    terms: Floats  # unweighted, in the config's order
    finished: Bools  # nothing follows it
    episodes: Ints  # the number of its episode


class _Source(NamedTuple):
    folder: Path
    dataset: Any
    config: Config  # what it was recorded with


def recorded_robot(config: Config) -> Robot:
    """Of the first of `train.data`. It refuses any that does not suit the config."""
    first, *others = _open_all(config)
    for source in others:
        if source.config.robot != first.config.robot:
            logging.warning(f"{source.folder} is of another robot than {first.folder}, which the policy will be for")
    return first.config.robot


def flags_for(policy: Policy) -> str:
    """Those with which the default config takes data that was recorded so."""
    defaults = Policy()
    return " ".join(
        f"--policy.{x} {getattr(policy, x)}" for x in _meaning(policy) if getattr(policy, x) != getattr(defaults, x)
    )


def _meaning(policy: Policy) -> tuple[str, ...]:
    return "observation", *MEANING, *MEANING_BY_OBSERVATION[policy.observation]


def read_decisions(config: Config) -> Decisions:
    """Of `train.data`."""
    sources = _open_all(config)
    observations = np.empty((_observation_count(sources), observation_size(config.policy)), np.float16)
    rows, actions, terms, finished, episodes = [], [], [], [], []
    first_row = 0
    for number, episode in enumerate(each for source in sources for each in _episodes(source, config)):
        length = len(episode.actions)
        observations[first_row : first_row + length + 1] = episode.observations
        rows.append(first_row + np.arange(length))
        actions.append(episode.actions)
        terms.append(episode.terms)
        finished.append((np.arange(length) == length - 1) & episode.finished)
        episodes.append(np.full(length, number))
        first_row += length + 1
    columns: list[list[Any]] = [rows, actions, terms, finished, episodes]
    return Decisions(observations, *(np.concatenate(column) for column in columns))


def _observation_count(sources: list[_Source]) -> int:
    return sum(int(source.dataset.total_steps) + len(source.dataset) for source in sources)


def _open_all(config: Config) -> list[_Source]:
    if not config.train.data:
        raise UserError(f"{config.train.algo} learns from a data set; give --data DIR, from `sweeper record`")
    sources = [_open(Path(folder), config.policy) for folder in config.train.data]
    most = MAX_NUMBERS // observation_size(config.policy)
    if _observation_count(sources) > most:
        raise UserError(f"the data has over {most:,} decisions, the limit for this observation; give less of it")
    return sources


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AssertionError, RuntimeError) as error:
        raise UserError(f"data set {folder} is damaged ({error!s:.120}); restore it, or record it again") from None


def _open(folder: Path, wanted: Policy) -> _Source:
    data = folder / DATA if (folder / DATA).is_dir() else folder
    if not (data / "metadata.json").is_file():
        raise UserError(f"{folder} holds no Minari data set; give the --out folder of `sweeper record`")
    with _reading(folder):
        metadata = MinariStorage.read_raw_metadata(data)
        if not {"observation_space", "action_space"} <= metadata.keys():  # Minari would make its environment
            raise ValueError("it does not state its spaces")
        ours = metadata.get(OUR_METADATA, {})
        check_version(ours.get("version", DATASET_VERSION), DATASET_VERSION, folder)
        dataset = MinariDataset(data)
        recorded = _recorded_with(dataset.env_spec)
    _require_spaces(folder, dataset, recorded.policy if recorded else None, wanted)
    if recorded:
        _require_meaning(folder, recorded.policy, wanted)
    if "observation" in ours and list(ours["observation"].items()) != list(layout(wanted).items()):
        raise UserError(f"data set {folder} was made for another observation layout; record it again")
    if not dataset.total_steps:
        raise UserError(f"data set {folder} holds no episode; record it again")
    return _Source(folder, dataset, recorded or Config())


def _recorded_with(spec: Any) -> Config | None:
    """By the arguments of its environment. None unless they say all, as they do not if they name a file of settings."""
    if spec is None or not spec.id.startswith("Sweeper") or any(spec.kwargs.get(name) for name in ("config", "robot")):
        return None
    stated = spec.kwargs.get("changes") or {}
    changes = {name: value for name, value in stated.items() if name.startswith(("policy.", "robot."))}
    return load_config("map" if spec.id.endswith("-v0") else "default", changes=changes)


def _require_spaces(folder: Path, dataset: Any, recorded: Policy | None, wanted: Policy) -> None:
    observations, actions = dataset.observation_space, dataset.action_space
    if not (isinstance(observations, Box) and isinstance(actions, Box) and actions.shape == (2,)):
        raise UserError(
            f"data set {folder} is of another task, with actions in {actions}; give one from `sweeper record`"
        )
    if observations.shape != (observation_size(wanted),):
        has = f"the observation `{recorded.observation}`" if recorded else "an unknown observation"
        raise UserError(
            f"data set {folder} has {has} of {np.prod(observations.shape)} numbers, and this config has "
            f"`{wanted.observation}` of {observation_size(wanted)}; give the --config that it was recorded with"
        )


def _require_meaning(folder: Path, recorded: Policy, wanted: Policy) -> None:
    for name in _meaning(wanted):
        then, now = getattr(recorded, name), getattr(wanted, name)
        if then != now:
            raise UserError(
                f"data set {folder} has an observation with policy.{name} {then}, and this config has {now}; "
                f"give --policy.{name} {then}"
            )


def _episodes(source: _Source, config: Config) -> Iterator[RecordedEpisode]:
    with _reading(source.folder):
        for stored in source.dataset.iterate_episodes():
            terms = _terms(source.folder, (stored.infos or {}).get("terms", {}), len(stored.actions), config)
            episode = RecordedEpisode(stored.observations, stored.actions, terms, bool(stored.terminations[-1]))
            if len(episode.observations) != len(episode.actions) + 1:
                raise ValueError(f"episode {stored.id} has not one more observation than actions")
            if not all(np.isfinite(array).all() for array in (episode.observations, episode.actions, terms)):
                raise ValueError(f"episode {stored.id} holds NaN or infinity")
            yield episode


def _terms(folder: Path, stored: dict[str, Floats], decisions: int, config: Config) -> Floats:
    """[decision, term]. A term may be missing if it has no weight."""
    terms = np.zeros((decisions, len(term_names(config.reward))), np.float32)
    for column, (name, weight) in enumerate(config.reward):
        if name in stored:
            terms[:, column] = stored[name][-decisions:]
        elif weight and (config.train.algo == "iql" or config.offline.best_share < 1 or config.offline.favour):
            raise UserError(
                f"data set {folder} lacks the term {name} in infos['terms']; record it with that term, "
                f"or set reward.{name} to 0"
            )
    return terms
