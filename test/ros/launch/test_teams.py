"""Teams of real stacks."""

import json
import os
import signal
import sys

import numpy as np
import pytest
from helpers import SWEEPER, box_scene
from nav_msgs.msg import Odometry
from ros_harness import family
from stand_in import StandIn
from std_msgs.msg import String
from std_srvs.srv import SetBool
from web_client import WebClient

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.launch.discovery import discovery_settings
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import ends_the_stack

TOPIC = "/sweeper_teams/simulated"
MANY_NODES = """
import sys, time, rclpy
contexts = [rclpy.Context() for _ in range(int(sys.argv[1]))]
nodes = [context.init() or rclpy.create_node(f"n{k}", context=context) for k, context in enumerate(contexts)]
while not all({"n0", nodes[-2].get_name()} <= set(node.get_node_names()) for node in nodes):
    time.sleep(0.2)
for context in contexts:
    context.shutdown()
"""


def figure(ros, node, key, default="0"):
    return json.loads(ros.status(node).get(key, default))


@pytest.mark.slow
def test_three_stacks_share_a_floor_name_a_stranger_and_finish_for_one_that_is_killed(ros):
    save_map(box_scene(5, 3), ros.folder / "m.yaml")
    said, truth = ros.listen(TOPIC, String), ros.listen("/robot_1/ground_truth", Odometry)
    arguments = "map:=m.yaml", "robots:=3", "policy:=team", "speed:=5", "seed:=1", "web:=0"
    stack = ros.start(*SWEEPER, "up", "run_sim", *arguments)
    ros.until(lambda: figure(ros, "robot_0/policy", "teammates") == ["robot_1", "robot_2"] and truth)

    beacon = next(x for x in (json.loads(message.data) for message in said) if x["kind"] == "beacon")
    stranger = String(data=json.dumps(beacon | {"name": "visitor", "process": "other", "map": "elsewhere"}))
    publisher = ros.node.create_publisher(String, TOPIC, SENSOR)
    ros.until(lambda: "visitor" in figure(ros, "robot_1/policy", "ignored", "{}"), lambda: publisher.publish(stranger))
    assert "ignoring visitor: it has another map" in ros.log

    ros.until(lambda: figure(ros, "robot_0/reward_monitor", "coverage") > 0.3)
    team = WebClient(ros).get("state")["team"]
    assert len({team["colour"], *(mate["colour"] for mate in team["teammates"])}) == 3
    assert len(WebClient(ros).get("path?teammate=robot_2")["points"]) > 5

    for pid, (_, words) in family(stack).items():
        if "__ns:=/robot_2" in words:
            os.kill(pid, signal.SIGKILL)
    ros.until(lambda: figure(ros, "robot_0/policy", "teammates") == ["robot_1"])
    # Each node publishes its status in its own time, so a monitor's may be a second older than its policy's.
    nodes = [f"robot_{k}/{node}" for k in (0, 1) for node in ("policy", "reward_monitor")]
    ros.until(lambda: all(ros.status(node)["state"].startswith("finished") for node in nodes))
    assert stack.poll() is None
    assert all(figure(ros, f"robot_{k}/reward_monitor", "coverage") > 0.95 for k in (0, 1))


@pytest.mark.slow
def test_two_deployed_robots_clean_on_without_a_network_and_catch_up_later(ros):
    """Each has a team topic of its own, and this test is the network between the two."""
    home, names, network = box_scene(6, 3), ("left", "right"), {"is_up": True}
    save_map(home, ros.folder / "m.yaml")
    for name, other, x in zip(names, names[::-1], (1.0, 5.0), strict=True):
        StandIn(ros, load_config(), home, (x, 1.5, 1.5), f"/{name}")
        arguments = "robot:=reference", "map:=m.yaml", "policy:=team", f"start:={x},1.5,1.5"
        ros.start(*SWEEPER, "up", "deploy", *arguments, f"namespace:={name}", f"team:={name}")
        onward = ros.node.create_publisher(String, f"/sweeper_teams/{other}", SENSOR)

        def relay(message, name=name, onward=onward):
            if network["is_up"] and json.loads(message.data)["name"] == name:
                onward.publish(message)

        ros.node.create_subscription(String, f"/sweeper_teams/{name}", relay, SENSOR)

    def teams():
        return [figure(ros, f"{name}/policy", "teammates") for name in names]

    def swept():
        return np.array([figure(ros, f"{name}/reward_monitor", "coverage") for name in names])

    def arm():
        for name in names:
            if ros.status(f"{name}/safety_gate").get("armed") == "False":
                ros.call(f"/{name}/safety_gate/arm", SetBool, data=True)

    ros.until(lambda: teams() == [["right"], ["left"]], arm)
    network["is_up"] = False
    ros.until(lambda: teams() == [[], []], arm)
    at_the_cut = swept()
    ros.until(lambda: (swept() > at_the_cut + 0.06).all(), arm)
    assert all(ros.call(f"/{name}/policy/pause_cleaning").success for name in names)
    apart = swept()
    network["is_up"] = True
    ros.until(lambda: np.ptp(swept()) < 0.005 and swept().min() > apart.max() + 0.04)


def test_a_team_goes_on_while_one_of_its_robots_is_whole():
    names = "pybullet_bridge", "dashboard", "a/policy", "a/localizer", "b/policy", "b/localizer"
    assert not ends_the_stack({"dashboard", "a/policy", "a/localizer"}, names)
    assert ends_the_stack({"a/policy", "b/localizer"}, names) and ends_the_stack({"pybullet_bridge"}, names)


@pytest.mark.slow
def test_all_the_processes_of_a_team_of_eight_can_find_each_other(ros, monkeypatch):
    monkeypatch.delenv("FASTDDS_DEFAULT_PROFILES_FILE")
    processes = plan("run_sim", {"robots": "8", "policy": "planner", "seed": "1", "web": "0"})
    ros.environment |= discovery_settings(processes)
    assert ros.exit_status(ros.start(sys.executable, "-c", MANY_NODES, len(processes))) == 0, ros.log


def test_a_real_robot_joins_a_team_under_its_namespace(tmp_path):
    save_map(box_scene(), tmp_path / "m.yaml")
    given = {"robot": "reference", "map": str(tmp_path / "m.yaml"), "policy": "planner", "team": "office"}
    assert 'team:="office"' in plan("deploy", given | {"namespace": "left"})["policy"]
    with pytest.raises(UserError, match="namespace:="):
        plan("deploy", given)
    with pytest.raises(UserError, match="not a ROS name"):
        plan("deploy", given | {"namespace": "left", "team": "second floor"})


@pytest.mark.parametrize(("robots", "words"), [("7", "of the 7 robots fit"), ("9", "1 to 8"), ("2.5", "whole number")])
def test_a_team_that_cannot_start_is_refused(tmp_path, robots, words):
    save_map(box_scene(1.2, 1.2), tmp_path / "m.yaml")
    with pytest.raises(UserError, match=words):
        plan("run_sim", {"map": str(tmp_path / "m.yaml"), "robots": robots})
