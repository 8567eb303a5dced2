"""The one owner of the live coverage grid and of the reward weights."""

from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Float32, Float64MultiArray, String

from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.stamped import seconds
from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home
from sweeper_rl.maps.floor import CELL, count_cells
from sweeper_rl.maps.regions import Region, joined_bits
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.focus import Focus
from sweeper_rl.mission.holds import LOST
from sweeper_rl.mission.status import State
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.coverage_link import CoverageSender
from sweeper_rl.ros.io.live_view import LiveView
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.parameters import ConfigParameters
from sweeper_rl.ros.io.team_news import NewsForCoverage
from sweeper_rl.ros.job.coverage_file import CoverageFile
from sweeper_rl.ros.job.growing_coverage import GrowingLiveCoverage, live_coverage
from sweeper_rl.ros.job.live_coverage import Event, Options
from sweeper_rl.ros.job.map_keeper import MapKeeper
from sweeper_rl.ros.job.plan import JobPlan
from sweeper_rl.ros.job.pose_keeper import PoseKeeper
from sweeper_rl.ros.launch.arguments import read_start
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures
from sweeper_rl.task.user_terms import Terms

GRID_EVERY = 5  # steps
QUEUE = 50  # steps


class RewardMonitor(SweeperNode):
    def __init__(self) -> None:
        super().__init__("reward_monitor")
        self._settings = ConfigParameters(self, self.read_config(), ["reward"], self._on_weights)
        config = self._settings.config
        file = self.option("coverage_file", str(ros_home() / "sweeper_coverage.safetensors"), "for ~/save")
        self._file = CoverageFile(Path(file).expanduser())
        self._save_every = self.option("save_every", 0.0, "seconds between saves, and one at exit; 0 for none")
        self._resume = self.option("resume", False, "start from coverage_file, unless its job is finished or old")
        start = read_start(self.option("start", "", "`X Y YAW` to give on `initialpose`"))

        self._names = term_names(config.reward)
        self._measure_terms = Terms(config)
        self._live = live_coverage(self, config, self._on_frame, Options.of(self))
        self._began = Time()
        self._was_cleaning = False
        self._plan = JobPlan()
        self._live.on_new_places = self._count_chosen_rooms
        self.create_subscription(String, "job_plan", self._on_plan, LATCHED)
        self._team = NewsForCoverage(self)
        map_out = self.option("map_out", "", "the new folder in which to keep a live map")
        self._map_keeper = MapKeeper(self, self._live, Path(map_out).expanduser(), config.robot) if map_out else None
        if not isinstance(self._live, GrowingLiveCoverage):
            PoseKeeper(self, self._live, start)
        self.create_subscription(String, "job_state", self._on_job_state, LATCHED)

        self._grid = self.create_publisher(OccupancyGrid, "coverage_grid", LATCHED)
        self._view = LiveView(self)
        self._sender = CoverageSender(self)
        self._weights = self.create_publisher(Float64MultiArray, "reward_weights", LATCHED)
        self._terms = self.create_publisher(Float64MultiArray, "reward_terms", QUEUE)
        self._reward = self.create_publisher(Float32, "reward", QUEUE)
        self._score = self.create_publisher(Float32, "score", QUEUE)
        self._parts = [self.create_publisher(Float32, f"reward/{name}", QUEUE) for name in self._names]
        self.offer("reset", self._reset)
        self.offer("save", self._save)
        self.diagnose(self._status)
        if self._save_every > 0:
            self.every(self._save_every, self._save_quietly)
        self._on_weights({})

    def prepare(self) -> None:
        use_threads(1)
        self._live.warm_up()

    def shut_down(self) -> None:
        if self._save_every > 0:
            self._save_quietly()
        if self._map_keeper:
            self._map_keeper.end_job()
            self._map_keeper.wait()

    def _on_weights(self, changes: dict[str, Any]) -> None:
        self._weights.publish(messages.named_numbers(self._settings.config.reward.model_dump()))
        for name, value in changes.items():
            self.get_logger().info(f"{name} is now {value:g}")

    def _on_job_state(self, message: String) -> None:
        """Before any job, the robot is not parked: someone else may be driving it."""
        is_cleaning = message.data == State.CLEANING.value
        if self._live.coverage and is_cleaning != self._was_cleaning:
            self._live.coverage.is_parked = not is_cleaning
        self._was_cleaning = is_cleaning
        if self._map_keeper and is_cleaning:
            self._map_keeper.begin_job()

    def _on_plan(self, message: String) -> None:
        before, self._plan = self._plan, JobPlan.model_validate_json(message.data)
        self._live.is_roller_off = self._plan.in_transit
        if self._plan.rooms != before.rooms:
            self._count_chosen_rooms()
        if self._map_keeper and before.is_unfinished and not self._plan.is_unfinished:
            self._map_keeper.end_job()

    def _count_chosen_rooms(self) -> None:
        """The figures are then of those rooms together."""
        coverage, places = self._live.coverage, self._live.home.places
        shapes = [places.room_shape(name) for name in self._plan.rooms if name in places.rooms]
        if coverage and (shapes or coverage.focus):
            regions = [Region.of(shape, coverage.floor) for shape in shapes]
            coverage.focus_on(Focus(joined_bits(regions, coverage.floor)) if regions else None)

    def _on_frame(self, event: Event) -> None:
        if not (coverage := self._live.coverage):
            return
        if pose := self._live.pose:
            self._view.show(coverage, pose, self._live.senses.stamp)
        if event is Event.STARTED:
            self._begin(coverage)
        elif event is Event.STEPPED:
            self._team.pass_on(coverage, self._live.senses.frames[0, 0], job=seconds(self._began))
            self._file.note_progress(coverage)
            has_just_finished = coverage.task.events["finished"][0]
            is_due = coverage.task.jobs["steps"][0] % GRID_EVERY == 0
            if has_just_finished or is_due or self._sender.has_retried(coverage.report()):
                self._publish_coverage(coverage)
            self._publish_reward(coverage)

    def _begin(self, coverage: Coverage) -> None:
        self._began = self.get_clock().now().to_msg()  # a paused simulation repeats its stamp
        self._file.begin_job()
        if self._resume:
            self._resume = False
            self.get_logger().info(self._file.resume(coverage))
        self._count_chosen_rooms()
        self._publish_coverage(coverage)

    def _publish_coverage(self, coverage: Coverage) -> None:
        self._sender.send(coverage.report(), job=seconds(self._began))
        left = count_cells(coverage.floor.bits & coverage.untouched)  # of the whole floor, whichever rooms count
        self._grid.publish(messages.coverage_message(coverage.floor, left, self._live.senses.stamp, self._began))

    def _publish_reward(self, coverage: Coverage) -> None:
        task, senses = coverage.task, self._live.senses
        amounts = self._measure_terms(task.jobs, task.events, senses.frames)[0]
        paid = amounts * weights(self._settings.config.reward)
        self._reward.publish(Float32(data=float(paid.sum())))
        for publisher, value in zip(self._parts, paid.tolist(), strict=True):
            if publisher.get_subscription_count():
                publisher.publish(Float32(data=value))
        if self._score.get_subscription_count():
            self._score.publish(Float32(data=_figures(coverage)["score"]))
        unweighted = dict(zip(self._names, amounts, strict=True))
        self._terms.publish(messages.named_numbers({"stamp": seconds(senses.stamp)} | unweighted))

    def _reset(self) -> str:
        self._live.restart()
        return "coverage starts again"

    def _save(self) -> str:
        if self._live.coverage is None:
            raise UserError(f"there is no coverage yet; the monitor is waiting for {self._live.missing}")
        self._file.save(self._live.coverage, self._plan.has_ended)
        return f"saved to {self._file.path}"

    def _save_quietly(self) -> None:
        """A full disk is no reason to stop the robot."""
        try:
            if self._live.coverage:
                self._save()
        except OSError as error:
            self.get_logger().error(f"cannot save {self._file.path}: {error.strerror}", throttle_duration_sec=60)

    def _status(self) -> tuple[str, dict[str, float]]:
        coverage = self._live.coverage
        figures = _figures(coverage) if coverage else {}
        if self._live.tracker.doubts:
            return f"waiting for a better pose: {LOST}", figures
        if not coverage:
            return f"waiting for {self._live.missing}", figures
        figures["swept_m2"] = coverage.tally.swept * CELL**2
        if coverage.tally.is_exploring:  # a share of the floor that is known so far would mislead
            del figures["coverage"]
        return "finished" if coverage.tally.finished else "measuring", figures


def _figures(coverage: Coverage) -> dict[str, float]:
    """Of the tally's floor. The task's own also holds the rooms that a shut door has kept the robot from."""
    jobs = coverage.task.jobs.copy()
    jobs["floor"] = max(coverage.tally.floor, 1)
    return {name: float(values[0]) for name, values in measures(jobs, coverage.task.config.robot).items()}


NODE = RewardMonitor
