"""What the sections of the config are made of."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    """Flags and ROS parameters bring a list as text, such as `256,256`."""
    return value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value


def _one_or_more(value: Any) -> Any:
    """A path may hold spaces and commas, so text is one item."""
    if isinstance(value, str):
        return [value] if value else []
    return value


def _in_order(ends: tuple[float, ...]) -> tuple[float, ...]:
    if ends and not (len(ends) == 2 and 0 <= ends[0] <= ends[1]):
        raise ValueError("should be [low, high], both 0 or more, or empty")
    return ends


Real = Annotated[float, BeforeValidator(_no_bool)]
Count = Annotated[int, BeforeValidator(_no_bool)]
Weight = Annotated[Real, Field(ge=-1e6, le=1e6)]
Word = BeforeValidator(_lower)
Listed = BeforeValidator(_listed)
OneOrMore = BeforeValidator(_one_or_more)
Interval = Annotated[tuple[Real, ...], Listed, AfterValidator(_in_order)]
RosName = Annotated[str, Field(pattern=r"^/?[A-Za-z]\w*(/[A-Za-z]\w*)*$")]


def key(default: Any, description: str, low: float | None = None, high: float | None = None) -> Any:
    return Field(default, description=description, ge=low, le=high)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def meaning(self, name: str) -> str:
        field = type(self).model_fields.get(name)
        return str(field.description) if field else "a term of task.terms"
