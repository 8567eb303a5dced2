"""Keeps the record of each job: in the history, and in the file from which the robot carries on after a restart."""

import math
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.evaluate.picture import draw_past_job
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.history import History, PastJob, now
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.outing import Outing
from sweeper_rl.ros.job.saved_job import SavedJob, load_saved_job, save_job
from sweeper_rl.ros.nodes.base import SweeperNode

SAVE_EVERY = 2.0  # s, and only if something has changed
MOVED = 0.05  # m or rad
SPACING = 0.08  # m between the places of the path
MOST_PLACES = 200_000  # which is 16 km


class Logbook:
    def __init__(self, node: SweeperNode, config: Config, job: Job, is_simulated: bool) -> None:
        self.is_on = True  # not while a policy is only being shown during training
        self._node, self._config, self._job, self._is_simulated = node, config.job, job, is_simulated
        self._history = History()
        file = node.option("job_file", "", "where the robot's place and its job are kept across a restart")
        self._file = Path(file).expanduser() if file else None
        self._saved = self._load()
        self._written = self._saved.model_copy(deep=True)
        self._number = 0  # of the job that the entry is of
        self._is_open = False  # whether the entry has yet to get its ending
        self._outing: Outing | None = None
        self._counted = 0, 0  # steps and recharges of that outing, which are in the entry
        self._coverage: Coverage | None = None
        self._path = array("f")  # x, y and whether the motors ran, for each place
        if node.option("resume", True, "carry on the job in job_file, unless it has ended or is old"):
            self._recall()
        node.every(SAVE_EVERY, self._save)

    @property
    def last_pose(self) -> Pose | None:
        return self._saved.pose

    @property
    def entry(self) -> PastJob | None:
        """Of this job, or of the last one."""
        return self._saved.job

    @property
    def is_stale(self) -> bool:
        """Whether the last job swept so long ago that its floor is dirty again."""
        worked_at = self._saved.worked_at
        return worked_at is not None and abs(now() - worked_at) > timedelta(hours=self._config.resume_hours)

    def follow(self, coverage: Coverage | None, pose: Pose | None) -> None:
        """After every update of the job. `pose` is None while it is in doubt."""
        job = self._job
        if job.number != self._number:
            self.close("stopped")
            self._begin()
        if pose and (not self._saved.pose or apart(pose, self._saved.pose) > MOVED):
            self._saved.pose = pose
        if not ((entry := self.entry) and job.outing and job.cleaning):
            return
        self._coverage = coverage
        self._count(entry, job.outing)
        if pose and len(self._path) < 3 * MOST_PLACES:
            if not self._path or math.dist(pose[:2], self._path[-3:-1]) > SPACING:
                self._path.extend([*pose[:2], not job.is_in_transit])
        if job.outing.ending:
            self.close(job.outing.ending.value)
        if job.outing.is_over and job.is_docked and not entry.docked:
            entry.docked = True
            self._write(entry, with_picture=False)

    def close(self, ending: str) -> None:
        """Call it before the job forgets its figures. A job that never drove leaves nothing."""
        if self._is_open and (entry := self.entry):
            self._is_open = False
            self.measure()
            entry.ending = ending
            self._write(entry, with_picture=True)

    def shut_down(self) -> None:
        self.close(PastJob.model_fields["ending"].default)
        self._save()

    def measure(self) -> None:
        """Bring the entry's coverage up to date."""
        if (entry := self.entry) and (cleaning := self._job.cleaning) and self._job.number == self._number:
            entry.coverage, entry.area_m2 = cleaning.tally.share, cleaning.tally.swept * CELL**2
            entry.room_coverage = {name: tally.share for name, tally in cleaning.room_tallies.items()}

    def _begin(self) -> None:
        self._number, self._is_open = self._job.number, self.is_on
        entry = PastJob(date=now(), namespace=self._node.get_namespace(), simulated=self._is_simulated)
        entry.rooms = list(self._job.rooms)
        self._saved.job = entry if self.is_on else None
        self._path, self._coverage = array("f"), None

    def _count(self, entry: PastJob, outing: Outing) -> None:
        """A job gets a new outing when its places or its network change."""
        if outing is not self._outing:
            self._outing, self._counted = outing, (0, 0)
        steps, recharges = self._counted
        self._counted = self._job.steps, outing.recharges
        entry.seconds = round(entry.seconds + (self._job.steps - steps) * STEP, 1)
        entry.recharges += outing.recharges - recharges
        if self._job.steps > steps:
            self._saved.worked_at = now()

    def _write(self, entry: PastJob, with_picture: bool) -> None:
        if not entry.seconds:
            return
        picture = None
        if with_picture and self._coverage and self._config.history_megabytes:
            path, coverage = np.array(self._path).reshape(-1, 3), self._coverage
            picture = draw_past_job(coverage.task.sites[0], coverage.untouched, path, self._job.places, entry.rooms)
        with self._despite_the_disk():
            self._history.write(entry, picture, self._config.history_megabytes)

    def _load(self) -> SavedJob:
        try:
            return load_saved_job(self._file) if self._file else SavedJob()
        except UserError as error:
            self._node.get_logger().warning(str(error))
            return SavedJob()

    def _recall(self) -> None:
        saved = self._saved
        if not saved.job:
            return
        if saved.is_unfinished:  # a node that was killed has not written it
            self._write(saved.job, with_picture=False)
        if not self.is_stale and set(saved.job.rooms) <= self._job.places.rooms.keys():
            self._job.recall(saved.job.rooms, saved.is_unfinished, saved.needs_new_floor)
            self._number, self._is_open = self._job.number, saved.is_unfinished

    def _save(self) -> None:
        if not self._file:
            return
        if self._is_open:
            self.measure()
        self._saved.is_unfinished, self._saved.needs_new_floor = self._job.is_unfinished, self._job.needs_new_floor
        if self._written != self._saved:
            with self._despite_the_disk():
                save_job(self._saved, self._file)
                self._written = self._saved.model_copy(deep=True)

    @contextmanager
    def _despite_the_disk(self) -> Iterator[None]:
        """A full disk is no reason to stop the robot."""
        try:
            yield
        except OSError as error:
            message = f"cannot keep the job's record in {error.filename}: {error.strerror}"
            self._node.get_logger().error(message, throttle_duration_sec=60)
