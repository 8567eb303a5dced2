"""Episodes from a robot's bag. Its pose, its coverage and its observations are rebuilt as a job builds them."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import FRAME, STEP, pose_of
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Floats, Pose, Record
from sweeper_rl.datasets.bag_steps import BagSteps, Step
from sweeper_rl.datasets.episode import Notes, RecordedEpisode
from sweeper_rl.drivers.simple import show_the_map
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.searcher import Searcher
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.identify.bag_file import is_bag, open_bag
from sweeper_rl.identify.bag_topics import BagTopics
from sweeper_rl.maps.scene import Scene
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.task.user_terms import Terms
from sweeper_rl.terminal import counted

LEAST_DECISIONS = 5  # in an episode
LONGEST_HALT = 1.0  # s of standing, after which the robot counts as paused

log = logging.getLogger(__name__)


def bag_episodes(path: Path, scene: Scene, config: Config, start: Pose | None) -> Iterator[RecordedEpisode]:
    """One for each unbroken stretch of driving with a known pose. The floor stays swept from one to the next."""
    if not is_bag(path):
        raise UserError(f"{path} is no bag; give a rosbag2 folder, its .db3 or .mcap file, or a ROS 1 .bag")
    with open_bag(path) as bag:
        steps = BagSteps(BagTopics(bag, str(path)), config)
        pose = _PoseOnMap(scene, config, start, has_a_localiser=steps.has_a_localiser)
        replay = _Replay(scene, config)
        episodes = 0
        for step in counted(steps, len(steps), "reading"):
            is_placed = pose.place(step)
            episode = replay.add(step, pose.matched_scan()) if is_placed else replay.break_off()
            if episode:
                episodes += 1
                yield episode
    if last := replay.break_off():
        yield last
    elif not episodes:
        if pose.known_steps > pose.unknown_steps:
            raise UserError(f"log {path} has no stretch in which the robot is told to drive; record a longer drive")
        raise UserError(
            f"log {path} gives no episode, as its scans do not fit the map; check --map, --robot and --start"
        )
    if pose.unknown_steps * STEP > LONGEST_HALT:
        log.warning("log %s: %.0f s are left out, as the robot's pose was unknown", path, pose.unknown_steps * STEP)


class _PoseOnMap:
    """From the bag's localiser, a given start or a search of the map; and then from matching each scan."""

    def __init__(self, scene: Scene, config: Config, start: Pose | None, has_a_localiser: bool) -> None:
        self._tracker = PoseTracker(Walls(scene))
        self._searcher = Searcher(self._tracker, finds_start=not (start or has_a_localiser))
        self._start, self._lost_share = start, config.safety.lost_share
        self._odometry: Pose | None = None  # at the last step's end
        self.known_steps = self.unknown_steps = 0

    def place(self, step: Step) -> bool:
        """Fill in the frame's pose, if it is known."""
        tracker, frame, now = self._tracker, step.frame, float(step.frame["t"])
        tracker.add_odometry(now, step.odometry)
        if self._start and self._odometry is None:
            tracker.add_pose(now, self._start)
        if step.rough_pose:
            tracker.add_pose(*step.rough_pose)
        for scan in step.scans:
            tracker.add_scan(*scan)
        tracker.check(self._lost_share, steps=1)
        self._searcher.update(self._lost_share, steps=1)
        if self._searcher.found:
            found = compose(self._searcher.found, step.odometry)
            tracker.add_given_pose(now, found)
            tracker.add_pose(now, found)

        before, self._odometry = self._odometry or step.odometry, step.odometry
        if tracker.correction is None or tracker.is_lost or tracker.is_astray:
            self.unknown_steps += 1
            return False
        self.known_steps += 1
        frame["x"], frame["y"], frame["yaw"] = compose(tracker.correction, step.odometry)
        frame["from_x"], frame["from_y"], frame["from_yaw"] = compose(tracker.correction, before)
        return True

    def matched_scan(self) -> PlacedScan | None:
        return self._tracker.take_matched_scan()


class _Replay:
    """Counts steps into a coverage, and gathers them into decisions."""

    def __init__(self, scene: Scene, config: Config) -> None:
        self._scene, self._config = scene, config
        self._terms = Terms(config)
        self._coverage: Coverage | None = None
        self._notes: Notes | None = None
        self._commands: list[Floats] = []  # of the decision under way
        self._amounts: list[Floats] = []
        self._last_frame: Record | None = None
        self._standing_steps = 0

    def add(self, step: Step, scan: PlacedScan | None) -> RecordedEpisode | None:
        """Returns the episode that this step ends, if any."""
        is_asked_to_move = step.command is not None and bool(step.command.any())
        self._standing_steps = 0 if is_asked_to_move else self._standing_steps + 1
        before, self._last_frame = self._last_frame, step.frame
        if is_asked_to_move and before is not None and self._notes is None:  # the command was chosen from that frame
            self._coverage = self._coverage or self._begin_job(before)
            self._notes = Notes(self._observe(self._coverage, before))
        if self._coverage is None:
            return None
        coverage, task = self._coverage, self._coverage.task
        frames = np.array([[step.frame]], FRAME)
        if step.command is not None:
            task.asked[:] = step.command
        coverage.update(frames, scan)

        if step.command is None or self._standing_steps * STEP > LONGEST_HALT:
            return self.break_off()
        if self._notes is None:
            return None
        self._commands.append(step.command)
        self._amounts.append(self._terms(task.jobs, task.events, frames)[0])
        is_finished = coverage.tally.finished
        if is_finished or len(self._commands) == self._config.policy.hold:
            self._notes.add(self._action(), np.sum(self._amounts, axis=0), self._observe(coverage, step.frame))
            self._commands, self._amounts = [], []
        if is_finished:
            self._coverage = None  # if the robot drives on, that is another job
            return self.break_off(finished=True)
        return None

    def break_off(self, finished: bool = False) -> RecordedEpisode | None:
        notes, self._notes = self._notes, None
        self._commands, self._amounts = [], []
        return notes.episode(finished) if notes and len(notes) >= LEAST_DECISIONS else None

    def _begin_job(self, frame: Record) -> Coverage:
        coverage = Coverage(self._config, home_site(self._config, self._scene, pose_of(frame)), frame)
        show_the_map(coverage.task, coverage.map)
        return coverage

    def _observe(self, coverage: Coverage, frame: Record) -> Floats:
        show_the_map(coverage.task, coverage.map, frame)
        return np.asarray(coverage.task.observations[0])

    def _action(self) -> Floats:
        """The median command, as the robot's own decisions need not have begun with ours."""
        speed, turn = np.median(self._commands, axis=0)
        robot = self._config.robot
        return np.array([2 * speed / robot.max_speed - 1, turn / robot.max_turn])
