"""A robot's namespace, as the user types it."""

import re

from sweeper_rl.errors import UserError


def read_namespace(text: str) -> str:
    """`/name`, or empty for none."""
    if not re.fullmatch(r"/?([A-Za-z]\w*(/[A-Za-z]\w*)*/?)?", text, re.ASCII):
        raise UserError(f"namespace {text!r} is not a ROS name; use letters, digits and underscores")
    name = text.strip("/")
    return f"/{name}" if name else ""
