"""Finding the package's data, and reading and writing files safely."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from sweeper_rl.errors import UserError

MAX_YAML_BYTES = 100_000


def share(*parts: str) -> Path:
    """A path among the data folders, in a checkout or wherever pip or colcon installed them."""
    package = Path(__file__).resolve().parent
    roots = [package.parent, *(parent / "share" / "sweeper_rl" for parent in package.parents)]
    for root in roots:
        if (root / "urdf" / "sweeper.urdf").is_file():
            return root.joinpath(*parts)
    raise UserError(f"no data folder was installed beside {package}; install sweeper_rl again")


def ros_home() -> Path:
    return Path(os.environ.get("ROS_HOME", "~/.ros")).expanduser()


class Key(str):
    """Of a YAML mapping, in lower case."""

    as_typed: str


def read_yaml(path: Path, kind: str, most_bytes: int = MAX_YAML_BYTES) -> dict[str, Any]:
    """A YAML mapping with lower-case keys. Values stay text, so `010`, `no` and `3e-4` mean what the schema says."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise UserError(f"{kind} {path} is over {most_bytes // 1000} kB; give the YAML file itself")
        content = yaml.load(data, _TextLoader)
    except OSError as error:
        raise UserError(f"cannot read {kind} {path}: {error.strerror}; check the path") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(
            f"{kind} {path} is not valid YAML: {error}; mend it, use plain spaces, and save it as UTF-8"
        ) from None
    if not isinstance(content, dict):
        raise UserError(f"{kind} {path} holds no settings; write them as `key: value` lines")
    return content


class _TextLoader(yaml.BaseLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        if is_alias and not isinstance(node, yaml.ScalarNode):  # nested, a few lines of them would fill the memory
            raise yaml.YAMLError("an alias (*name) may stand only for a single value")
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key_node, value_node in node.value:
            as_typed = str(self.construct_object(key_node, deep=True)).strip()
            key = Key(as_typed.lower())
            key.as_typed = as_typed
            if key in mapping:  # PyYAML would silently keep the last
                raise yaml.YAMLError(f"`{key}` is given twice, again on line {key_node.start_mark.line + 1}")
            mapping[key] = self.construct_object(value_node, deep=True)
        return mapping


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is whole and on disk."""
    scratch = path.with_name(f".{path.name}.part")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        if str(error.filename) == str(scratch):  # a name that the user has never seen
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def require_empty(folder: Path, remedy: str) -> None:
    """Refuse an output folder that holds anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already holds files; {remedy}")


@contextmanager
def claimed_empty(folder: Path, remedy: str) -> Iterator[None]:
    """Make an output folder, and keep any other process from claiming it while it is still empty."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another process is writing to {folder}; {remedy}") from None
        require_empty(folder, remedy)
        yield
    finally:
        os.close(descriptor)


def check_version(found: object, known: int, path: Path | str) -> None:
    """Refuse a stored format that this release cannot read."""
    number = re.fullmatch(r"(?P<whole>[1-9]\d{0,8})(\.0*)?", str(found).strip())
    if not number:
        raise UserError(f"{path} has the format version {found!r:.30}, which no release wrote; set it to {known}")
    if int(number["whole"]) > known:
        raise UserError(f"{path} has format version {found}, and this sweeper_rl reads up to {known}; upgrade it")
