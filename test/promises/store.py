"""Store an example of every format as this version writes it. Run it once, for a release that changes a format."""

import json
import sys
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from drives import csv_text
from helpers import TINY, box_scene, config_with, drive, started, sweeper

import sweeper_rl
from sweeper_rl.config.load import save_config
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.sweep.runner import claimed
from sweeper_rl.task.saved import SavedCoverage, save_coverage

out = Path(__file__).parent / "stored" / sweeper_rl.__version__
out.mkdir(parents=True)
config = config_with(TINY, {"train.robots": 2, "train.hidden": "8,8", "train.steps": 10_000, "train.note": "größe: #1"})
save_config(config, out / "config.yaml")

training = Training(config, folder := RunFolder(out / "run"))
training.iterate()
training.change({"reward.collision": -0.75})
training.iterate()
training.close()
policy = sweeper_rl.load_policy(folder.policy)
evaluate(Evaluation(config, NetworkDriver(policy), folder.evaluation, "twin"), 1)
next(folder.path.glob("events.*")).unlink()  # TensorBoard's own format

(out / "log.csv").write_text(csv_text())
sweeper("identify", "log.csv", "--out", "robot.yaml", cwd=out, check=True)
(out / "log.csv").unlink()
(out / "robot.png").unlink()

save_map(scene := box_scene(2, 3, [(1.2, 0, 2, 0.6)]), out / "map.yaml")
drive(env := started(scene=scene, start=(0.5, 2.0, 0.0)), 0.4, -0.3, 8)
saved = SavedCoverage(env.task.tiles(env.task.grids.bits, 0), None, False, datetime.now(timezone.utc))
save_coverage(out / "coverage.safetensors", env.sites[0].floor, saved)

with claimed(out / "sweep", {"reward.time": [-1.0, 0.0]}):
    pass

inputs = np.sin(np.arange(policy.layers[0][0].shape[1], dtype=np.float32))
facts = {"outputs": policy.outputs(inputs).tolist(), "swept_cells": int(env.jobs["swept"][0])}
(out / "facts.json").write_text(json.dumps(facts))
