"""The node that `web:=` and `mqtt:=` add to a stack."""

from sweeper_rl.dashboard.address import listening_socket, read_mqtt, read_web
from sweeper_rl.ros.launch.arguments import Arguments
from sweeper_rl.ros.launch.programs import Nodes

FROM_THE_MONITOR = "config", "robot", "map", "places"


def add_dashboard(nodes: Nodes, arguments: Arguments) -> None:
    web, broker = read_web(arguments.get("web", "")), read_mqtt(arguments.get("mqtt", ""))
    if web:
        listening_socket(web).close()  # a port that is in use is named before anything starts
    if web or broker:
        shared = {name: value for name, value in nodes["reward_monitor"].items() if name in FROM_THE_MONITOR}
        nodes["dashboard"] = shared | {"web": str(web or "off"), "mqtt": str(broker or "off")}
