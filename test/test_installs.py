"""What the package asks for, and the package as colcon installs it and beside what ROS 2 brings."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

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
from sweeper_rl.drivers.catalogue import load_driver
run, _ = helpers.run_job(load_driver("pretrained"), "twin", helpers.QUIET, helpers.box_scene(2, 2), (1, 1, 0))
print(numpy.__version__[:4], run.ending)
"""
    environment = os.environ | {"PYTHONPATH": f"{OLD_NUMPY}:{ROOT / 'test'}:{os.environ.get('PYTHONPATH', '')}"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1.26 finished\n"


@pytest.fixture
def declared(monkeypatch):
    """The requirements in setup.py."""
    arguments = {}
    monkeypatch.setattr("setuptools.setup", lambda **given: arguments.update(given))
    runpy.run_path(ROOT / "setup.py")
    return [Requirement(line) for line in arguments["install_requires"]]


def listed(name):
    return [Requirement(line) for line in (ROOT / name).read_text().splitlines() if not line.startswith("#")]


def allowed(requirements, name, machine="x86_64"):
    applying = [x for x in requirements if not x.marker or x.marker.evaluate({"platform_machine": machine})]
    return SpecifierSet(",".join(str(x.specifier) for x in applying if x.name == name))


def test_a_robot_gets_the_same_versions_less_those_for_training(declared):
    for_training = {"gymnasium", "imageio-ffmpeg", "jinja2", "optuna", "pybullet", "tensorboard", "torch"}
    assert set(listed("requirements-robot.txt")) == {x for x in declared if x.name not in for_training}


@pytest.mark.parametrize(("name", "version"), [("pydantic", "2.7.4"), ("rosbags", "0.11.5"), ("tensorboard", "2.16.0")])
def test_versions_that_are_known_to_fail_are_not_allowed(declared, name, version):
    assert version not in allowed(declared, name)


def test_arm_gets_a_torch_without_cuda(declared):
    for requirements in (declared, declared + listed("constraints.txt")):
        on_arm = allowed(requirements, "torch", "aarch64")
        assert list(on_arm.filter(["2.10.0", "2.11.0", "2.13.0"])) == ["2.10.0"]
        assert "2.13.0" in allowed(requirements, "torch")


def test_the_tests_start_beside_the_pytest_plugins_of_ros(tmp_path):
    """Those of Humble and Jazzy take an argument that pytest 9 no longer gives."""
    (tmp_path / "old_hooks.py").write_text("def pytest_pycollect_makemodule(path, parent): ...")
    (package := tmp_path / "launch_testing-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: launch_testing\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[pytest11]\nlaunch_testing = old_hooks\n")
    words = [sys.executable, "-m", "pytest", "--collect-only", "-p", "no:cacheprovider", "test/test_docs.py"]
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    subprocess.run(words, cwd=ROOT, env=environment, check=True)
