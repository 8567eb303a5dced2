"""The package as colcon installs it, and on the numpy that ROS 2 Jazzy has."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OLD_NUMPY = Path(sys.prefix, "numpy1")
SOURCES = "sweeper_rl config launch urdf resource setup.py setup.cfg pyproject.toml package.xml".split()


@pytest.mark.parametrize("links", [[], ["--symlink-install"]], ids=["copied", "linked"])
def test_a_colcon_build_works_from_another_directory(tmp_path, links):
    (source := tmp_path / "src").mkdir()
    subprocess.run(["cp", "-r", *SOURCES, source], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "colcon", "build", *links], cwd=tmp_path, check=True)
    if not links:
        shutil.rmtree(source)
        shutil.rmtree(tmp_path / "build")
    prefix = tmp_path / "install" / "sweeper_rl"
    code = "from sweeper_rl.files import share; print(share('config', 'pretrained', 'policy.safetensors'))"
    script = f'. "$0"/install/setup.sh && "$1" -c "{code}" && "$2"/sweeper up run_sim robot:=neato --plan'
    words = ["bash", "-c", script, tmp_path, sys.executable, prefix / "lib" / "sweeper_rl"]
    policy, plan = subprocess.check_output(words, cwd="/", text=True).splitlines()
    assert Path(policy).is_relative_to(tmp_path) and Path(policy).is_file() and "safety_gate" in plan
    assert (prefix / "share" / "sweeper_rl" / "launch" / "deploy.launch.py").is_file()
    assert os.access(prefix / "lib" / "sweeper_rl" / "reward_monitor", os.X_OK)


@pytest.mark.skipif(not OLD_NUMPY.exists(), reason="needs the copy of numpy 1.26 that `make test` installs")
def test_a_robot_cleans_on_numpy_1_without_torch_or_pybullet():
    code = """
import sys; sys.modules.update(torch=None, pybullet=None, gymnasium=None)
import numpy, helpers, sweeper_rl.ros.nodes.policy, sweeper_rl.ros.nodes.localizer
from sweeper_rl.control.drivers import load_driver
from sweeper_rl.control.pilot import Pilot
env = helpers.started(scene=helpers.box_scene(2, 2), start=(1, 1, 0))
pilot = Pilot(env.task, load_driver("pretrained"))
while not pilot.ending():
    env.drive(pilot.command(env.world.frames))
print(numpy.__version__[:4], pilot.ending())
"""
    environment = os.environ | {"PYTHONPATH": f"{OLD_NUMPY}:{ROOT / 'test'}:{os.environ.get('PYTHONPATH', '')}"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1.26 finished\n"
