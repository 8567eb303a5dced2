"""Launch arguments, from text to values."""

import math
import re
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError

Arguments = dict[str, str]


def typed(arguments: Arguments, name: str, kind: type) -> Any:
    try:
        return TypeAdapter(kind).validate_python(arguments[name])
    except ValidationError:
        expected = "true or false" if kind is bool else "a number"
        raise UserError(f"{name} should be {expected}, but is {arguments[name]!r}; correct it") from None


def read_start(text: str) -> Pose | None:
    if not text:
        return None
    try:
        x, y, yaw = map(float, text.strip("[]() ").replace(",", " ").split())
        if math.isfinite(x + y + yaw):
            return x, y, yaw
    except ValueError:
        pass
    raise UserError(f"start should be three numbers, but is {text!r}; write it as X,Y,YAW")


def read_namespace(text: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z]\w*(/[A-Za-z]\w*)*/?)?", text, re.ASCII):
        raise UserError(f"namespace {text!r} is not a ROS name; use letters, digits and underscores")
    return f"/{name}" if (name := text.strip("/")) else ""
