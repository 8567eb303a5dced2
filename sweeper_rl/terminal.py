"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.status import Status

Item = TypeVar("Item")
LOG_SECONDS = 10.0


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the share done and the figures to show."""
    console = Console(stderr=True)
    logged_at = -LOG_SECONDS
    columns = TextColumn(title), BarColumn(14), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(share: float, figures: str) -> None:
            nonlocal logged_at
            bar.update(task, completed=share, description=figures)
            if not console.is_terminal and (time.monotonic() - logged_at >= LOG_SECONDS or share >= 1):
                logged_at = time.monotonic()
                console.out(f"{title} {share:4.0%} {figures}")

        yield show


def waiting(title: str) -> Status:
    """A spinner, for work of unknown length."""
    return Console(stderr=True).status(title)


def counted(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    with progress(title) as show:
        for done, item in enumerate(items, 1):
            show(done / total, f"{done} of {total}")
            yield item
