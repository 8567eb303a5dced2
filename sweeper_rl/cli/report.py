"""`sweeper report`."""

from argparse import Namespace
from pathlib import Path

from sweeper_rl.report.page import write_report
from sweeper_rl.runs.folder import RunFolder


def run(arguments: Namespace) -> int:
    folders = [RunFolder(path) for path in arguments.runs]
    out = arguments.out or (folders[0].report if len(folders) == 1 else Path("report.html"))
    write_report(folders, out)
    print(f"Report: {out}")
    return 0
