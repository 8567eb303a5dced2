"""What other nodes have to know of the policy node's job. It travels as JSON on the latched topic `job_plan`."""

from pydantic import BaseModel, ConfigDict


class JobPlan(BaseModel):
    model_config = ConfigDict(frozen=True)

    rooms: tuple[str, ...] = ()  # whose floor counts; none for the whole home
    in_transit: bool = False  # so nothing is swept
    has_ended: bool = False  # so its coverage is not worth carrying on
    is_unfinished: bool = False  # it was started, and has neither ended nor been stopped
