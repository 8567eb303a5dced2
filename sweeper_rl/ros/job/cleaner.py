"""The policy node's driving half: it turns topics into a job's readings, and the job's answers into topics."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Twist
from std_msgs.msg import String

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import fitted_to, require_fit
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.leftovers import Leftover
from sweeper_rl.mission.status import Readings, Request, Search, Status
from sweeper_rl.mission.warm_up import warm_up_driver
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import COMMAND, LATCHED
from sweeper_rl.ros.job.growing_coverage import live_coverage
from sweeper_rl.ros.job.live_coverage import Event, Options
from sweeper_rl.ros.job.logbook import Logbook
from sweeper_rl.ros.job.pose_search import PoseSearch
from sweeper_rl.ros.job.room_choice import RoomChoice
from sweeper_rl.ros.job.team_link import TeamLink
from sweeper_rl.ros.job.wishes import Wishes
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.safety.gate import NO_GATE, GateState, GateStatus

STALE_SCAN = 0.5  # s
LOOK_EVERY = 0.25  # s, for what has fallen silent
STALE_ODOMETRY = 5  # looks, not seconds: while the node loads a driver or plans, odometry waits in the queue
WATCHERS = "_ros2cli", "rosbag2", "rqt", "foxglove", "plotjuggler"
USERS_OWN_GATE = GateStatus(GateState.OPEN, "a program of the user's takes the commands")


class Cleaner:
    def __init__(self, node: SweeperNode, config: Config, on_status: Callable[[Status], None], team: str = "") -> None:
        """`on_status` hears each change."""
        self.starts_each_episode = False
        self._node, self._on_status = node, on_status
        self._told: Status | None = None
        self._episode_began: float | None = None  # of the last coverage
        self._heard_gate: GateStatus | None = None
        self._gate_is_gone = self._has_a_simulator = self._commands_are_taken = False
        self._is_simulated = node.option("simulated", False, "a simulator is starting too, so a job may wait for it")
        self._looks_since_odometry = STALE_ODOMETRY

        self._commands = node.create_publisher(Twist, "cmd_vel_policy", COMMAND)
        self._states = node.create_publisher(String, "job_state", LATCHED)
        self._reasons = node.create_publisher(String, "job_reason", LATCHED)
        self._gate_topic = node.create_subscription(String, "gate_state", self._on_gate, LATCHED).topic_name
        self._live = live_coverage(node, config, self._on_frame, Options.of(node), follows=True)
        self._live.senses.on_unplaced_frame = lambda: self._on_frame(Event.NOTHING)
        self._live.on_new_places = self._on_places
        self.job = Job(config.safety, self._clean_again, robot=config.robot, places=self._live.home.places)
        self._rooms = RoomChoice(node, self._live.home)
        self._wishes = Wishes(node, config.base)
        self.logbook = Logbook(node, config, self.job, self._is_simulated)
        self._search = PoseSearch(node, self._live, self.logbook.last_pose)
        self._team = TeamLink(node, config, team) if team else None
        node.every(LOOK_EVERY, self._on_timer)
        self._tell()

    def warm_up(self, driver: Driver | None = None) -> None:
        """By default the planner, which recovery needs whatever drives."""
        if driver is None:
            self._live.warm_up()
        warm_up_driver(self._live.config, driver or PlannerDriver())

    def use(self, driver: Driver, config: Config) -> None:
        """Drive with this from the next decision on."""
        config, before = fitted_to(config, driver), self._live.config
        if self._live.coverage:
            require_fit(driver, self._live.coverage.mapped.scene, config.robot)
        if (config.policy, config.robot) != (before.policy, before.robot):
            self._live.reconfigure(config)
            self._update()
        if type(driver) is not type(self.job.driver):
            self.warm_up(driver)
        self.job.use(driver)

    def request(self, request: Request) -> str:
        self._look_around()
        is_a_start = request in (Request.START, Request.START_WHEN_READY)
        if is_a_start and self.logbook.is_stale:
            self.job.expire()
        self.logbook.measure()
        reply = self.job.request(request, self._rooms.names() if is_a_start else ())
        self._update()
        if request is Request.STOP:
            self.logbook.close("stopped")
        return reply

    def shut_down(self) -> None:
        """The job is broken off, but its record says that it is unfinished."""
        if self.job.is_unfinished or self.job.outing:
            with suppress(UserError):
                self.request(Request.PAUSE)
        self._wishes.shut_down()
        self.logbook.shut_down()

    def figures(self) -> dict[str, Any]:
        charge, cleaning = self._live.senses.power.charge, self.job.cleaning
        figures: dict[str, Any] = {} if charge is None else {"battery": charge}
        figures |= self._team.figures() if self._team else {}
        if not (cleaning and self.job.outing):
            return figures
        tally = cleaning.tally
        figures |= {
            "swept_m2": tally.swept * CELL**2,
            "put_off_m2": tally.put_off * CELL**2,
            "assisted_share": min(cleaning.pilot.assisted_steps / max(self.job.steps, 1), 1.0),
            "recharges": self.job.outing.recharges,
        }
        if not tally.is_exploring:
            figures |= {"believed_coverage": tally.share, "area_left_m2": tally.area_left}
        if self.job.rooms:
            figures["rooms"] = json.dumps({name: round(x.share, 4) for name, x in cleaning.room_tallies.items()})
        if cleaning.ending:
            figures["leftovers"] = json.dumps([_as_entry(leftover) for leftover in self.job.leftovers])
        return figures

    def _clean_again(self) -> None:
        assert self._live.follower
        self._live.follower.ask_for_new_job()
        self._live.restart()

    def _on_places(self) -> None:
        self._rooms.follow_renames(self.job.places)
        self.job.use_places(self._live.home.places)
        self._update()

    def _on_gate(self, message: String) -> None:
        self._heard_gate = GateStatus.of(message.data)
        self._gate_is_gone = False
        self._update()

    def _on_timer(self) -> None:
        self._looks_since_odometry += 1
        self._look_around()

    def _look_around(self) -> None:
        self._gate_is_gone = not self._node.count_publishers(self._gate_topic)
        self._commands_are_taken = self._gate_is_gone and self._has_a_taker()
        self._has_a_simulator = self._node.count_publishers(self._node.resolve_topic_name("episode")) > 0
        self._update()

    def _has_a_taker(self) -> bool:
        """Other than a tool that only watches, such as `ros2 topic echo`."""
        listeners = self._node.get_subscriptions_info_by_topic(self._commands.topic_name)
        return any(not listener.node_name.startswith(WATCHERS) for listener in listeners)

    def _gate(self) -> GateStatus:
        if not self._gate_is_gone:
            return self._heard_gate or GateStatus(GateState.WAITING, "nothing yet")
        return USERS_OWN_GATE if self._commands_are_taken and not self._heard_gate else NO_GATE

    def _on_frame(self, event: Event) -> None:
        self._looks_since_odometry = 0
        self._search.step()
        if self._team and (coverage := self._live.coverage) and event is not Event.NOTHING:
            self._step_in_the_team(self._team, coverage, event)
        else:
            self._update(stepped=event is Event.STEPPED, sensed=True)
        if event is Event.STARTED:
            is_new_episode = self._episode_began not in (None, self._live.episode.began)
            self._episode_began = self._live.episode.began
            if is_new_episode and self.starts_each_episode:
                self.request(Request.START_WHEN_READY)

    def _step_in_the_team(self, team: TeamLink, coverage: Coverage, event: Event) -> None:
        assert self._live.follower
        frame = self._live.senses.frames[0, 0]
        if event is Event.STARTED:
            team.begin_anew(occasion=str(self._live.episode.began))
        team.member.look(self.job, coverage, frame)
        self._update(stepped=event is Event.STEPPED, sensed=True)
        team.speak(self.job, coverage, frame, self._live.follower.job)

    def _update(self, stepped: bool = False, sensed: bool = False) -> None:
        """`sensed` if there is a new frame, and `stepped` if the coverage has counted it."""
        live, senses = self._live, self._live.senses
        readings = Readings(
            coverage=live.coverage,
            gate=self._gate(),
            frames=senses.frames if stepped else None,
            missing=live.missing,
            doubts=live.tracker.doubts,
            battery=float(senses.frames["battery"][0, 0]),
            is_charging=senses.power.is_charging,
            zone=live.zone,
            handover=self._wishes.handover_report,
            has_scan=senses.scan_age <= STALE_SCAN,
            has_odometry=self._looks_since_odometry < STALE_ODOMETRY,
            has_pose=live.is_located,
            is_booting=(self._is_simulated or self._has_a_simulator) and not (live.coverage and self._heard_gate),
            search=Search.of(self._search.searcher, senses.frames if sensed else None),
        )
        if (command := self.job.update(readings)) is not None:
            self._commands.publish(messages.twist(*command))
            if stepped and self.job.has_just_decided:
                live.latency.note_decision(time.monotonic() - live.counted_at)
        live.is_roller_off = self.job.is_in_transit
        self._wishes.tell(self.job, has_gate=not self._gate_is_gone)
        self._tell()
        self.logbook.follow(live.coverage, live.pose)

    def _tell(self) -> None:
        status, before = self.job.status, self._told
        self._told = status
        if before is None or status.reason != before.reason:
            self._reasons.publish(String(data=status.reason))
        if before is None or status.state is not before.state:
            self._states.publish(String(data=status.state.value))
        is_news = before is not None and (status.ending != before.ending or (status != before and not status.ending))
        if is_news:
            self._on_status(status)


def _as_entry(leftover: Leftover) -> dict[str, str | float]:
    why, area, x, y = leftover
    return {"why": why.value, "area_m2": round(area, 2), "x": round(x, 2), "y": round(y, 2)}
