"""Calibrate and deploy, as a user runs them, on stand-in bases."""

import json
import math
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped
from helpers import SWEEPER, box_scene, sweeper
from nav_msgs.msg import OccupancyGrid
from ros_harness import nodes_of
from scipy import ndimage
from sensor_msgs.msg import BatteryState
from stand_in import StandIn
from std_msgs.msg import String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from sweeper_rl.config.load import load_config
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.stamped import read_pose
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.transforms import planar

HOME = box_scene(4, 3, [(2, 0, 2.1, 1.8), (0, 2.4, 0.8, 3)])


@pytest.mark.slow
def test_deploy_cleans_pauses_and_resumes_after_a_restart(ros):
    save_map(HOME, ros.folder / "m.yaml")
    base = StandIn(ros, load_config(robot="turtlebot3_burger"), HOME, (1.0, 1.0, 1.0), "/tb", prefixed=True)
    transforms = ros.listen("/tf", TFMessage)
    command = *SWEEPER, "up", "deploy", "robot:=turtlebot3_burger", "map:=m.yaml", "namespace:=tb"
    stack = ros.start(*command, "start:=1.05,0.95,1")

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
    links = {(link.header.frame_id, link.child_frame_id) for message in transforms for link in message.transforms}
    assert ("map", "tb/odom") in links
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

    before = swept()
    os.kill(nodes_of(stack)["policy"], signal.SIGKILL)
    assert ros.exit_status(stack) == 1
    stands()
    ros.heard["/diagnostics"].clear()
    ros.start(*command, "start:={},{},{}".format(*base.pose))
    assert before <= ros.until(swept) < before + 0.03
    until_policy_says("disarmed")


@pytest.mark.slow
def test_deploy_finds_itself_with_no_start_and_again_after_being_carried(ros):
    save_map(HOME, ros.folder / "m.yaml")
    base = StandIn(ros, load_config(), HOME, (1.0, 1.0, 1.0))
    states, poses = ros.listen("job_state", String), ros.listen("amcl_pose", PoseWithCovarianceStamped)
    ros.start(*SWEEPER, "up", "deploy", "robot:=reference", "map:=m.yaml", "localizer:=builtin")

    def swept():
        return float(ros.status("reward_monitor").get("coverage", 0))

    def localiser_is_right():
        return poses and math.dist(read_pose(poses[-1].pose.pose)[:2], base.pose[:2]) < 0.1

    ros.until(localiser_is_right)
    assert not base.commands
    ros.until(lambda: ros.call("/safety_gate/arm", SetBool, data=True).success)
    ros.until(lambda: swept() > 0.03)

    before = swept()
    states.clear()
    base.put((3.2, 0.7, 2.0))
    ros.until(lambda: states and states[-1].data == "locating")
    ros.until(localiser_is_right)
    ros.until(lambda: swept() > before + 0.05 and states[-1].data == "cleaning")


@pytest.mark.slow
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


def test_a_localiser_that_gives_only_tf_is_told_the_start_and_then_refined(ros):
    save_map(HOME, ros.folder / "m.yaml")
    start, base = (1.0, 1.0, 1.0), StandIn(ros, load_config(), HOME, (1.0, 1.0, 1.0))
    told, grids = ros.listen("initialpose", PoseWithCovarianceStamped), ros.listen("coverage_grid", OccupancyGrid)
    stack = ros.start(
        *SWEEPER, "up", "deploy", "robot:=reference", "map:=m.yaml", "localizer:=external", "start:=1,1,1"
    )
    ros.until(lambda: told)
    assert read_pose(told[0].pose.pose) == pytest.approx(start) and told[0].pose.covariance[0] > 0.01
    assert nodes_of(stack).keys() == {"reward_monitor", "safety_gate", "policy"}

    assert "a map and a pose" in ros.call("/policy/start_cleaning").message
    assert ros.call("/policy/stop_cleaning").success  # and the first pose must not undo that

    tf = ros.node.create_publisher(TFMessage, "/tf", 10)
    rough = TFMessage(transforms=[planar(Time(), "map", "odom", (1.13, 0.88, 1.1))])
    ros.node.create_timer(0.1, lambda: tf.publish(rough))
    ros.until(lambda: grids and max(grids[-1].data) > 0)
    cells, corner = np.reshape(grids[-1].data, (grids[-1].info.height, -1)), read_pose(grids[-1].info.origin)
    row, column = ndimage.center_of_mass(cells.clip(0))
    roller = corner[0] + 0.1 * (column + 0.5), corner[1] + 0.1 * (row + 0.5)
    assert math.dist(roller, compose(start, (0.05, 0, 0))[:2]) < 0.03

    ros.until(lambda: ros.call("/safety_gate/arm", SetBool, data=True).success)
    ros.until(lambda: ros.status("safety_gate")["state"] == ros.status("policy")["state"] == "idle")
    assert not base.commands
    ros.until(lambda: ros.call("/policy/start_cleaning").success)
    ros.until(lambda: math.dist(base.pose[:2], start[:2]) > 0.3)
    base.clock_offset = -0.3  # as when a time server corrects the base's clock
    swept = float(ros.status("reward_monitor")["coverage"])
    ros.until(lambda: float(ros.status("reward_monitor").get("coverage", 0)) > swept + 0.05)
    assert "lost" not in ros.log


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
