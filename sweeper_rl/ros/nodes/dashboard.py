"""The live page, and the link to Home Assistant."""

from sweeper_rl.dashboard.address import read_mqtt, read_web
from sweeper_rl.dashboard.service import Service
from sweeper_rl.ros.control.live_stack import LiveStack
from sweeper_rl.ros.nodes.base import SweeperNode


class Dashboard(SweeperNode):
    def __init__(self) -> None:
        super().__init__("dashboard")
        web = read_web(self.text_option("web", "8080", "the page's PORT or HOST:PORT, or off"))
        broker = read_mqtt(self.text_option("mqtt", "off", "the HOST:PORT of Home Assistant's broker, or off"))
        self._service = Service(LiveStack(self), web, broker)

    def shut_down(self) -> None:
        self._service.stop()


NODE = Dashboard
