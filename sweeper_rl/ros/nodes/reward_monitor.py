"""The one owner of the live coverage grid and of the reward weights."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Float32, Float64MultiArray

from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.stamped import seconds
from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home
from sweeper_rl.maps.floor import cell_mask
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.coverage_link import CoverageSender
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.parameters import ConfigParameters
from sweeper_rl.ros.job.live_job import LiveJob, job_options
from sweeper_rl.ros.job.pose_keeper import PoseKeeper
from sweeper_rl.ros.launch.arguments import read_start
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.saved import SavedCoverage, load_coverage, save_coverage
from sweeper_rl.task.score import measures
from sweeper_rl.task.user_terms import Terms

GRID_EVERY = 5  # steps


class RewardMonitor(SweeperNode):
    def __init__(self) -> None:
        super().__init__("reward_monitor")
        config, default = self.read_config(), str(ros_home() / "sweeper_coverage.safetensors")
        self._file = Path(self.option("coverage_file", default, "for ~/save")).expanduser()
        self._save_every = self.option("save_every", 0.0, "seconds between saves, and one at exit; 0 for none")
        self._resume = self.option("resume", False, "start from the coverage in coverage_file, unless it is finished")
        self._settings = ConfigParameters(self, config, ["reward"], self._on_weights)
        self._names, self._measure = term_names(self._settings.config.reward), Terms(self._settings.config)
        self._job = LiveJob(
            self, self._settings.config, self._on_start, self._on_step, lambda: None, *job_options(self)
        )
        self._began = Time()
        PoseKeeper(self, self._job, read_start(self.option("start", "", "`X Y YAW` to give on `initialpose`")))
        self._grid = self.create_publisher(OccupancyGrid, "coverage_grid", LATCHED)
        self._sender = CoverageSender(self)
        self._weights = self.create_publisher(Float64MultiArray, "reward_weights", LATCHED)
        self._terms = self.create_publisher(Float64MultiArray, "reward_terms", 50)
        self._reward, self._score = (self.create_publisher(Float32, name, 50) for name in ("reward", "score"))
        self._parts = [self.create_publisher(Float32, f"reward/{name}", 50) for name in self._names]
        self.offer("reset", self._reset)
        self.offer("save", self._save)
        self.diagnose(self._status)
        if self._save_every > 0:
            self.every(self._save_every, self._keep)
        self._on_weights({})

    def prepare(self) -> None:
        use_threads(1)
        self._job.rehearse()

    def shut_down(self) -> None:
        if self._save_every > 0:
            self._keep()

    def _keep(self) -> None:
        """A full disk is no reason to stop the robot."""
        try:
            if self._job.task:
                self._save()
        except OSError as error:
            self.get_logger().error(f"cannot save {self._file}: {error.strerror}", throttle_duration_sec=60)

    def _on_weights(self, changes: dict[str, Any]) -> None:
        self._weights.publish(messages.named_numbers(self._settings.config.reward.model_dump()))
        for name, value in changes.items():
            self.get_logger().info(f"{name} is now {value:g}")

    def _coverage(self) -> Coverage:
        if self._job.coverage is None:
            raise UserError(f"there is no coverage yet; the monitor is waiting for {self._job.waiting_for}")
        return self._job.coverage

    def _on_start(self) -> None:
        self._began = self.get_clock().now().to_msg()  # a paused simulation repeats its stamp
        if self._resume:
            self._resume = False
            self._carry_on(self._coverage())
        self._publish_grid()

    def _carry_on(self, coverage: Coverage) -> None:
        floor = coverage.mapped.floor
        saved = load_coverage(self._file, floor)
        swept = 1 - cell_mask(saved.untouched & floor.bits).sum() / floor.cells.sum()
        if saved.finished or (saved.finished is None and swept >= coverage.task.config.task.coverage_goal):
            self.get_logger().info("the saved job was finished, so a new one begins")
        else:
            coverage.restore(saved.untouched, saved.offsets)
            self.get_logger().info(f"carrying on from {swept:.1%} swept")

    def _on_step(self) -> None:
        task = self._coverage().task
        amounts = self._measure(task.jobs, task.events, self._job.senses.frames)[0]
        paid = amounts * weights(self._settings.config.reward)
        if task.jobs["steps"][0] % GRID_EVERY == 0:
            self._publish_grid()
        self._reward.publish(Float32(data=float(paid.sum())))
        for publisher, value in zip(self._parts, paid.tolist(), strict=True):
            if publisher.get_subscription_count():
                publisher.publish(Float32(data=value))
        if self._score.get_subscription_count():
            self._score.publish(Float32(data=float(measures(task.jobs, task.config.robot)["score"][0])))
        stamp = {"stamp": seconds(self._job.senses.stamp)}
        self._terms.publish(messages.named_numbers(stamp | dict(zip(self._names, amounts, strict=True))))

    def _publish_grid(self) -> None:
        coverage, stamp = self._coverage(), self._job.senses.stamp
        self._sender.send(coverage, float(self._job.senses.frames["t"][0, 0]), seconds(self._began))
        left = coverage.task.tiles(coverage.task.grids.left, 0)
        self._grid.publish(messages.coverage_message(coverage.floor, left, stamp, self._began))

    def _reset(self) -> str:
        self._job.restart()
        return "coverage starts again"

    def _save(self) -> str:
        coverage = self._coverage()
        job = coverage.task.jobs[0]
        finished = job["swept"] >= coverage.task.config.task.coverage_goal * job["floor"]
        saved = SavedCoverage(coverage.untouched, coverage.walls.offsets, finished, datetime.now(timezone.utc))
        save_coverage(self._file, coverage.mapped.floor, saved)
        return f"saved to {self._file}"

    def _status(self) -> tuple[str, dict[str, float]]:
        if (task := self._job.task) is None or self._job.doubts:
            return f"waiting for {self._job.waiting_for}", {}
        figures = {name: float(values[0]) for name, values in measures(task.jobs, task.config.robot).items()}
        return "finished" if figures["finished"] else "measuring", figures


NODE = RewardMonitor
