"""`sweeper report`."""

from argparse import Namespace
from pathlib import Path

from sweeper_rl.learn.run_folder import RunFolder
from sweeper_rl.study.report import write_report


def run(arguments: Namespace) -> int:
    folders = [RunFolder(path) for path in arguments.runs]
    out = arguments.out or (folders[0].report if len(folders) == 1 else Path("report.html"))
    write_report(folders, out)
    print(f"Report: {out}")
    return 0
