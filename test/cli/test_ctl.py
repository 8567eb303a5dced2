"""`sweeper ctl` against real nodes."""

import json
import os
import signal
import subprocess
import sys

import pytest
from geometry_msgs.msg import Twist
from helpers import SWEEPER
from ros_harness import NODE, own_ports

from sweeper_rl.cli.main import main
from sweeper_rl.core.stamped import read_twist
from sweeper_rl.ros.control import connection, status


class Ctl:
    """Runs the command in this process, on the test's domain."""

    def __init__(self, capsys):
        self._capsys = capsys

    def reply(self, line):
        exit_status = main(["ctl", *line.split()])
        out, error = self._capsys.readouterr()
        assert exit_status == 0, error
        return out.strip()

    def refusal(self, line, exit_status=2):
        assert main(["ctl", *line.split()]) == exit_status
        out, error = self._capsys.readouterr()
        assert error.count("\n") == 1 and not out
        return error

    def status(self, flags=""):
        return json.loads(self.reply(f"status --json {flags}"))


def freeze(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOWAIT)


@pytest.fixture
def ctl(ros, capsys, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", ros.environment["ROS_DOMAIN_ID"])
    return Ctl(capsys)


@pytest.mark.slow
def test_a_simulated_job_is_tuned_started_and_stopped(ros, ctl):
    ros.start(*SWEEPER, "up", "run_sim", "autostart:=false", "policy:=planner", "seed:=0", "localizer:=builtin")
    commands = ros.listen("cmd_vel", Twist)
    ros.until(lambda: "coverage" in ros.status("reward_monitor") and ros.status("policy")["state"])
    before = ctl.status()
    assert before["armed"] is True and before["training"] is None and 0 <= before["coverage"] < 0.1

    assert ctl.reply("set reward.collision -3e-4") == "reward.collision = -0.0003"
    assert ros.get("reward_monitor", "reward.collision").double_value == -3e-4
    assert ctl.reply("set train.steps 2e6") == "train.steps = 2000000"
    assert ctl.reply("set train.resume yes") == "train.resume = true"
    assert ctl.reply("set train.note 007") == "train.note = 007"
    assert ctl.reply("set train.hidden 32,16") == "train.hidden = [32, 16]"
    assert ctl.reply("set policy.path guided") == "policy.path = guided"
    assert "no policy file" in ctl.refusal("set policy.path nowhere")
    assert "did you mean reward.collision" in ctl.refusal("set collision -1")
    assert "fixed while a stack runs" in ctl.refusal("set robot.radius 0.2")
    assert "valid number" in ctl.refusal("set reward.collision harsh")

    assert ctl.reply("start")
    ros.until(lambda: commands and read_twist(commands[-1]) != (0, 0))
    ros.until(lambda: float(ros.status("reward_monitor").get("coverage", 0)) > before["coverage"])
    assert ctl.reply("pause") == "paused: on request" and ctl.status()["state"] == "paused"
    assert ctl.reply("start")
    assert "emergency stop" in ctl.reply("estop")
    ros.until(lambda: read_twist(commands[-1]) == (0, 0))
    stopped = ctl.status()
    assert stopped["armed"] is False and "emergency stop" in stopped["gate"]
    assert stopped["coverage"] > before["coverage"]
    assert "emergency stop" in ctl.refusal("start")
    assert "released" in ctl.reply("release")
    assert ctl.reply("arm") == "armed"
    assert ctl.reply("stop")
    ros.until(lambda: ros.status("policy")["state"] == before["reason"])
    assert "cannot dock" in ctl.refusal("dock")


@pytest.mark.slow
def test_a_lone_gate_in_a_namespace(ros, ctl, monkeypatch):
    command = *NODE, "safety_gate", "--ros-args", "-r", "__ns:=/tb", "-p", "armed:=true"
    gate = ros.start(*command)
    ros.until(lambda: ros.status("tb/safety_gate")["state"])
    assert ctl.reply("--namespace tb disarm") == "disarmed"
    found = ctl.status("--namespace /tb")
    assert (found["gate"], found["armed"], found["nodes"]) == ("disarmed", False, ["safety_gate"])
    assert found["state"] is found["reason"] is found["coverage"] is None
    assert "no policy node" in ctl.refusal("start --namespace tb")

    with monkeypatch.context() as patch:
        patch.setattr(connection, "PATIENCE", 1)
        patch.setattr(connection, "REPEAT_EVERY", 1)
        wait = connection.Connection.wait

        def freeze_the_gate_once_found(self, condition, seconds):
            result = wait(self, condition, seconds)
            freeze(gate)
            return result

        patch.setattr(connection.Connection, "wait", freeze_the_gate_once_found)
        assert "NOT CONFIRMED" in ctl.refusal("estop --namespace tb", exit_status=1)
        gate.send_signal(signal.SIGCONT)

    ros.start(*command)
    ros.until(lambda: ros.node.count_publishers("/tb/gate_state") == 2)
    monkeypatch.setattr(connection, "LISTEN_FOR_NAMESAKES", 60)  # it ends as soon as both are found
    assert "several nodes" in ctl.refusal("arm --namespace tb")


@pytest.mark.slow
def test_a_stop_is_confirmed_though_the_first_connection_hears_no_reply(ros, ctl, monkeypatch):
    if not (probes_ports := own_ports()):
        pytest.skip("needs Fast DDS's shared memory")
    gate = ros.start_node("safety_gate", "armed:=true")
    ros.until(lambda: ros.status("safety_gate")["state"])
    connections, connect = [], connection.Connection

    def deafen_the_first(*arguments):
        if not connections:
            for port in own_ports() - probes_ports:
                port.unlink()  # as Fast DDS does to one that it takes for a dead process's
            gate.send_signal(signal.SIGCONT)
        connections.append(connect(*arguments))
        return connections[-1]

    monkeypatch.setattr(connection, "Connection", deafen_the_first)
    freeze(gate)  # or it would open those ports before they are gone
    assert "emergency stop" in ctl.reply("estop") and len(connections) == 2


def test_where_no_stack_runs_the_line_says_where_it_looked(ros, ctl, monkeypatch):
    monkeypatch.setattr(connection, "DISCOVERY", 0.1)
    where = f"ROS_DOMAIN_ID={ros.environment['ROS_DOMAIN_ID']}, namespace /tb and ROS_AUTOMATIC_DISCOVERY_RANGE=LOCAL"
    assert where in ctl.refusal("status --json --namespace tb")
    assert "NOT CONFIRMED" in ctl.refusal("estop")


def test_training_figures_are_numbers_that_json_can_hold():
    figures = {"phase": "running", "run": "007", "steps": "1.2e+06", "score": "nan"}
    assert status._training(figures) == {"phase": "running", "run": "007", "steps": 1_200_000, "score": None}
    assert status._training({"area_left_m2": "3"}) is None


def test_an_emergency_stop_waits_for_no_heavy_import():
    code = "import sys, sweeper_rl.cli.ctl, sweeper_rl.ros.control.actions; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rclpy" in modules and not {"numba", "scipy", "pydantic"} & set(modules)
