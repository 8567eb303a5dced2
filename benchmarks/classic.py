"""Why `classic` falls short: Stable-Baselines3 on the same task, and each choice of `classic_tuned` undone in turn.

Each network drives alone in the twin, in the rooms of the suite and by its rules: with no recovery, and no reflex.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from compare import print_table
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

from sweeper_rl.config.load import changed, keys, load_config
from sweeper_rl.config.schema import Config, Task
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.policy_file import save_policy
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import Stream, generator, home_site, training_sites
from sweeper_rl.env.quick_score import QuickScore
from sweeper_rl.env.sb3 import SweeperVecEnv
from sweeper_rl.learn.ppo import Ppo
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.rooms import random_room

ROOMS = 100
SMALLER = 0.75  # of a side, in the variant that trains in small rooms
Actor = Callable[..., Floats]  # of observations, and of `draws`: whether to draw the actions
CLASSIC = keys(load_config("classic"))


def undone(*names: str) -> dict[str, Any]:
    return {name: CLASSIC[name] for name in names}


OURS: dict[str, tuple[str, dict[str, Any]]] = {
    "classic_tuned": ("classic_tuned", {}),
    "plain_scales": ("classic_tuned", undone("policy.rescaled", "policy.sight")),
    "hold_1": ("classic_tuned", undone("policy.hold", "train.discount", "train.robots", "train.rollout")),
    "tanh_no_annealing": ("classic_tuned", undone("train.activation", "train.anneal")),
    "litter_in_any_range": ("classic_tuned", {"robot.detect_range": 10}),
    "small_rooms": ("classic_tuned", {}),
    "classic": ("classic", {}),
}
THEIRS = "sb3_classic", "sb3_classic_normalised"


def small_rooms(config: Config) -> list[Site]:
    rooms = [random_room(generator(Stream.TRAINING_SCENES, config.train.seed, k)) for k in range(config.train.scenes)]
    shrunk = [Scene.from_grid(room.free, SMALLER * room.resolution, (0.0, 0.0)) for room in rooms]
    return [home_site(config, scene, as_room=True) for scene in shrunk]


def train_ours(config: Config, sites: list[Site], policy: Path) -> Actor:
    train = config.train
    learner = Ppo(config, SimEnv(config, sites, "twin", train.robots, train.pose_error))
    steps = 0
    while steps < train.steps:
        steps += learner.iterate(config, 1 - steps / train.steps).steps
    network, random = learner.model.export(), np.random.default_rng(0)
    save_policy(network, policy)
    return lambda observations, draws: network.draw(observations, random) if draws else network.act(observations)


def train_theirs(config: Config, normalised: bool) -> Actor:
    train = config.train
    twin = SweeperVecEnv(train.robots, "classic", changes={"train.seed": train.seed})
    env = VecNormalize(twin, norm_obs=normalised, norm_reward=normalised)
    network = {"net_arch": list(train.hidden)}
    model = PPO("MlpPolicy", env, n_steps=train.rollout, policy_kwargs=network, seed=train.seed, device="cpu")
    model.learn(train.steps)
    return lambda observations, draws: model.predict(env.normalize_obs(observations), deterministic=not draws)[0]


def score(config: Config, actor: Actor) -> dict[str, float]:
    rooms = QuickScore(changed(config, {"task.coverage_goal": Task().coverage_goal}), ROOMS)
    figures: dict[str, float] = {}
    for way, draws in (("drawn", True), ("likeliest", False)):
        figures |= {f"{way} {name}": x for name, x in rooms.of_actor(partial(actor, draws=draws)).items()}
    return figures


def run(name: str, seed: int, out: Path) -> dict[str, float]:
    file = out / f"{name}_{seed}.json"
    if not file.exists():
        preset, changes = OURS.get(name, OURS["classic"])
        config = load_config(preset, changes=changes | {"train.seed": seed})
        began = time.process_time()
        if name in THEIRS:
            actor = train_theirs(config, normalised=name.endswith("normalised"))
        else:
            sites = small_rooms(config) if name == "small_rooms" else training_sites(config)
            actor = train_ours(config, sites, file.with_suffix(".safetensors"))
        file.write_text(json.dumps({"seconds": time.process_time() - began} | score(config, actor)))
    figures: dict[str, float] = json.loads(file.read_text())
    return figures


def row(name: str, results: list[dict[str, float]]) -> list[str]:
    cells = [name, str(len(results)), f"{np.median([x['seconds'] for x in results]):.0f}"]
    for way in ("drawn", "likeliest"):
        litter, contacts = ([x[f"{way} {measure}"] for x in results] for measure in ("litter", "contacts_per_1000"))
        cells.append(f"{np.median(litter):.0%} ({min(litter):.0%} to {max(litter):.0%})")
        cells.append(f"{np.median(contacts):.0f} ({min(contacts):.0f} to {max(contacts):.0f})")
    return [*cells, f"{np.median([x['drawn coverage'] for x in results]):.0%}"]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options.add_argument("--runs", nargs="+", choices=[*OURS, *THEIRS], default=[*OURS, *THEIRS])
    arguments = options.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(use_threads(1))
    rows = [row(name, [run(name, seed, arguments.out) for seed in arguments.seeds]) for name in arguments.runs]
    ways = "litter, drawn", "contacts", "litter, likeliest", "contacts"
    print_table(["run", "seeds", "seconds", *ways, "coverage, drawn"], rows)


if __name__ == "__main__":
    main()
