"""A scenario behind the bridge's topics."""

import math

import pytest
from geometry_msgs.msg import Twist
from helpers import box_scene, rectangle
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool

from sweeper_rl.core.stamped import read_pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.io.messages import LATCHED, twist
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import save_scenario


def files(folder, **entries):
    save_map(box_scene(), folder / "map.yaml")
    save_scenario(Scenario(**entries), folder / "today.yaml")
    return {"map": str(folder / "map.yaml"), "scenario": str(folder / "today.yaml")}


def test_the_bridge_plays_a_scenario_and_publishes_only_the_map(ros):
    stairs = rectangle(3.3, 0, 4, 4)
    carry = {"at": 0.5, "to": [3, 2, 0]}
    given = files(ros.folder, true_map=box_scene(5, 4), drops={"stairs": stairs}, carry=carry, battery=0.4)
    ros.start_node("pybullet_bridge", "lockstep:=true", *(f"{name}:={path}" for name, path in given.items()))
    topics = {"cliff": Bool, "ground_truth": Odometry, "odom": Odometry, "battery_state": BatteryState}
    heard = {topic: ros.listen(topic, kind) for topic, kind in (topics | {"scan": LaserScan}).items()}
    maps, commands = ros.listen("map", OccupancyGrid, LATCHED), ros.node.create_publisher(Twist, "cmd_vel", 10)
    ros.until(lambda: maps and all(heard[topic] for topic in ("ground_truth", "odom", "battery_state", "scan")))

    def place(topic):
        position = heard[topic][-1].pose.pose.position
        return position.x, position.y

    ros.until(lambda: math.dist(place("ground_truth"), (3, 2)) < 0.01, lambda: commands.publish(twist(0.0, 0.0)))
    ros.until(lambda: heard["cliff"] and heard["cliff"][-1].data, lambda: commands.publish(twist(0.2, 0.0)))
    assert place("ground_truth") == pytest.approx((3.15, 2), abs=0.05)
    assert place("odom") == pytest.approx((0.15, 0), abs=0.05)
    assert heard["scan"][-1].ranges[180] == pytest.approx(5 - 3.15, abs=0.1)
    assert maps[-1].info.width * maps[-1].info.resolution == pytest.approx(4.1)
    assert heard["battery_state"][-1].percentage == pytest.approx(0.4, abs=0.01)


def test_a_scenarios_times_count_from_the_first_command_to_move(ros):
    given = files(ros.folder, carry={"at": 1, "to": [3, 2, 0]})
    truth, commands = ros.listen("ground_truth", Odometry), ros.node.create_publisher(Twist, "cmd_vel", 10)
    ros.start_node("pybullet_bridge", "speed:=10", *(f"{name}:={path}" for name, path in given.items()))

    def was_carried():
        return math.dist(read_pose(truth[-1].pose.pose)[:2], (3, 2)) < 0.05

    ros.until(lambda: len(truth) > 50, lambda: commands.publish(twist(0.0, 0.0)))
    assert not was_carried()
    ros.until(was_carried, lambda: commands.publish(twist(0.0, 0.5)))


def test_run_sim_refuses_a_bad_scenario_before_any_node_starts(tmp_path):
    assert any("today.yaml" in word for word in plan("run_sim", files(tmp_path, battery=0.5))["pybullet_bridge"])
    with pytest.raises(UserError, match=r"movers\.cat walks inside a wall"):
        plan("run_sim", files(tmp_path, movers={"cat": {"path": [[1, 1], [9, 1]]}}))
