"""Past jobs on disk: a JSON file and a picture for each, within a limit of size."""

import logging
from datetime import datetime, timezone
from pathlib import Path

from PIL import Image
from pydantic import AwareDatetime, BaseModel, ValidationError

from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing, ros_home

HISTORY_VERSION = 1
NAMES = "job-????????-??????-??????"
BLOCK = 4096  # bytes that even the smallest file takes

log = logging.getLogger(__name__)


class PastJob(BaseModel):
    """Coverage is by the robot's own grid."""

    version: int = HISTORY_VERSION
    date: AwareDatetime  # when it began
    rooms: list[str] = []  # as chosen; none for the whole home
    coverage: float = 0.0
    room_coverage: dict[str, float] = {}
    area_m2: float = 0.0  # swept
    seconds: float = 0.0  # of cleaning, without pauses and trips to the dock
    recharges: int = 0
    ending: str = "interrupted"
    docked: bool = False
    namespace: str = "/"
    simulated: bool = False

    @property
    def name(self) -> str:
        """Of its files. Names sort by date."""
        return f"job-{self.date.astimezone(timezone.utc):%Y%m%d-%H%M%S-%f}"


class History:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or ros_home() / "sweeper_rl" / "history"

    def jobs(self, latest: int | None = None) -> list[PastJob]:
        """The oldest first. One file that cannot be read does not hide the others."""
        jobs = []
        paths = sorted(self.folder.glob(f"{NAMES}.json"))
        for path in paths[-latest:] if latest else paths:
            try:
                job = PastJob.model_validate_json(path.read_bytes())
                check_version(job.version, HISTORY_VERSION, path)
                jobs.append(job)
            except (OSError, ValidationError):
                log.warning("%s is damaged, and left out", path)
            except UserError as error:
                log.warning("%s", error)
        return jobs

    def picture_of(self, job: PastJob) -> Path | None:
        path = self.folder / f"{job.name}.png"
        return path if path.exists() else None

    def write(self, job: PastJob, picture: Image.Image | None, megabytes: float) -> None:
        """It replaces an earlier entry of the same job. Then the oldest jobs go, until the rest fit."""
        if not megabytes:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        if picture:
            with replacing(self.folder / f"{job.name}.png") as scratch:
                picture.quantize(64).save(scratch, "PNG")
        with replacing(self.folder / f"{job.name}.json") as scratch:
            scratch.write_text(job.model_dump_json(indent=1), encoding="utf-8")
        self._trim(1e6 * megabytes)

    def _trim(self, room: float) -> None:
        files: dict[str, list[Path]] = {}
        for path in sorted(self.folder.glob(f"{NAMES}.*"), reverse=True):
            files.setdefault(path.stem, []).append(path)
        for paths in files.values():
            room -= sum(-(-path.stat().st_size // BLOCK) * BLOCK for path in paths)
            for path in paths if room < 0 else ():
                path.unlink()


def now() -> datetime:
    return datetime.now().astimezone()
