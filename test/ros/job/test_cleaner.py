"""A job through the live nodes, from its start to the next one."""

import re
import signal
import sys

from geometry_msgs.msg import Twist
from helpers import SWEEPER, box_scene
from std_msgs.msg import Header, String
from std_srvs.srv import SetBool

from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.io.messages import LATCHED

SLOW_TO_LOAD = """
import runpy, time
from sweeper_rl.drivers import catalogue
load = catalogue.load_driver
catalogue.load_driver = lambda name: time.sleep(1.5) or load(name)
runpy.run_module("sweeper_rl.ros", run_name="__main__")
"""


def test_a_job_is_paused_held_finished_and_begun_again(ros):
    save_map(box_scene(2, 1.6), ros.folder / "m.yaml")
    (ros.folder / "c.yaml").write_text("noise.walls: 0.03")
    arguments = "map:=m.yaml", "config:=c.yaml", "seed:=1", "speed:=4", "autostart:=false"
    ros.start(*SWEEPER, "up", "run_sim", *arguments)
    states = ros.listen("job_state", String, LATCHED)

    def until_state(state, reason=""):
        ros.until(lambda: states and states[-1].data == state and reason in ros.status("policy")["state"])

    def swept():
        return float(ros.status("reward_monitor").get("coverage", 0))

    until_state("idle")
    assert not ros.call("/policy/pause_cleaning").success
    ros.until(lambda: swept() and "idle" in ros.status("safety_gate")["state"])
    assert ros.call("/safety_gate/arm", SetBool, data=False).success
    ros.until(lambda: "disarmed" in ros.status("safety_gate")["state"])
    assert ros.call("/policy/start_cleaning").success
    until_state("paused", "disarmed")
    reply = ros.call("/policy/start_cleaning")
    assert reply.success and "waiting for the gate" in reply.message
    assert "cleaning" not in [state.data for state in states]

    assert ros.call("/safety_gate/arm", SetBool, data=True).success
    ros.until(lambda: states[-1].data == "cleaning")
    assert ros.call("/policy/pause_cleaning").success
    until_state("paused", "on request")
    assert ros.call("/policy/start_cleaning").success

    until_state("idle", "swept")
    assert ros.status("policy")["state"].startswith("finished")
    ros.until(lambda: ros.status("reward_monitor")["state"] == "finished")
    ros.until(lambda: float(ros.status("policy")["believed_coverage"]) == swept() > 0.95)
    assert re.search(r"^finished: 9\d\.\d% swept", ros.log, re.MULTILINE) and "pybullet build" not in ros.log

    assert ros.call("/policy/start_cleaning").success
    ros.until(lambda: 0.05 < swept() < 0.9)
    assert ros.call("/safety_gate/emergency_stop").success
    until_state("error", "emergency stop")


def test_a_start_waits_for_a_simulator_that_is_not_up_yet(ros):
    ros.start_node("policy", "simulated:=true", "policy.path:=planner")
    reply = ros.call("/policy/start_cleaning")
    assert reply.success and reply.message == "waiting for a map and a pose"


def test_a_driver_that_is_slow_to_load_is_not_taken_for_silent_odometry(ros):
    save_map(box_scene(2, 1.6), ros.folder / "m.yaml")
    bridge = ros.start_node("pybullet_bridge", "map:=m.yaml")
    ros.start_node("localizer")
    ros.start_node("safety_gate", "armed:=true", "timeout:=10")
    ros.start(sys.executable, "-c", SLOW_TO_LOAD, "policy", "--ros-args", "-p", "policy.path:=planner")
    commands, steps = ros.listen("cmd_vel", Twist), ros.listen("step_done", Header)
    ros.until(lambda: sum(step.frame_id == "policy" for step in steps) > 10)
    ros.until(lambda: ros.status("safety_gate")["state"] == "idle")
    reply = ros.call("/policy/start_cleaning")
    assert reply.success, reply.message
    ros.until(lambda: commands)
    bridge.send_signal(signal.SIGSTOP)
    ros.until(lambda: ros.status("policy")["state"] == "waiting for odometry")
