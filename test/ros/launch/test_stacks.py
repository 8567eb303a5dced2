"""Whole stacks, as a user starts them."""

import math
import os
import shutil
import signal
import subprocess

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from helpers import SWEEPER, box_scene
from nav_msgs.msg import Odometry
from ros_harness import nodes_of
from std_msgs.msg import Float32
from tf2_msgs.msg import TFMessage

from sweeper_rl.core.stamped import read_pose, read_twist, seconds
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.files import share
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.runs.folder import RunFolder

NODES = {"pybullet_bridge", "localizer", "reward_monitor", "policy", "safety_gate"}


@pytest.mark.slow
def test_train_sim_is_tuned_live_paused_and_finished(ros):
    (ros.folder / "t.py").write_text("def twice(step):\n    return 2 * step.time\n")
    with (ros.folder / "tiny.yaml").open("a") as file:
        file.write("task.terms: t.py\nreward.twice: 0\n")
    stack = ros.start(*SWEEPER, "up", "train_sim", "config:=tiny.yaml", "out:=007", "minutes:=0")
    folder, commands = RunFolder(ros.folder / "007"), ros.listen("cmd_vel", Twist)
    ros.until(lambda: any(read_twist(command) != (0, 0) for command in commands))
    assert nodes_of(stack).keys() == NODES
    assert ros.set("reward_monitor", "reward.time", -1).successful
    ros.until(lambda: folder.read_metrics().get("reward/time", [0])[-1] == -1)
    assert [(change["name"], change["new"]) for change in folder.read_changes()] == [("reward.time", -1)]
    ros.until(lambda: "dominant_term: reward.time" in ros.status("policy: doctor"))
    own = ros.listen("reward/twice", Float32)
    assert ros.set("reward_monitor", "reward.twice", 0.25).successful
    ros.until(lambda: folder.read_metrics()["reward/twice"][-1] == 0.5 and own and own[-1].data == 0.5)
    assert "fixed for the run" in ros.set("policy", "train.robots", 4).reason
    assert "stopping.spared" in ros.set("policy", "stopping.spared", 2).reason
    assert ros.set("policy", "stopping.stalled", True).successful
    ros.until(lambda: folder.read_metrics()["cut_share"][-1] >= 0)
    assert not ros.call("/policy/start_training").success
    assert ros.call("/policy/stop_training").success
    ros.until(lambda: ros.status("policy")["state"] == "training stopped")
    steps = int(folder.read_metrics()["steps"][-1])
    assert ros.set("policy", "train.steps", steps + 2000).successful
    assert "resuming" in ros.call("/policy/start_training").message
    assert ros.exit_status(stack) == 0, ros.log
    assert "in PyBullet: score" in ros.log and "Report: 007/report.html" in ros.log
    assert folder.read_metrics()["steps"][-1] >= steps + 2000 and "reward.time" in folder.report.read_text()


@pytest.mark.slow
def test_lockstep_learns_from_the_monitors_reward_until_ctrl_c(ros):
    stack = ros.start(*SWEEPER, "up", "train_sim", "config:=tiny.yaml", "out:=run", "world:=ros")
    folder, rewards, commands = (
        RunFolder(ros.folder / "run"),
        ros.listen("reward", Float32, 500),
        ros.listen("cmd_vel", Twist),
    )
    ros.until(lambda: folder.read_metrics().get("episodes", [0])[-1] >= 1)
    os.killpg(stack.pid, signal.SIGINT)  # as a terminal does
    assert ros.exit_status(stack) == 0, ros.log
    metrics = folder.read_metrics()
    steps, per_iteration = int(metrics["steps"][0]), [message.data for message in rewards]
    windows = [sum(per_iteration[k : k + steps]) / steps for k in range(5)]  # the monitor also pays before training
    assert min(abs(window - metrics["reward"][0]) for window in windows) < 1e-5
    assert "resume:=true" in ros.log and folder.checkpoint.exists()
    ros.until(lambda: read_twist(commands[-1]) == (0, 0))


@pytest.mark.slow
def test_run_sim_cleans_a_map_and_stops_when_a_node_dies(ros):
    save_map(box_scene(2.5, 2, [(1, 1, 1.3, 1.3)]), ros.folder / "m.yaml")
    stack = ros.start(*SWEEPER, "up", "run_sim", "map:=m.yaml", "seed:=1", "speed:=2", "autostart:=false")
    truth, poses = ros.listen("ground_truth", Odometry), ros.listen("amcl_pose", PoseWithCovarianceStamped)
    transforms = ros.listen("/tf", TFMessage)
    assert ros.set("policy", "policy.path", "m.yaml").successful
    assert "not a sweeper_rl policy" in ros.call("/policy/start_cleaning").message
    assert ros.set("policy", "policy.path", "pretrained").successful
    assert ros.call("/policy/load").success and ros.call("/policy/start_cleaning").success
    ros.until(lambda: "lost" in ros.log or float(ros.status("reward_monitor").get("coverage", 0)) > 0.5)
    assert "lost" not in ros.log
    policy = nodes_of(stack)["policy"]
    os.kill(policy, signal.SIGSTOP)  # as a busy machine would hold it up
    ros.until(lambda: len({seconds(message.header.stamp) for message in truth[-4:]}) == 1)
    os.kill(policy, signal.SIGCONT)
    waited_at = seconds(truth[-1].header.stamp)
    ros.until(lambda: seconds(truth[-1].header.stamp) > waited_at + 1)
    true = {seconds(message.header.stamp): read_pose(message.pose.pose) for message in truth}
    pairs = [(true.get(seconds(message.header.stamp)), read_pose(message.pose.pose)) for message in poses]
    errors = [math.dist(real[:2], believed[:2]) for real, believed in pairs if real]
    assert len(errors) > 10 and max(errors) < 0.06
    links = {(one.header.frame_id, one.child_frame_id) for message in transforms for one in message.transforms}
    assert {("map", "odom"), ("odom", "base_footprint")} <= links
    assert ros.call("/policy/stop_cleaning").success
    assert ros.set("policy", "policy.path", "copy").successful and ros.call("/policy/save").success
    assert load_policy(ros.folder / "copy").menu is not None
    os.kill(nodes_of(stack)["localizer"], signal.SIGKILL)
    assert ros.exit_status(stack) == 1
    assert "localizer was killed by SIGKILL" in ros.log


def test_nav2s_amcl_takes_the_localizers_place_where_installed(tmp_path, monkeypatch):
    for program in ("nav2_amcl/amcl", "nav2_lifecycle_manager/lifecycle_manager", "rviz2/rviz2"):
        (tmp_path / "lib" / program).parent.mkdir(parents=True)
        (tmp_path / "lib" / program).touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert plan("run_sim", {"rviz": "true"}).keys() == NODES - {"localizer"} | {"amcl", "lifecycle_manager", "rviz2"}
    assert plan("run_sim", {"localizer": "builtin"}).keys() == NODES


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs `ros2` on PATH; `sweeper up` runs the same stacks above")
@pytest.mark.slow
def test_ros2_launch_and_ros2_param(ros):
    launch = ros.start("ros2", "launch", share("launch", "train_sim.launch.py"), "config:=tiny.yaml", "out:=run")
    folder = RunFolder(ros.folder / "run")
    ros.until(folder.read_metrics)
    (ros.folder / "p.yaml").write_text("/**:\n  ros__parameters:\n    train.minutes: 3e-4")
    for verb, *words in (
        ["set", "/reward_monitor", "reward.collision", "-1"],
        ["load", "/policy", ros.folder / "p.yaml"],
    ):
        command = ["ros2", "param", verb, "--no-daemon", "--spin-time", "5", *words]
        subprocess.run(command, env=ros.environment, check=True, timeout=60)
    assert ros.exit_status(launch) == 0, ros.log
    assert [change["new"] for change in folder.read_changes()] == [-1, 3e-4] and folder.report.exists()


@pytest.mark.slow
def test_a_users_callable_that_fails_stops_the_robot_and_drives_again_once_mended(ros):
    code = "calls = []\ndef act(x):\n    calls.append(1)\n    return [[1, 0.2]] if len(calls) < 6 else {}\n"
    (ros.folder / "mine.py").write_text(code.format("1 / 0"))
    save_map(box_scene(), ros.folder / "m.yaml")
    commands = ros.listen("cmd_vel", Twist)
    ros.start(*SWEEPER, "up", "run_sim", "policy:=mine.py:act", "map:=m.yaml", "seed:=1")
    ros.until(lambda: ros.status("policy").get("job_state") == "error")
    assert "mine.py:act raises ZeroDivisionError on line 4" in ros.status("policy")["state"]
    ros.until(lambda: read_twist(commands[-1]) == (0, 0))
    assert any(read_twist(command)[1] > 0 for command in commands)
    (ros.folder / "mine.py").write_text(code.format("[[1, 0.2]]").replace("0.2", "-0.5"))
    assert ros.call("/policy/start_cleaning").success
    ros.until(lambda: read_twist(commands[-1])[1] < -0.3)
