"""The monitor's coverage on disk, and whether a saved job is worth carrying on."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

from sweeper_rl.maps.floor import cell_mask
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.task.saved import SavedCoverage, load_coverage, save_coverage

NEW_FLOOR = 0.005  # of the whole; less may be only the pose of a parked robot wavering


class CoverageFile:
    """Its date is that of the last sweeping, so that a robot parked overnight does not keep an old job fresh."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.begin_job()

    def begin_job(self) -> None:
        self._swept_at = datetime.now(timezone.utc)
        self._swept_then = 0  # cells

    def note_progress(self, coverage: Coverage) -> None:
        """By cells, since the share also moves when a door opens or furniture is found."""
        tally = coverage.tally
        if tally.swept > self._swept_then + NEW_FLOOR * tally.floor:
            self._swept_at = datetime.now(timezone.utc)
            self._swept_then = tally.swept

    def save(self, coverage: Coverage, has_ended: bool = False) -> None:
        is_over = has_ended or coverage.tally.finished
        saved = SavedCoverage(coverage.untouched, coverage.map.walls.offsets, is_over, self._swept_at)
        save_coverage(self.path, coverage.mapped.floor, saved, coverage.mapped.fingerprint)

    def resume(self, coverage: Coverage) -> str:
        """Returns what was done, in words."""
        floor, config = coverage.mapped.floor, coverage.task.config
        saved = load_coverage(self.path, floor, coverage.mapped.fingerprint)
        share = 1 - cell_mask(saved.untouched & floor.bits).sum() / floor.cells.sum()
        finished = share >= config.task.coverage_goal if saved.finished is None else saved.finished
        if finished:
            return "the saved job was finished, so a new one begins"
        age = abs(datetime.now(timezone.utc) - saved.swept_at)  # a clock that has gone back proves nothing either
        if age > timedelta(hours=config.job.resume_hours):
            date = f"{saved.swept_at.astimezone():%Y-%m-%d %H:%M}"
            return f"the saved job is from {date}, beyond job.resume_hours, so a new one begins"
        coverage.restore(saved.untouched, saved.offsets)
        self._swept_at = saved.swept_at
        self._swept_then = coverage.tally.swept
        return f"carrying on from {coverage.tally.share:.1%} swept"
