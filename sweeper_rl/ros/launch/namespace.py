"""A robot's namespace, as the user types it."""

import re

from sweeper_rl.errors import UserError


def read_namespace(text: str) -> str:
    """`/name`, or empty for none."""
    if not re.fullmatch(r"/?([A-Za-z]\w*(/[A-Za-z]\w*)*/?)?", text, re.ASCII):
        raise UserError(f"namespace {text!r} is not a ROS name; use letters, digits and underscores")
    name = text.strip("/")
    return f"/{name}" if name else ""


def team_topic(team: str, namespace: str) -> str:
    """On which the robots of this team talk. Each is known there by its namespace."""
    if not re.fullmatch(r"[A-Za-z]\w*", team, re.ASCII):
        raise UserError(f"team {team!r} is not a ROS name; use letters, digits and underscores")
    if not namespace.strip("/"):
        raise UserError("a robot in a team is known by its namespace, and this one has none; give it namespace:=NAME")
    return f"/sweeper_teams/{team.lower()}"
