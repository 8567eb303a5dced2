"""The processes of a simulated team: one simulator, and a stack for each robot in its own namespace."""

from sweeper_rl.core.teams import robot_name
from sweeper_rl.ros.launch.programs import Nodes, Plan, command_line

SIMULATOR = "pybullet_bridge"
VIEWERS = "dashboard", "rviz2"  # they run once, beside the first robot


def team_plan(nodes: Nodes, robots: int) -> Plan:
    """`nodes` are those of one robot. A robot's process is named `robot_0/policy`."""
    plan = {SIMULATOR: command_line(SIMULATOR, nodes[SIMULATOR], "", tf_is_namespaced=False)}
    for robot in map(robot_name, range(robots)):
        for name, parameters in nodes.items():
            if name != SIMULATOR and (name not in VIEWERS or robot == robot_name(0)):
                key = name if name in VIEWERS else f"{robot}/{name}"
                plan[key] = command_line(name, parameters, f"/{robot}", tf_is_namespaced=True)
    return plan
