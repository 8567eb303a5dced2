"""Homes that differ from their maps, through the live nodes."""

import json
import math

import pytest
from helpers import SWEEPER, box_scene, rectangle, sweeper
from nav_msgs.msg import Odometry
from std_msgs.msg import Bool, String

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.stamped import read_pose, read_twist
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.mission.blockages import IDLE_WAIT
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import save_scenario

TWO_ROOMS = box_scene(3.4, 1.5, [(1.9, 0, 2, 0.8)])
DOOR = rectangle(1.9, 0.8, 2, 1.5)


def run_sim(ros, scene, *arguments, **scenario):
    save_map(scene, ros.folder / "m.yaml")
    save_scenario(Scenario(**scenario), ros.folder / "s.yaml")
    ros.start(*SWEEPER, "up", "run_sim", "map:=m.yaml", "scenario:=s.yaml", "policy:=planner", "speed:=10", *arguments)


def agreed_coverage(ros):
    """At the end of the job."""
    ros.until(lambda: "leftovers" in ros.status("policy"))
    ros.until(lambda: ros.status("policy")["believed_coverage"] == ros.status("reward_monitor").get("coverage"))
    return float(ros.status("reward_monitor")["coverage"])


def test_a_job_backs_off_a_drop_and_a_low_box_and_names_what_it_left(ros):
    cliffs, bumps = ros.listen("cliff", Bool, 500), ros.listen("bumper", Bool, 500)
    truth, gate = ros.listen("ground_truth", Odometry), ros.listen("gate_state", String, LATCHED)
    shoes = {"polygon": rectangle(0, 0, 0.4, 0.4), "low": True}
    stairs = rectangle(1.8, 0, 2.4, 1.5)
    run_sim(ros, box_scene(2.4, 1.5), "seed:=1", drops={"stairs": stairs}, obstacles={"shoes": shoes})
    assert agreed_coverage(ros) > 0.85
    assert any(message.data for message in cliffs) and any(message.data for message in bumps)
    assert min(read_twist(message.twist)[0] for message in truth) == pytest.approx(-0.1, abs=0.03)
    assert max(read_pose(message.pose.pose)[0] for message in truth) < 1.8
    assert not any("fault" in state.data for state in gate)
    largest = json.loads(ros.status("policy")["leftovers"])[0]
    assert largest["why"] == "at a drop" and largest["x"] > 1.8 and 0.3 < largest["area_m2"] < 1.1


@pytest.mark.slow
def test_a_door_that_shuts_is_put_off_and_its_room_is_swept_once_it_opens(ros):
    truth = ros.listen("ground_truth", Odometry)
    run_sim(ros, TWO_ROOMS, "seed:=4", obstacles={"door": {"polygon": DOOR, "from": 1, "until": 50}})
    ros.until(lambda: float(ros.status("policy").get("put_off_m2", 0)) > 1.5)
    assert max(read_pose(message.pose.pose)[0] for message in truth) < 1.9
    assert agreed_coverage(ros) > 0.95
    assert ros.status("policy")["state"].startswith("finished") and float(ros.status("policy")["put_off_m2"]) == 0
    assert max(read_pose(message.pose.pose)[0] for message in truth) > 3


@pytest.mark.slow
def test_a_room_that_stays_shut_is_listed_and_does_not_count_against_coverage(ros):
    (ros.folder / "c.yaml").write_text("job.wait_seconds: 5")
    run_sim(ros, TWO_ROOMS, "seed:=4", "config:=c.yaml", obstacles={"door": {"polygon": DOOR}})
    coverage, truth = agreed_coverage(ros), ros.listen("ground_truth", Odometry)
    ros.until(lambda: len(truth) > 2 * IDLE_WAIT / STEP)  # a job that still ran would have doubted the door by now
    assert float(ros.status("reward_monitor")["coverage"]) == pytest.approx(coverage, abs=0.01)
    status = json.loads(sweeper("ctl", "status", "--json", env=ros.environment).stdout)
    assert status["coverage"] == pytest.approx(coverage, abs=0.01) and coverage > 0.9
    room = status["leftovers"][0]
    assert room["why"] == "behind a blockage" and room["area_m2"] == pytest.approx(2, abs=0.3)
    assert math.dist((room["x"], room["y"]), (2.7, 0.75)) < 0.3
    assert (
        f"left      {room['area_m2']:.1f} m^2 behind a blockage near"
        in sweeper("ctl", "status", env=ros.environment).stdout
    )
