"""Places files."""

import os
import unicodedata
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, read_yaml, replacing
from sweeper_rl.maps.entries import NOTHING, require_area, require_simple
from sweeper_rl.maps.places import Dock, Places, plain_name

PLACES_VERSION = 1
MAX_BYTES = 1_000_000
MAX_CORNERS = 5000  # of one polygon
MAX_NAME = 200  # characters
NAMED = "rooms", "keep_out"


def load_places(path: str | Path) -> Places:
    """Whether they suit a map and a robot is for `places_fit.py` to say."""
    path = Path(path).expanduser()
    content = read_yaml(path, "places", MAX_BYTES)
    if "version" not in content:
        raise UserError(f"places {path} has no version; add the line `version: {PLACES_VERSION}`")
    check_version(content.pop("version"), PLACES_VERSION, path)
    content = {key: value for key, value in content.items() if value not in NOTHING}
    for heading in NAMED:
        if isinstance(polygons := content.get(heading), dict):
            content[heading] = {name.as_typed: polygon for name, polygon in polygons.items()}
    if isinstance(mask := content.get("keep_out_mask"), str):
        content["keep_out_mask"] = path.parent / Path(mask).expanduser()
    try:
        return checked_places(content)
    except UserError as error:
        raise UserError(f"places {path}: {error}") from None


def checked_places(content: dict[str, Any]) -> Places:
    try:
        places = Places.model_validate(content)
    except ValidationError as error:
        raise UserError(_explain(error.errors())) from None
    for heading, require_shape in (("rooms", require_area), ("keep_out", require_simple)):
        polygons = getattr(places, heading)
        _require_usable_names(list(polygons), heading)
        for name, polygon in polygons.items():
            if len(polygon) > MAX_CORNERS:
                raise UserError(f"{heading}.{name} has over {MAX_CORNERS:,} corners; leave some out")
            require_shape(polygon, f"{heading}.{name}")
    return places


def save_places(places: Places, path: Path) -> None:
    """Whole or not at all. What the owner is likeliest to edit comes first."""
    entries = places.model_dump(mode="json")
    if places.keep_out_mask:
        entries["keep_out_mask"] = os.path.relpath(places.keep_out_mask, path.parent)
    content = {"version": PLACES_VERSION}
    content |= {key: entries[key] for key in ("dock", "keep_out_mask", "keep_out", "rooms") if entries[key]}
    data = yaml.dump(content, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True).encode()
    if len(data) > MAX_BYTES:
        raise UserError(f"these places would take over {MAX_BYTES // 1000} kB; use fewer corners")
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes(data)


class _Dumper(yaml.SafeDumper):
    """It writes a polygon as one list, and not as a line for each corner."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, flow_style=True)


def _require_usable_names(names: list[str], heading: str) -> None:
    seen = set()
    for name in names:
        if not 0 < len(name.strip()) <= MAX_NAME:
            raise UserError(f"a name under {heading} should have 1 to {MAX_NAME} characters; change {name!r:.40}")
        if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
            raise UserError(f"the name {name!r} under {heading} holds a control character; take it out")
        if plain_name(name) in seen:
            raise UserError(f"the name {name!r} is there twice under {heading}; letter case does not count")
        seen.add(plain_name(name))


def _explain(errors: list[ErrorDetails]) -> str:
    """A misspelt key also leaves a key missing, so it is named first."""
    unknown = [error for error in errors if error["type"] == "extra_forbidden"]
    error = (unknown or errors)[0]
    names = [part for part in error["loc"] if isinstance(part, str)]
    entry = ".".join(names)
    if unknown:
        return f"unknown key {entry}; use one of: {', '.join((Dock if len(names) > 1 else Places).model_fields)}"
    if len(names) == 2 and names[0] in NAMED:
        return f"{entry} should be a list of three or more [x, y], in metres; correct it"
    if error["type"] == "too_long":
        return f"{entry} has over {error['ctx']['max_length']} entries; leave some out"
    if error["type"] in ("dict_type", "model_type"):
        return f"{entry} should hold `key: value` pairs; write it so"
    if error["type"] == "missing":
        return f"{entry} is missing; add it"
    return f"{entry}: {error['msg'].split(', unable to')[0]}; correct it"
