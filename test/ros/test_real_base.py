"""Check, calibrate and deploy, as a user runs them, on stand-in bases."""

import json
import math
import os
import signal
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from helpers import SWEEPER, box_scene, sweeper
from ros_harness import nodes_of
from sensor_msgs.msg import BatteryState
from stand_in import StandIn
from std_srvs.srv import SetBool

from sweeper_rl.config.load import load_config
from sweeper_rl.core.mapfile import save_map
from sweeper_rl.errors import UserError
from sweeper_rl.ros import messages
from sweeper_rl.ros.plan import plan

HOME = box_scene(4, 3, [(2, 0, 2.1, 1.8), (0, 2.4, 0.8, 3)])


def check(ros, *words):
    (ros.folder / "log").write_text("")
    status = ros.exit_status(ros.start(*SWEEPER, "check", "--json", "--seconds", 3, *words))
    findings = json.loads(ros.log)["findings"]
    return status, {
        level: " | ".join(x["text"] for x in findings if x["level"] == level) for level in ("fault", "warning")
    }


def test_check_passes_a_sound_robot_gives_remedies_and_never_moves_it(ros):
    base = StandIn(ros, load_config(robot="turtlebot3_burger", changes={"robot.lidar_rate": 10}), namespace="/tb")
    base.percentage = 80
    status, found = check(ros, "--robot", "turtlebot3_burger", "--namespace", "tb")
    assert status == 0 and "TF" not in found["warning"], found
    status, found = check(ros, "--robot", "turtlebot3_burger")
    assert status == 1 and "--namespace, if it is one of /tb/scan" in found["fault"]
    base.clock_offset, base.view = 3, 240 / 360
    status, found = check(ros, "--robot", "reference", "--namespace", "tb")
    for remedy in ("set base.stamped to true", "s ahead of this machine's clock", "set base.battery_full to 100"):
        assert remedy in found["fault"]
    assert "full-circle lidar" in found["warning"] and "another mount" in found["warning"]
    assert not base.commands


def test_deploy_cleans_pauses_and_resumes_after_a_restart(ros):
    save_map(HOME, ros.folder / "m.yaml")
    base = StandIn(ros, load_config(robot="turtlebot3_burger"), HOME, (1.0, 1.0, 1.0), "/tb")
    command = *SWEEPER, "up", "deploy", "robot:=turtlebot3_burger", "map:=m.yaml", "namespace:=tb"
    stack, poses = (
        ros.start(*command, "start:=1.05,0.95,1"),
        ros.node.create_publisher(PoseWithCovarianceStamped, "/tb/initialpose", 1),
    )

    def swept():
        return float(ros.status("tb/reward_monitor").get("coverage", 0))

    def until_policy_says(words):
        ros.until(lambda: words in ros.status("tb/policy")["state"])

    def stands():
        ros.until(lambda: base.command == (0, 0))

    until_policy_says("waiting for the gate, which says: disarmed")
    assert not base.commands
    ros.until(lambda: ros.call("/tb/safety_gate/arm", SetBool, data=True).success)
    ros.until(lambda: swept() > 0.02)
    for pid in nodes_of(stack).values():
        libraries = Path(f"/proc/{pid}/maps").read_text()
        assert "rclpy" in libraries and "torch" not in libraries and "pybullet" not in libraries

    base.percentage = 0.9  # of 100
    until_policy_says("paused: the battery is low")
    stands()
    assert not ros.call("/tb/policy/start_cleaning").success
    base.percentage = 80
    ros.until(lambda: ros.call("/tb/policy/start_cleaning").success)
    ros.until(lambda: base.command != (0, 0))

    base.put((3.2, 0.7, 2.0))
    until_policy_says("paused: the robot is lost")
    stands()
    pose = PoseWithCovarianceStamped(header=messages.header(ros.node.get_clock().now().to_msg(), "map"))
    pose.pose.pose, pose.pose.covariance[[0, 7, 35]] = messages.pose_message(base.pose), 0.01
    poses.publish(pose)
    ros.until(lambda: ros.call("/tb/policy/start_cleaning").success)
    ros.until(lambda: base.command != (0, 0))

    before = swept()
    os.kill(nodes_of(stack)["policy"], signal.SIGKILL)
    assert ros.exit_status(stack) == 1
    stands()
    ros.heard["/diagnostics"].clear()
    ros.start(*command, "start:={},{},{}".format(*base.pose))
    assert before <= ros.until(swept) < before + 0.03
    until_policy_says("disarmed")


def test_the_calibration_drive_records_a_log_that_identifies_the_base(ros):
    save_map(box_scene(4, 4), ros.folder / "m.yaml")
    (ros.folder / "true.yaml").write_text("robot: {left_scale: 0.92, right_scale: 0.92}\nnoise: {wheel_gain: 0}")
    ros.start_node("pybullet_bridge", "map:=m.yaml", "config:=true.yaml", "speed:=4", "seed:=36")  # starts mid-room
    ros.start_node("safety_gate", "timeout:=3")
    calibrator = ros.start_node("calibrator", "out:=bag", "clear:=1.2")
    ros.until(lambda: "waiting for the gate to be armed" in ros.status("calibrator")["state"])
    assert ros.call("/safety_gate/arm", SetBool, data=True).success
    assert ros.exit_status(calibrator) == 0, ros.log
    result = sweeper("identify", "bag", "--out", "robot.yaml", "--json", cwd=ros.folder)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["references"] == {"bag": "scan matching"}
    assert load_config(robot=ros.folder / "robot.yaml").robot.left_scale == pytest.approx(0.92, abs=0.03)


def test_deploy_uses_nav2_where_installed_and_then_refuses_a_turned_map(tmp_path, monkeypatch):
    save_map(HOME, tmp_path / "m.yaml")
    arguments, ours = {"robot": "create3", "map": str(tmp_path / "m.yaml")}, {"reward_monitor", "safety_gate", "policy"}
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert plan("deploy", arguments).keys() == ours | {"localizer"}
    for name in ("amcl", "map_server", "lifecycle_manager"):
        (tmp_path / "lib" / f"nav2_{name}").mkdir(parents=True)
        (tmp_path / "lib" / f"nav2_{name}" / name).touch()
    assert plan("deploy", arguments).keys() == ours | {"amcl", "map_server", "lifecycle_manager"}
    (tmp_path / "m.yaml").write_text((tmp_path / "m.yaml").read_text().replace("- 0.0\n", "- 1.56\n"))
    with pytest.raises(UserError, match="Nav2's AMCL ignores"):
        plan("deploy", arguments)
    assert "localizer" in plan("deploy", arguments | {"localizer": "builtin"})


@pytest.mark.parametrize(
    ("robot", "percentage", "voltage", "share"),
    [
        ("create3", 0.8, 15, 0.8),
        ("turtlebot3_burger", 80, 12, 0.8),
        ("turtlebot3_burger", 0.9, 10, 0.009),
        ("turtlebot3_burger", 111, 12, 1),
        ("create3", math.nan, 15, None),
        ("create3", 0, 0, None),
    ],
)
def test_each_bases_battery_scale(robot, percentage, voltage, share):
    message = BatteryState(percentage=float(percentage), voltage=float(voltage))
    assert messages.read_charge(message, load_config(robot=robot).base.battery_full) == pytest.approx(share)
