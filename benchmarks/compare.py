"""What the suites' commands share: a policy against the planner on the same episodes."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from PIL import Image, ImageDraw, ImageOps

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import for_no_map, load_driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_fit import fitted_zones
from sweeper_rl.maps.site import Site
from sweeper_rl.runs.folder import RunFolder

Summary = dict[str, Any]
PANEL = 360  # pixels
CAPTION = 24  # pixels


class PathRow(NamedTuple):
    title: str
    summaries: list[Summary]  # one for each policy
    episode: int


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--out", type=Path, required=True, help="finished evaluations in it are kept, so it resumes")
    result.add_argument("--policies", nargs="+", default=["guided", "pretrained", "planner"], metavar="POLICY")
    return result


def measure(
    policy: str,
    suite: str,
    episodes: int,
    out: Path,
    map_file: Path | None = None,
    pose: str = "true",
    robot: str | None = None,
    changes: dict[str, Any] | None = None,
    truth: Config | None = None,
    places: Places | None = None,
    rooms: tuple[str, ...] = (),
    unmapped: bool = False,
) -> Summary:
    """An evaluation's summary, with its `name` and `path`. One that is in `out` already is read back.

    With `places`, jobs start and end on the dock.
    """
    out = out / Path(policy).stem
    if not (out / "summary.json").exists():
        shutil.rmtree(out, ignore_errors=True)  # of an evaluation that was broken off
        driver = load_driver(for_no_map(policy) if unmapped else policy)
        config = suite_config(suite, driver, robot=robot, changes=changes)
        places = places or Places()
        start = places.dock.pose if places.dock else None
        site = site_of(config, map_file, places) if map_file else None
        spec = Evaluation(config, driver, out, suite=suite, site=site, start=start, pose=pose, truth=truth)
        evaluate(replace(spec, places=places, rooms=rooms, unmapped=unmapped), episodes)
    return {"name": out.name, "path": out, **json.loads((out / "summary.json").read_text())}


def site_of(config: Config, map_file: Path, places: Places) -> Site:
    """As it is reached from the dock, if there is one."""
    scene = load_map(map_file)
    zones = fitted_zones(places, scene, config.robot)
    return home_site(config, scene, places.dock.pose if places.dock else None, zones=zones)


def train(out: Path, *words: str) -> RunFolder:
    """Five minutes of default training, unless the folder holds them already."""
    folder = RunFolder(out)
    if not folder.report.exists():
        command = [sys.executable, "-m", "sweeper_rl", "train", "--out", str(out), "--train.eval_episodes", "0", *words]
        if folder.checkpoint.exists():
            command.append("--resume")
        subprocess.run(command, check=True, stdout=sys.stderr)
    return folder


def practise(map_file: Path, out: Path, *words: str) -> str:
    """Five minutes of practice, unless the folder holds them already. Returns it as a policy."""
    if not out.exists():
        command = [sys.executable, "-m", "sweeper_rl", "practice", "--map", str(map_file), "--out", str(out), *words]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return str(out)


def sweep(out: Path, *words: object) -> None:
    command = [sys.executable, "-m", "sweeper_rl", "sweep", "--out", str(out), *map(str, words)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def sweep_configs(out: Path, configs: dict[str, dict[str, Any]], *words: object) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, settings in configs.items():
            Path(scratch, f"{name}.yaml").write_text(yaml.safe_dump(settings))
        sweep(out, *words, "--configs", *(Path(scratch, f"{name}.yaml") for name in configs))


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")


def save_paths(rows: list[PathRow], out: Path) -> None:
    """A sheet of pictures, with a column for each policy."""
    sheet = Image.new("RGB", (PANEL * len(rows[0].summaries), (PANEL + CAPTION) * len(rows)), "white")
    pen = ImageDraw.Draw(sheet)
    for number, row in enumerate(rows):
        top = number * (PANEL + CAPTION)
        for column, summary in enumerate(row.summaries):
            left = column * PANEL
            episode = summary["episodes"][row.episode]
            with Image.open(summary["path"] / episode["folder"] / "picture.png") as picture:
                sheet.paste(ImageOps.pad(picture, (PANEL - 6, PANEL - 6), color="white"), (left, top + CAPTION))
            caption = f"{row.title}, {summary['name']}: {episode['pace90']:.2f}"
            pen.text((left + 2, top + 4), caption, "black", font_size=15)
    sheet.quantize(128, Image.Quantize.FASTOCTREE).save(out, optimize=True)
