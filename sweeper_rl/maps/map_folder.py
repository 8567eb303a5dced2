"""A folder of ROS maps, such as a user's own benchmark."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweeper_rl.errors import UserError
from sweeper_rl.files import read_yaml

MAX_MAPS = 500
MAX_ENTRIES = 20_000  # files and folders that are looked at
MAX_BYTES = 2_000_000  # of a YAML file; a places file may be that long
NAME_OTHER_MAPS = "keep_out_mask", "true_map"  # keys of places and scenarios


def is_map_folder(path: str | Path) -> bool:
    return bool(path) and Path(path).expanduser().is_dir()


def map_files(path: str | Path) -> dict[str, Path]:
    """The one map, or every map in and below a folder, by their names there and in that order.

    A keep-out mask and a scenario's true map look like maps too. Those that a file here names as such are left out.
    """
    path = Path(path).expanduser()
    if not path.is_dir():
        return {path.name: path}
    contents = {file: _content(file) for file in _yaml_files(path)}
    named = {
        (file.parent / str(content[key])).resolve()
        for file, content in contents.items()
        for key in NAME_OTHER_MAPS
        if key in content
    }
    maps = [file for file, content in contents.items() if _is_a_map(content) and file.resolve() not in named]
    if not maps:
        raise UserError(f"{path} holds no ROS map; put each map's YAML and image in it, or in a folder below it")
    if len(maps) > MAX_MAPS:
        raise UserError(f"{path} holds {len(maps)} maps, and the limit is {MAX_MAPS}; split them")
    return {file.relative_to(path).as_posix(): file for file in sorted(maps)}


def _yaml_files(folder: Path) -> Iterator[Path]:
    """Without hidden ones, and without the copies of maps in eval folders."""
    entries = 0
    for parent, folders, files in os.walk(folder, followlinks=True):
        entries += len(folders) + len(files)
        if entries > MAX_ENTRIES:
            raise UserError(f"{folder} holds over {MAX_ENTRIES:,} files; give the folder of the maps alone")
        folders[:] = [name for name in folders if not name.startswith((".", "episode_"))]
        names = [name for name in files if name.lower().endswith((".yaml", ".yml")) and not name.startswith(".")]
        yield from (Path(parent, name) for name in names)


def _content(file: Path) -> dict[str, Any]:
    """One that cannot be read is refused, as leaving a map out would quietly change the benchmark."""
    try:
        return read_yaml(file, "file", MAX_BYTES)
    except UserError as error:
        raise UserError(f"{error}; if it is no map, move it out of the folder") from None


def _is_a_map(content: dict[str, Any]) -> bool:
    return "image" in content or "resolution" in content
