"""`sweeper report`."""

import json
import os
from argparse import Namespace
from pathlib import Path

from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.comparison import compare, describe_comparison
from sweeper_rl.report.comparison import write_comparison
from sweeper_rl.report.page import write_report
from sweeper_rl.runs.folder import RunFolder

MAX_COMPARED = 20


def run(arguments: Namespace) -> int:
    folders = [RunFolder(path) for path in arguments.runs]
    out = arguments.out or (folders[0].report if len(folders) == 1 else Path("report.html"))
    figures, lines = {"report": str(out)}, [f"Report: {out}"]
    if any(_is_an_eval_folder(folder.path) for folder in folders):
        comparison = compare(_eval_folders(folders))
        write_comparison(comparison, out)
        figures |= comparison.as_json()
        lines.insert(0, describe_comparison(comparison))
    else:
        write_report(folders, out)
    print(json.dumps(figures) if arguments.json else "\n".join(lines))
    return 0


def _is_an_eval_folder(path: Path) -> bool:
    return (path / "summary.json").is_file() or (path / "episode_000").is_dir()


def _eval_folders(folders: list[RunFolder]) -> dict[str, Path]:
    """By the shortest names that tell them apart. A run among them stands for its closing evaluation."""
    paths = [folder.path.resolve() for folder in folders]
    if len(set(paths)) < len(paths) or len(paths) > MAX_COMPARED:
        raise UserError(f"a comparison takes up to {MAX_COMPARED} different eval folders; give each one once")
    root = os.path.commonpath([path.parent for path in paths])
    return {
        str(path.relative_to(root)): folder.evaluation if folder.config.is_file() else folder.path
        for path, folder in zip(paths, folders, strict=True)
    }
