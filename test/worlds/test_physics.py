import resource
from pathlib import Path

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.physics import Physics


def test_rebuilding_a_world_leaks_no_memory():
    scene = Scene.from_grid(np.random.default_rng(0).random((60, 60)) < 0.7, 0.05, (0.0, 0.0))
    physics, pages = Physics(Robot()), []
    for _ in range(40):
        physics.build(scene, (-1.0, -1.0, 0.0))
        pages.append(int(Path("/proc/self/statm").read_text().split()[1]))
    assert (pages[-1] - pages[15]) * resource.getpagesize() < 5e6  # a leak of the walls would be 35 MB
