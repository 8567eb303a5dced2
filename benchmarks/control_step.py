"""The time of one decision (grid, route, observation, network and brake) on one core, in a row of furnished rooms."""

import time

import numpy as np
from compare import print_table

from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import defaults_for, load_driver
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import home_site
from sweeper_rl.maps.scene import Scene
from sweeper_rl.mission.pilot import Pilot


def home(rows: int, columns: int) -> Scene:
    room = np.ones((84, 84), bool)
    room[:2] = room[:, :2] = room[50:62, 20:40] = False
    room[:2, 10:28] = room[10:28, :2] = True
    return Scene.from_grid(np.tile(room, (rows, columns))[2:, 2:], 0.05, (0.0, 0.0))


def row(name: str, scene: Scene) -> list[str]:
    driver = load_driver(name)
    config = defaults_for(driver)
    env = SimEnv(config, [home_site(config, scene)], "twin", 1)
    env.reset(np.arange(1))
    pilot = Pilot(env.task, driver)
    frames = env.world.frames
    spent = {False: [0.0], True: [0.0]}  # ms for each decision, by whether recovery made it
    command = pilot.command(frames)
    while not pilot.ending():
        env.move(command)
        began = time.perf_counter()
        env.task.update(frames, env.active)
        command = pilot.command(frames)
        spent[pilot.assisted].append(1000 * (time.perf_counter() - began))
    figures = [f"{measure(spent[assisted]):.2f}" for assisted in spent for measure in (np.mean, np.max)]
    return [name, f"{env.sites[0].floor.area:.0f}", *figures, f"{sum(x.nbytes for x in env.task.grids) / 1e6:.2f}"]


if __name__ == "__main__":
    use_threads(1)
    for name in ("guided", "planner"):
        row(name, home(1, 1))  # loads the kernels
    rows = [row(name, home(*shape)) for name in ("pretrained", "guided") for shape in ((1, 1), (2, 5))]
    print_table(["policy", "m²", "mean ms", "worst", "recovery: mean ms", "worst", "grids, MB"], rows)
