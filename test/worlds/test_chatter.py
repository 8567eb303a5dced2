"""What PyBullet's C code prints, as a user's terminal gets it."""

import os
import subprocess
import sys

import pytest

IMPORTS = """
import numpy as np
from sweeper_rl.config.schema import Robot
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.physics import Physics
"""


def run(code):
    no_display = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, env=no_display)


def test_a_simulation_prints_nothing_of_its_own():
    drive = """
physics = Physics(Robot())
physics.build(Scene.from_grid(np.ones((40, 40), bool), 0.05, (0, 0)), (1, 1, 0))
physics.close()
print("done")
"""
    result = run(IMPORTS + drive)
    assert (result.stdout, result.stderr) == ("done\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a window needs no DISPLAY")
def test_an_error_with_which_pybullet_ends_the_process_is_shown():
    result = run(IMPORTS + "Physics(Robot(), gui=True)")
    assert result.returncode
    assert (result.stdout, result.stderr.strip()) == ("", "cannot connect to X server")


def test_other_lines_keep_their_stream_and_the_filter_ends_with_its_block():
    result = run("""
import os
from sweeper_rl.worlds.chatter import without_chatter
with without_chatter():
    os.write(1, b"argv[0]=\\nb3Warning: no inertia\\n")
    os.write(2, b"pybullet build time: now\\nb3Error: no file\\n")
os.write(1, b"argv[0]=\\n")
""")
    assert (result.stdout, result.stderr) == ("b3Warning: no inertia\nargv[0]=\n", "b3Error: no file\n")
