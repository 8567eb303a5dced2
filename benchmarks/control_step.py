"""The time of one decision (grid, route, observation, network and brake) on one core, in a row of furnished rooms."""

import time

import numpy as np
from compare import print_table

from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import defaults_for, load_driver
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import home_site
from sweeper_rl.maps.scene import Scene
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.status import Readings, Request
from sweeper_rl.safety.gate import GateStatus


def home(rows: int, columns: int) -> Scene:
    room = np.ones((84, 84), bool)
    room[:2] = room[:, :2] = room[50:62, 20:40] = False
    room[:2, 10:28] = room[10:28, :2] = True
    return Scene.from_grid(np.tile(room, (rows, columns))[2:, 2:], 0.05, (0.0, 0.0))


def row(name: str, scene: Scene) -> list[str]:
    driver = load_driver(name)
    config = defaults_for(driver.network)
    env = SimEnv(config, [home_site(config, scene)], "twin", 1)
    env.reset(np.arange(1))
    frames = env.world.frames
    coverage = Coverage(config, env.sites[0], frames[0, -1])
    readings = Readings(coverage, GateStatus.of("idle"), frames)
    job = Job(config.safety)
    job.use(driver)
    job.request(Request.START_WHEN_READY)
    spent = {False: [0.0], True: [0.0]}  # ms for each decision, by whether recovery made it
    command = job.update(readings)
    while job.pilot and not job.status.ending:
        env.move(np.array([command]))
        began = time.perf_counter()
        coverage.update(frames, None)
        command = job.update(readings)
        spent[job.pilot.planner_drives].append(1000 * (time.perf_counter() - began))
    figures = [f"{measure(spent[assisted]):.2f}" for assisted in spent for measure in (np.mean, np.max)]
    return [name, f"{env.sites[0].floor.area:.0f}", *figures, f"{sum(x.nbytes for x in env.task.grids) / 1e6:.2f}"]


if __name__ == "__main__":
    use_threads(1)
    for name in ("guided", "planner"):
        row(name, home(1, 1))  # loads the kernels
    rows = [row(name, home(*shape)) for name in ("pretrained", "guided") for shape in ((1, 1), (2, 5))]
    print_table(["policy", "m²", "mean ms", "worst", "recovery: mean ms", "worst", "grids, MB"], rows)
