"""Store an example of every format as this version writes it. Run it once for each release."""

import json
import shutil
import sys
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))

from drives import csv_text
from helpers import TINY, box_scene, config_with, drive, rectangle, started, sweeper

import sweeper_rl
from sweeper_rl.config.load import save_config
from sweeper_rl.dashboard.segments import numbered_rooms
from sweeper_rl.drivers.practised import Practice, save_practice
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.built_home import BuiltHome
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.places_file import save_places
from sweeper_rl.maps.site import fingerprint
from sweeper_rl.mission.history import History, PastJob
from sweeper_rl.ros.job.saved_job import SavedJob, save_job
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import latest_config
from sweeper_rl.sweep.runner import claimed
from sweeper_rl.task.saved import SavedCoverage, save_coverage
from sweeper_rl.worlds.scenario import Carry, Scenario
from sweeper_rl.worlds.scenario_file import save_scenario


def store_the_rest(out, policy_file, scene, config):
    """The formats that release 1.0.0 did not have."""
    rooms = {"Küche": rectangle(0, 1.5, 2, 3), "007": rectangle(0, 0, 2, 1.5)}
    places = Places(dock=Dock(x=0.25, y=2.0, yaw=3.14), rooms=rooms, keep_out={"bowls": rectangle(1.6, 2.6, 2, 3)})
    save_places(places, out / "places.yaml")
    numbered_rooms(places, out / "segments.json")
    save_scenario(
        Scenario(drops={"stairs": rectangle(0, 0, 0.5, 0.5)}, carry=Carry(at=9, to=(1, 1, 0))), out / "scenario.yaml"
    )
    job = PastJob(date=datetime(2026, 12, 31, tzinfo=timezone.utc), rooms=["Küche"], coverage=0.5, seconds=60.0)
    History(out / "history").write(job, None, megabytes=1)
    save_job(SavedJob(pose=(1.0, 2.0, 0.5), job=job, is_unfinished=True, worked_at=job.date), out / "job.json")
    (out / "practice").mkdir()
    practice = Practice(map="map.yaml", map_fingerprint=fingerprint(scene))
    save_practice(out / "practice", practice, sweeper_rl.load_policy(policy_file))
    live = LiveMap(np.where(scene.free, 0, 100), scene.resolution, scene.origin)
    BuiltHome(out / "built", config.robot).save(live, places.dock.pose)
    sweeper("export", policy_file, "--out", "policy.onnx", cwd=out, check=True)
    recording = "--policy", "planner", "--episodes", 1, "--task.max_steps", 12
    sweeper("record", *recording, "--out", "data", cwd=out, check=True)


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

store_the_rest(out, folder.policy, scene, config)
trained_on = shutil.copytree(folder.path, out / "scratch")
torch.cpu._is_avx512_bf16_supported = lambda: False  # as in the test, since bfloat16 varies with the processor
training = Training(latest_config(RunFolder(trained_on)), RunFolder(trained_on), resume=True)
for _ in range(6):
    training.iterate()
training.close()
shutil.copy(training.folder.policy, out.parents[1] / "trained_on" / f"{out.name}.safetensors")
shutil.rmtree(trained_on)
(out / "facts.json").write_text(json.dumps(facts))
