"""Carries a team member's messages. All robots of a team publish and listen on one topic."""

import json
import math

from std_msgs.msg import String

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Record
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.team.member import Member
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.team_news import NewsSender, TeamNews
from sweeper_rl.ros.launch.namespace import team_topic
from sweeper_rl.ros.nodes.base import SweeperNode

CELLS_EVERY = 0.5  # s


class TeamLink:
    """The topic is best effort, so that a robot out of range holds no one up. Members repeat what was missed."""

    def __init__(self, node: SweeperNode, config: Config, team: str) -> None:
        topic = team_topic(team, node.get_namespace())
        self.member = Member(node.get_namespace().strip("/"), config)
        self._node, self._sender = node, NewsSender(node)
        self._publisher = node.create_publisher(String, topic, SENSOR)
        node.create_subscription(String, topic, lambda message: self.member.hear(message.data), SENSOR)
        self._told = TeamNews()
        self._cells_at = -math.inf

    def begin_anew(self, occasion: str) -> None:
        self.member.begin_anew(occasion)
        self._told = TeamNews()

    def figures(self) -> dict[str, str]:
        names = [mate.name for mate in self._told.teammates]
        return {"teammates": json.dumps(names), "ignored": json.dumps(self._told.ignored)}

    def speak(self, job: Job, coverage: Coverage, frame: Record, monitors_job: float | None) -> None:
        for text in self.member.speak(job, frame):
            self._publisher.publish(String(data=text))
        news = TeamNews(name=self.member.name, teammates=self.member.teammates, ignored=self.member.ignored)
        if news != self._told:
            self._log_changes(news)
            self._sender.send(news)
            self._told = news
        if news.teammates and monitors_job is not None and abs(frame["t"] - self._cells_at) >= CELLS_EVERY:
            self._cells_at = float(frame["t"])
            self._sender.send_cells(coverage.left_by_teammates, monitors_job)

    def _log_changes(self, news: TeamNews) -> None:
        log = self._node.get_logger()
        before, now = ({mate.name for mate in each.teammates} for each in (self._told, news))
        for name in sorted(now - before):
            log.info(f"{name} has joined")
        for name in sorted(before - now - news.ignored.keys()):
            log.warning(f"{name} has dropped out, and its floor goes to the others")
        for name, reason in sorted(news.ignored.items() - self._told.ignored.items()):
            log.warning(f"ignoring {name}: {reason}")
