"""From a stack's arguments to the command lines of its processes. Mistakes are caught here, before any starts."""

from collections.abc import Mapping

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch import real_robot, simulation
from sweeper_rl.ros.launch.arguments import Arguments, typed, with_defaults
from sweeper_rl.ros.launch.dashboard import add_dashboard
from sweeper_rl.ros.launch.namespace import read_namespace
from sweeper_rl.ros.launch.programs import Nodes, Plan, command_line, installed
from sweeper_rl.ros.launch.teams import team_plan
from sweeper_rl.ros.launch.tf_layout import find_layout, read_tf_choice

NODES_OF = {
    "train_sim": simulation.train_sim,
    "run_sim": simulation.run_sim,
    "deploy": real_robot.deploy,
    "calibrate": real_robot.calibrate,
}


def plan(stack: str, given: Mapping[str, str]) -> Plan:
    arguments = with_defaults(stack, given)
    nodes = NODES_OF[stack](arguments)
    add_dashboard(nodes, arguments)
    if "rviz" in arguments and typed(arguments, "rviz", bool):
        if not installed("rviz2"):
            raise UserError("rviz:=true needs the package rviz2; source a ROS 2 that has it, or leave it out")
        nodes["rviz2"] = {"use_sim_time": "pybullet_bridge" in nodes}
    if (robots := nodes.get("pybullet_bridge", {}).get("robots", 1)) > 1:
        _tell_tf_layout(nodes, arguments, "")
        return team_plan(nodes, robots)
    namespace = read_namespace(arguments.get("namespace", ""))
    tf_is_namespaced = _tell_tf_layout(nodes, arguments, namespace)
    return {name: command_line(name, parameters, namespace, tf_is_namespaced) for name, parameters in nodes.items()}


def _tell_tf_layout(nodes: Nodes, arguments: Arguments, namespace: str) -> bool:
    """Give AMCL or slam_toolbox its frames. Returns whether they and RViz should look for TF in the namespace."""
    choice = read_tf_choice(arguments.get("tf", "auto"))
    if not nodes.keys() & {"amcl", "slam_toolbox", "rviz2"}:
        return False
    base = load_config(nodes["policy"]["config"], nodes["policy"]["robot"]).base
    layout = find_layout(choice, base, namespace)
    if "amcl" in nodes:
        nodes["amcl"] |= {"odom_frame_id": layout.odom, "base_frame_id": layout.base, "scan_topic": base.scan_topic}
    if "slam_toolbox" in nodes:
        nodes["slam_toolbox"] |= {"odom_frame": layout.odom, "base_frame": layout.base, "scan_topic": base.scan_topic}
    return layout.namespaced
