"""Small scenes and runs that many tests share."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import shapely

from sweeper_rl.config.load import load_config
from sweeper_rl.core.frames import FRAME
from sweeper_rl.core.scan import PlacedScan, scan_points
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import Zones
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.worlds.protocol import Episode

SWEEPER = [sys.executable, "-m", "sweeper_rl"]
QUIET = {f"noise.{name}": 0 for name, _ in load_config().noise}
TINY = {
    "train.scenes": 2,
    "train.robots": 16,
    "train.rollout": 16,
    "train.solo_rollout": 8,
    "train.minibatch": 128,
    "train.hidden": "32,32",
    "train.home_share": 0,
    "train.threads": 1,
    "train.eval_episodes": 0,
    "task.max_steps": 150,
}


def config_with(*changes):
    return load_config(changes={name: value for part in changes for name, value in part.items()})


def box_scene(width=4.0, height=4.0, blocks=()):
    """A room from (0, 0) at 5 cm, with (left, bottom, right, top) blocks."""
    free = np.ones((round(height / 0.05), round(width / 0.05)), bool)
    for block in blocks:
        left, bottom, right, top = (round(side / 0.05) for side in block)
        free[bottom:top, left:right] = False
    return Scene.from_grid(free, 0.05, (0.0, 0.0))


def rectangle(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


def zones_of(**polygons):
    return Zones({name: shapely.Polygon(corners) for name, corners in polygons.items()})


def started(world="twin", changes=QUIET, scene=None, start=(1.0, 2.0, 0.0), litter=(), seed=0):
    config = config_with(changes)
    env = SimEnv(config, [home_site(config, scene or box_scene(), start, as_room=True)], world, 1)
    env.start(0, Episode(0, start, np.array(litter, float).reshape(-1, 2), seed))
    return env


def drive(env, speed, turn, decisions):
    """The sum of the terms over these decisions."""
    return sum(env.drive(np.array([[speed, turn]], float)).terms[0] for _ in range(decisions))


def flags(changes):
    return [word for name, value in changes.items() for word in (f"--{name}", str(value))]


def sweeper(*words, **options):
    return subprocess.run([*SWEEPER, *map(str, words)], capture_output=True, text=True, timeout=400, **options)


def scan_of(scene, pose, noise=0.0, seed=0, reach=4.0):
    """[return, xy] in the base frame, by intersecting 360 beams with the scene's walls."""
    bearings = np.linspace(-np.pi, np.pi, 360, endpoint=False)
    beams = np.exp(1j * (bearings + pose[2]))[:, None]
    ends = (scene.walls - pose[:2]) @ (1, 1j) / beams[..., None]  # each beam along the real axis
    with np.errstate(divide="ignore", invalid="ignore"):
        share = ends[..., 0].imag / (ends[..., 0].imag - ends[..., 1].imag)
        crossing = (ends[..., 0] + share * (ends[..., 1] - ends[..., 0])).real
    ranges = np.where((share >= 0) & (share <= 1) & (crossing > 0), crossing, np.inf).min(axis=1)
    ranges += np.random.default_rng(seed).normal(0, noise, len(ranges))
    return scan_points(np.where(ranges < reach, ranges, np.inf), bearings)


def placed_scan(scene, pose, **options):
    return PlacedScan(pose, scan_of(scene, pose, **options))


def frame_at(pose, t=0.0, **fields):
    """[1, 1] frames of a robot that stands there, with nothing in its sectors."""
    frames = np.zeros((1, 1), FRAME)
    frames["x"], frames["y"], frames["yaw"] = frames["from_x"], frames["from_y"], frames["from_yaw"] = pose
    for name, value in ({"t": t, "ranges": np.inf} | fields).items():
        frames[name] = value
    return frames


class Onlooker:
    """A job's coverage, for a robot that stands and looks at whatever scene it is shown."""

    def __init__(self, mapped, pose, changes=None):
        config = config_with(changes or {})
        self.pose, self.now = pose, 0.0
        self.coverage = Coverage(config, home_site(config, mapped, pose), frame_at(pose)[0, 0])

    def look_at(self, scene, seconds=0.3):
        """One noisy scan every 0.3 s."""
        for _ in range(round(seconds / 0.3)):
            self.now += 0.3
            scan = placed_scan(scene, self.pose, noise=0.005, seed=round(10 * self.now))
            self.coverage.update(frame_at(self.pose, self.now).repeat(3, axis=1), scan)


def run_job(
    driver, world, changes, scene=None, start=(1.0, 2.0, 0.0), litter=(), true_scene=None, each=None, scenario=None
):
    """To its end. Returns the job and its true path. `each` is called with the job before every decision."""
    config = config_with(changes)
    site = home_site(config, scene or box_scene(), start, as_room=True)
    true_site = replace(site, scene=true_scene) if true_scene else None
    episode = Episode(0, start, np.array(litter, float).reshape(-1, 2), 0)
    with closing(SimulatedJob(config, driver, site, episode, world, true_site=true_site, scenario=scenario)) as run:
        path = []
        while not run.ending:
            if each:
                each(run)
            path.append(run.advance())
    return run, np.concatenate(path)
