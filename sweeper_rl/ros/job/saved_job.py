"""What the policy node needs after a restart: where the robot was, and how its last job stood."""

from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing
from sweeper_rl.mission.history import PastJob

SAVED_JOB_VERSION = 1


class SavedJob(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    version: int = SAVED_JOB_VERSION
    pose: Pose | None = None
    job: PastJob | None = None
    is_unfinished: bool = False
    needs_new_floor: bool = False
    worked_at: AwareDatetime | None = None


def load_saved_job(path: Path) -> SavedJob:
    try:
        saved = SavedJob.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return SavedJob()
    except (OSError, ValidationError):
        raise UserError(f"{path} is damaged, so the robot has forgotten its place and its last job") from None
    check_version(saved.version, SAVED_JOB_VERSION, path)
    return saved


def save_job(saved: SavedJob, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_text(saved.model_dump_json(indent=1), encoding="utf-8")
