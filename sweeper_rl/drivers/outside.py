"""Policies from outside: a Python callable, an ONNX file or a Stable-Baselines3 model.

Each maps [robot, feature] observations to [robot, 2] actions. The brake, recovery and the gate treat it as our own.
"""

import inspect
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config, Policy
from sweeper_rl.core.onnx_graph import OnnxGraph
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.core.user_code import NamedCode, blaming
from sweeper_rl.drivers.policy_file import MAX_BYTES, MadeFor, read_made_for
from sweeper_rl.drivers.protocol import DriverFault, Situation
from sweeper_rl.drivers.simple import show_the_map
from sweeper_rl.errors import UserError
from sweeper_rl.task.observation import layout, observation_size

PRESETS = "default", "map", "classic"  # one for each observation
FILE_KINDS = ".onnx", ".zip"


def is_outside(name: str) -> bool:
    return NamedCode.parse(name) is not None or Path(name).suffix.lower() in FILE_KINDS


def file_meant_by(name: str) -> str:
    """The policy that exists, if `name` only lacks its suffix, as a name that `model.save` takes does. Else empty."""
    stem, colon, function = name.partition(":")
    suffixes = [".py"] if colon else FILE_KINDS
    return next((f"{stem}{x}{colon}{function}" for x in suffixes if Path(stem + x).expanduser().is_file()), "")


class OutsideDriver:
    network = None
    wants_recovery = True

    def __init__(self, name: str) -> None:
        self.name = name
        self.made_for: MadeFor | None = None  # only a file from `sweeper export` says
        self._features: int | None = None  # None if it may take any observation
        self._file = self._defined_at = ""
        self._policy: Callable[[Floats], Any]
        if code := NamedCode.parse(name):
            self._load_callable(code)
        elif Path(name).suffix.lower() == ".onnx":
            self._load_onnx(_checked_path(name))
        else:
            self._load_stable_baselines(_checked_path(name))

    def __reduce__(self) -> tuple[type["OutsideDriver"], tuple[str]]:
        """Pickle cannot name a function of the user's file, so a copy loads the policy again."""
        return OutsideDriver, (self.name,)

    def _load_callable(self, code: NamedCode) -> None:
        named: Any = code.load()
        with blaming(code.file, f"policy {self.name}"):
            self._policy = named() if inspect.isclass(named) else named  # type: ignore[assignment]
        if not callable(self._policy):
            raise UserError(f"policy {self.name} is a class whose objects cannot be called; give it a __call__ method")
        self._file = code.file
        function = self._policy if inspect.isroutine(self._policy) else type(self._policy).__call__
        source = getattr(function, "__code__", None)
        if source and source.co_filename == code.file:
            self._defined_at = f", defined on line {source.co_firstlineno},"

    def _load_onnx(self, path: Path) -> None:
        try:
            graph = OnnxGraph(str(path))
        except ValueError as error:
            raise UserError(f"policy {path} is no ONNX policy: {error}; see `sweeper export --help`") from None
        self._policy, self._features = graph, graph.features
        self.made_for = read_made_for(graph.metadata, path)

    def _load_stable_baselines(self, path: Path) -> None:
        """Only the policy is built, so any of its algorithms will do."""
        from stable_baselines3.common.save_util import load_from_zip_file

        if not zipfile.is_zipfile(path):
            raise UserError(f"policy {path} is no zip archive, or is cut off; give a file from `model.save`")
        with blaming("", f"loading {path} as a Stable-Baselines3 model"):
            data: Any
            data, weights, _ = load_from_zip_file(path, device="cpu")
            spaces = data["observation_space"], data["action_space"]
            options = data["policy_kwargs"] | ({"use_sde": True} if data.get("use_sde") else {})
            policy = data["policy_class"](*spaces, lambda _: 0.0, **options)
            policy.load_state_dict(weights["policy"])
        if len(spaces[0].shape or ()) != 1 or spaces[1].shape != (2,):
            raise UserError(f"policy {path} is for another task, with actions in {spaces[1]}; train it on our twin")
        self._features = spaces[0].shape[0]
        self._policy = lambda observations: policy.predict(observations, deterministic=True)[0]

    @property
    def settings(self) -> Policy | None:
        """Its own, or those of the preset whose observation has its size. None if it says nothing of them."""
        if self.made_for:
            return self.made_for.settings
        candidates = (load_config(preset).policy for preset in PRESETS)
        return next((policy for policy in candidates if observation_size(policy) == self._features), None)

    def require_observation(self, config: Config) -> None:
        given, own = config.policy, self.settings
        if self.made_for:
            fits = layout(self.made_for.settings) == layout(given)
        else:
            fits = self._features in (None, observation_size(given))
        if fits:
            return
        takes = f"the observation `{own.observation}`" if own else "an unknown observation"
        raise UserError(
            f"policy {self.name} takes {takes} of {self._features} numbers, and this config gives "
            f"`{given.observation}` of {observation_size(given)}; use the config that it was trained with"
        )

    def begin(self, situation: Situation) -> None:
        self._task, self._map = situation.task, situation.map
        show_the_map(self._task, self._map)

    def act(self, frame: Record) -> Floats:
        show_the_map(self._task, self._map, frame)
        observations = self._task.observations.copy()  # it may keep them, or change them
        try:
            with blaming(self._file, f"policy {self.name}"):
                returned = self._policy(observations)
        except UserError as error:
            raise DriverFault(str(error)) from None
        return np.clip(self._as_actions(returned), -1, 1).ravel()

    def _as_actions(self, returned: Any) -> Floats:
        who = f"policy {self.name}{self._defined_at}"
        try:
            actions = np.asarray(returned, float)
        except (TypeError, ValueError, RuntimeError):
            actions = None
        if actions is None or returned is None:
            raise DriverFault(f"{who} returns a {type(returned).__name__}; return a numpy array of [robot, 2] actions")
        if actions.shape != (1, 2):
            raise DriverFault(
                f"{who} returns the shape {actions.shape}, not (1, 2); return (speed, turn) for each robot"
            )
        if not np.isfinite(actions).all():
            raise DriverFault(f"{who} returns NaN or infinity; guard its divisions and logs")
        return actions

    def forget_plan(self) -> None:
        """It is given nothing but observations."""


def _checked_path(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        raise UserError(f"no policy file {path}; check the path")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"policy {path} is over {MAX_BYTES // 10**6} MB; give a smaller network")
    return path
