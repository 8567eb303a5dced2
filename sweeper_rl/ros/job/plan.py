"""What the monitor has to know of the policy node's job. It travels as JSON on the latched topic `job_plan`."""

from pydantic import BaseModel, ConfigDict

from sweeper_rl.mission.job import Job


class JobPlan(BaseModel):
    model_config = ConfigDict(frozen=True)

    rooms: tuple[str, ...] = ()  # whose floor counts; none for the whole home
    in_transit: bool = False  # so nothing is swept
    has_ended: bool = False  # so its coverage is not worth carrying on

    @classmethod
    def of(cls, job: Job) -> "JobPlan":
        return cls(rooms=job.rooms, in_transit=job.is_in_transit, has_ended=job.needs_new_floor)
