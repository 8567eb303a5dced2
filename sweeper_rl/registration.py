"""Registers our environments with Gymnasium, without importing it: with numpy, it costs every process 15 MB."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def register_environments() -> None:
    """At once if the program has imported Gymnasium, and otherwise as soon as it does."""
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _GymnasiumWatcher())


def _register(gymnasium: ModuleType) -> None:
    gymnasium.register(
        "SweeperTwin-v0",
        entry_point="sweeper_rl.env.gym:SweeperTwinEnv",
        vector_entry_point="sweeper_rl.env.gym:SweeperTwinVectorEnv",
    )
    gymnasium.register("SweeperBullet-v0", entry_point="sweeper_rl.env.gym:SweeperBulletEnv")
    gymnasium.register(
        "SweeperTwin-v1",
        entry_point="sweeper_rl.env.gym:FineTwinEnv",
        vector_entry_point="sweeper_rl.env.gym:FineTwinVectorEnv",
    )
    gymnasium.register("SweeperBullet-v1", entry_point="sweeper_rl.env.gym:FineBulletEnv")


class _GymnasiumWatcher:
    """An import hook. It lets Python find Gymnasium as usual, and stands in for its loader."""

    def __init__(self) -> None:
        self._is_searching = False
        self._loader: Any = None

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None) -> Any:
        if name != "gymnasium" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            self._loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        sys.meta_path.remove(self)
        _register(module)
