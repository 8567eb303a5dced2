"""A drive log as CSV: `t`, and any of the column groups. An empty cell means no sample at that time."""

import csv
import math
import re
from array import array
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.identify.log import DriveLog, as_track

GROUPS = ("cmd_v", "cmd_w"), ("x", "y", "yaw"), ("odom_x", "odom_y", "odom_yaw"), ("gyro_z",)
COLUMNS = ["t", *(name for group in GROUPS for name in group)]
MAX_BYTES = 200_000_000
HEADER_WITHIN = 50  # lines
BACKWARD = 0.05  # s by which merged streams may be out of order
LONGEST_GAP = 2.0  # s, or 30 usual intervals
COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")  # and not a spreadsheet's error, such as #REF!


def read_csv(path: Path) -> DriveLog:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"log {path} is over {MAX_BYTES // 10**6} MB; give a part of it")
    try:
        table = np.frombuffer(array("d", _numbers(path))).reshape(-1, len(COLUMNS) + 1)
    except (UnicodeError, csv.Error) as error:
        raise UserError(f"log {path} is neither a bag nor CSV text ({error!s:.60}); save it as UTF-8 CSV") from None
    if len(table) < 2:
        raise UserError(f"log {path} has no samples under its header; record a drive")
    times, line_numbers = table[:, 0], table[:, -1]
    _check_clock(times, line_numbers, path)
    table = table[np.argsort(times, kind="stable")]
    parts = [table[:, [0, *map(COLUMNS.index, group)]] for group in GROUPS]
    commands, poses, odometry, gyro = (part[np.isfinite(part).all(axis=1)] for part in parts)
    return DriveLog(str(path), commands, as_track(poses), as_track(odometry), gyro)


def _numbers(path: Path) -> Iterator[float]:
    """Row after row in the order of COLUMNS, each followed by its line number."""
    with path.open(encoding="utf-8-sig") as file:
        skipped, separator, names = _header(islice(file, HEADER_WITHIN), path)
        places = {name: names.index(name) for name in COLUMNS if name in names}
        for number, line in enumerate(file, skipped + 1):
            cells = _cells(line, separator)
            if not any(cells) or COMMENT.match(cells[0]) or _names(cells) == names:
                continue
            if len(cells) <= max(places.values()) and not line.endswith("\n"):
                raise UserError(f"log {path} is cut off in line {number}; delete that line, or record it again")
            if any(cells[len(names) :]):
                raise UserError(f"log {path}, line {number}: more cells than headings; write decimals with a point")
            row = dict(zip(names, cells, strict=False))
            for name in COLUMNS:
                yield _number(row.get(name, ""), name, path, number)
            yield number


def _number(cell: str, column: str, path: Path, line: int) -> float:
    if not cell and column != "t":
        return math.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise UserError(f"log {path}, line {line}: {column} is {cell!r:.30}; write a number in SI units") from None


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _names(cells: list[str]) -> list[str]:
    return [cell.lower().replace(" ", "_").replace("-", "_") for cell in cells]


def _header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str]]:
    """Its line number, the separator and the names."""
    for number, line in enumerate(lines, 1):
        for separator in ",;\t| ":
            names = _names(_cells(line.lstrip("# "), separator))
            if "t" not in names or not set(names) & set(COLUMNS[1:]):
                continue
            for group in GROUPS:
                missing = [name for name in group if name not in names]
                if 0 < len(missing) < len(group):
                    raise UserError(f"log {path} has no column {missing[0]}; give all of {', '.join(group)}, or none")
            twice = [name for name in COLUMNS if names.count(name) > 1]
            if twice:
                raise UserError(f"log {path} has two columns named {twice[0]}; keep one")
            return number, separator, names
    raise UserError(f"log {path} has no header; name the columns t and any of {', '.join(COLUMNS[1:])}")


def _check_clock(times: Floats, lines: Floats, path: Path) -> None:
    if not np.isfinite(times).all():
        raise UserError(f"log {path}, line {lines[np.isfinite(times).argmin()]:.0f}: t is not finite; delete that line")
    steps = np.diff(times)
    jumps = ~((steps > -BACKWARD) & (steps <= max(LONGEST_GAP, 30 * float(np.median(steps)))))
    if jumps.any():
        k = int(jumps.argmax())
        raise UserError(
            f"log {path}: the clock jumps by {steps[k]:+.6g} s at line {lines[k + 1]:.0f}; "
            "split the log there, or record it on one steady clock, in time order"
        )
