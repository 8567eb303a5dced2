"""`sweeper up`'s processes: what users see of them, what they share and load, and how they end."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SWEEPER, box_scene
from ros_harness import family, nodes_of, shared_memory

from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.launch.plan import plan

NEVER_ON_A_ROBOT = {"torch", "pybullet", "gymnasium", "matplotlib", "rich", "yourdfpy", "trimesh", "rosbags"}
HEAVY_SCIPY = {"scipy.optimize", "scipy.signal", "scipy.stats", "scipy.interpolate"}
KERNELS = {"numba", "scipy.linalg"}
UNWANTED = {
    "launch.supervisor": {"rclpy", "numpy"},  # until it forks; ROS's threads would not survive that
    "nodes.localizer": NEVER_ON_A_ROBOT | HEAVY_SCIPY | KERNELS | {"shapely"},
    "nodes.safety_gate": NEVER_ON_A_ROBOT | HEAVY_SCIPY | {"numba"},  # zones need shapely and a k-d tree
    "nodes.reward_monitor": NEVER_ON_A_ROBOT | HEAVY_SCIPY,
    "nodes.policy": NEVER_ON_A_ROBOT | HEAVY_SCIPY,
}


@pytest.mark.parametrize("module", UNWANTED)
def test_a_deployed_process_imports_no_library_that_it_does_not_need(module):
    code = f"import sys, sweeper_rl.ros.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not UNWANTED[module].intersection(loaded)


def words_of(pid):
    return Path(f"/proc/{pid}/cmdline").read_text().rstrip("\0").split("\0")


def private_share(pid):
    """Of the memory that comes from no file."""
    kilobytes = dict(re.findall(r"^(\w+): +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE))
    return int(kilobytes["Private_Dirty"]) / int(kilobytes["Anonymous"])


def start_deploy(ros):
    save_map(box_scene(2, 2), ros.folder / "my map.yaml")
    given = {"robot": "reference", "map": str(ros.folder / "my map.yaml"), "coverage": "swept", "localizer": "builtin"}
    stack = ros.start(*SWEEPER, "up", "deploy", *(f"{name}:={value}" for name, value in given.items()))
    return stack, plan("deploy", given)


def test_forked_nodes_look_like_any_others_and_share_their_libraries(ros):
    stack, commands = start_deploy(ros)
    ros.until(lambda: ros.status("safety_gate")["state"] and nodes_of(stack).keys() == commands.keys())
    nodes = nodes_of(stack)
    assert {name: words_of(pid) for name, pid in nodes.items()} == commands
    assert words_of(stack.pid) == stack.args
    assert private_share(nodes["safety_gate"]) < 0.9
    assert "llvmlite" not in Path(f"/proc/{nodes['safety_gate']}/maps").read_text()
    assert "rclpy" not in Path(f"/proc/{stack.pid}/maps").read_text()
    assert len(os.listdir(f"/proc/{stack.pid}/task")) == 1
    segments = list(shared_memory(nodes["safety_gate"]))
    stack.terminate()
    assert ros.exit_status(stack) == 0, ros.log
    assert not any(path.exists() for path in segments)


def test_ctrl_c_ends_a_stack_that_is_still_starting(ros):
    stack, _ = start_deploy(ros)
    ros.until(lambda: len(family(stack)) > 1)
    os.killpg(stack.pid, signal.SIGINT)  # as a terminal does
    assert ros.exit_status(stack) == 0 and "Traceback" not in ros.log, ros.log


def test_a_program_that_cannot_start_is_named_and_the_others_end(ros):
    commands = {"amcl": [sys.executable, "-c", "import signal; signal.pause()"], "rviz2": [str(ros.folder / "log")]}
    supervisor = ros.start(sys.executable, "-m", "sweeper_rl.ros.launch.supervisor", json.dumps(commands))
    supervisor.wait()
    assert supervisor.returncode == 2 and not family(supervisor)
    assert f"error: cannot start {ros.folder / 'log'}: Permission denied" in ros.log
