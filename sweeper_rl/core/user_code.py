"""Running a user's Python file, and telling them in one line where it failed."""

import difflib
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from sweeper_rl.errors import UserError


class NamedCode(NamedTuple):
    """What `FILE.py:NAME` points to."""

    file: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "NamedCode | None":
        """None if the text names no Python file."""
        file, _, name = text.rpartition(":")
        if text.lower().endswith(".py"):
            raise UserError(f"{text} does not say which function to use; write it as {text}:NAME")
        return cls(str(Path(file).expanduser()), name.strip()) if file.lower().endswith(".py") else None

    def __str__(self) -> str:
        return f"{self.file}:{self.name}"

    def load(self) -> Callable[..., Any]:
        if not Path(self.file).is_file():
            raise UserError(f"no Python file {self.file}; check the path")
        found = callables_of(self.file)
        if self.name not in found:
            close = difflib.get_close_matches(self.name, list(found), 1)
            remedy = f"did you mean {close[0]}?" if close else "add it, or give another name"
            raise UserError(f"{self.file} has no function or class {self.name}; {remedy}")
        return found[self.name]


def callables_of(file: str) -> dict[str, Callable[..., Any]]:
    """Run the file. It may import its neighbours, as a script may."""
    folder = str(Path(file).resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that a neighbour such as random.py hides nothing that we need
    with blaming(file, f"loading {file}"):
        return {name: value for name, value in runpy.run_path(file).items() if callable(value)}


@contextmanager
def blaming(file: str, what: str) -> Iterator[None]:
    """Turn whatever the block raises into a UserError with the line of `file`. What it prints stays out of --json."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [x.lineno for x in traceback.extract_tb(error.__traceback__) if x.filename == file]
        where = f" on line {lines[-1]}" if lines else ""
        raise UserError(f"{what} raises {type(error).__name__}{where}: {error!s:.300}; mend it") from None
