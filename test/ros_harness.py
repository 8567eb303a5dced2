"""Real node processes and a probe node, on a ROS domain of the test's own."""

import contextlib
import itertools
import os
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from sweeper_rl.ros.io.messages import SENSOR

NODE = [sys.executable, "-m", "sweeper_rl.ros"]
PATIENCE = int(os.environ.get("SWEEPER_TEST_PATIENCE", 240))  # s; a first start compiles kernels
_DOMAINS = itertools.count(10 + 30 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 3))


class Ros:
    def __init__(self, folder):
        domain = next(_DOMAINS)
        self.folder, self.processes, self.closing, self.heard = folder, [], [], defaultdict(list)
        (folder / "log").touch()
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(domain), "ROS_HOME": str(folder / "ros")}
        self.context = rclpy.Context()
        self.context.init(domain_id=domain)
        self.node = rclpy.create_node("probe", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.listen("/diagnostics", DiagnosticArray)

    def start(self, *command):
        with (self.folder / "log").open("a") as log:
            options = {"env": self.environment, "cwd": self.folder, "start_new_session": True}
            self.processes.append(subprocess.Popen([*map(str, command)], stdout=log, stderr=log, **options))
        return self.processes[-1]

    def start_node(self, name, *parameters):
        words = [word for parameter in parameters for word in ("-p", parameter)]
        return self.start(*NODE, name, "--ros-args", *words)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def listen(self, topic, kind, qos=SENSOR):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        return self.heard[topic]

    def until(self, condition, each=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline and "Traceback" not in self.log, self.log
            each()
            self.executor.spin_once(timeout_sec=0.05)
        return result

    def call(self, service, kind=Trigger, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def set(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(f"/{node}/set_parameters", SetParameters, parameters=parameters).results[0]

    def get(self, node, name):
        return self.call(f"/{node}/get_parameters", GetParameters, names=[name]).values[0]

    def status(self, node):
        """The node's latest diagnostics, with its message as `state`."""
        for array in reversed(self.heard["/diagnostics"]):
            if (status := array.status[0]).name == node:
                return {"state": status.message} | {pair.key: pair.value for pair in status.values}
        return {"state": ""}

    def exit_status(self, process):
        self.until(lambda: process.poll() is not None)
        self.until(lambda: not family(process))
        return process.returncode

    def close(self):
        # Ours go first: Fast DDS can crash or hang while it closes a port that a peer was just killed in.
        for thing in self.closing:
            thing.close()
        self.node.destroy_node()
        self.context.shutdown()
        for process in self.processes:
            if members := family(process):
                leftovers = [path for pid in members for path in shared_memory(pid)]
                os.killpg(process.pid, signal.SIGKILL)
                for path in leftovers:
                    path.unlink(missing_ok=True)
            process.wait()


def nodes_of(launcher):
    return {words[3]: pid for pid, (parent, words) in family(launcher).items() if parent == launcher.pid}


def shared_memory(pid):
    """Fast DDS's segment and its lock. A killed node leaves them, and a few test runs would fill a small /dev/shm."""
    for segment in locked_by(pid, "[0-9a-f]{16}"):
        yield from (Path(f"{segment}_el"), segment)


def own_ports():
    """The files in shared memory through which this process's nodes receive messages."""
    return set(locked_by(os.getpid(), r"port\d+"))


def locked_by(pid, name_pattern):
    """Fast DDS's files in shared memory whose lock the process holds."""
    with contextlib.suppress(OSError):  # it ended meanwhile
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):  # it was closed meanwhile
                if lock := re.fullmatch(rf"(/dev/shm/fast\w+_{name_pattern})_el", os.readlink(descriptor)):
                    yield Path(lock[1])


def family(process):
    """(parent, command line) by id, for the live processes in the group that `process` leads."""
    members = {}
    for path in Path("/proc").glob("[0-9]*"):
        try:
            state, parent, group = (path / "stat").read_text().rsplit(")", 1)[1].split()[:3]
            if int(group) == process.pid and state != "Z":
                members[int(path.name)] = int(parent), (path / "cmdline").read_text().split("\0")
        except OSError:  # it ended meanwhile
            continue
    return members
