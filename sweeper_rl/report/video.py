"""A film of one episode, beside every reward term's live value."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.episode_figures import Simulation, litter_left
from sweeper_rl.evaluate.evaluation import Evaluation, conclude, stage, start_simulation
from sweeper_rl.evaluate.picture import CONTACT, MISSED, PICKED, only_rooms
from sweeper_rl.evaluate.simulated_robot import SimulatedRobot
from sweeper_rl.files import replacing
from sweeper_rl.report.views import SIDE, VIEWS
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures
from sweeper_rl.task.user_terms import Terms
from sweeper_rl.terminal import progress

RATE = 20  # frames per second, at most
USUAL_SPEED, LONGEST_SECONDS = 12.0, 40.0  # with no speed given
GIF_FRAMES = 2000  # all are held in memory, to choose the colours
PANEL = 304  # pixels
INK, FAINT = (29, 35, 48), (130, 136, 148)
FORMATS = {
    ".mp4": {"codec": "libx264", "output_params": "-preset veryfast -crf 22 -movflags +faststart -f mp4".split()},
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "output_params": "-filter_complex split[a][b];[a]palettegen=64[p];[b][p]paletteuse=dither=none -f gif".split(),
    },
}


class Panel:
    """The figures beside the picture."""

    def __init__(self, names: list[str]) -> None:
        self._names, self._scale = names, 1e-9
        self._row = min((SIDE - 130) / (len(names) + 1), 24)
        self._font = ImageFont.load_default(min(self._row - 2, 15))
        self._blank = Image.new("RGB", (PANEL, SIDE), "white")
        pen = ImageDraw.Draw(self._blank)
        for x, title in ((200, "per step"), (292, "so far")):
            pen.text((x, 100), title, FAINT, self._font, "rm")
        for k, name in enumerate([*names, "reward"], 1):
            pen.text((12, 100 + k * self._row), name[:13], INK, self._font, "lm")

    def draw(self, lines: list[str], now: Floats, totals: Floats, warning: str) -> Image.Image:
        image = self._blank.copy()
        pen, self._scale = ImageDraw.Draw(image), max(0.98 * self._scale, float(np.abs(now).max()), 1e-9)
        pen.multiline_text((12, 12), "\n".join(lines), INK, self._font, spacing=6)
        pen.text((12, 62), warning, CONTACT, self._font)
        for k, (amount, total) in enumerate(zip([*now, now.sum()], [*totals, totals.sum()], strict=True), 1):
            y, colour = 100 + k * self._row, PICKED if amount > 0 else MISSED
            if amount:
                pen.text((200, y), f"{amount:+.3f}", colour, self._font, "rm")
                pen.rectangle((204, y - 4, 204 + 32 * min(abs(amount) / self._scale, 1), y + 4), colour)
            pen.text((292, y), f"{total + 0.0:.1f}", INK if total else FAINT, self._font, "rm")
        return image


def write_video(spec: Evaluation, index: int, out: Path, view: str = "above", speed: float | None = None) -> float:
    """Film the episode that an evaluation would give this index. Returns its score, over the whole floor."""
    if (options := FORMATS.get(out.suffix.lower())) is None:
        raise UserError(f"{out} is neither .mp4 nor .gif; rename it")
    staged = stage(spec, index)
    site = staged.site
    decision_seconds = spec.config.policy.hold * STEP
    speed = speed or max(USUAL_SPEED, site.max_steps * STEP / spec.robots / LONGEST_SECONDS)
    every = math.ceil(round(speed / RATE / decision_seconds, 6))  # decisions in a frame
    if options["codec"] == "gif" and site.max_steps * STEP / spec.robots / decision_seconds / every > GIF_FRAMES:
        raise UserError(f"this job could take over {GIF_FRAMES:,} frames of a GIF; raise --speed, or write an MP4")
    with replacing(out) as scratch, closing(start_simulation(spec, staged)) as run:
        scratch.touch()  # ffmpeg would report a bad path as a broken pipe
        rate, size = speed / (every * decision_seconds), (SIDE + PANEL, SIDE)
        film = imageio_ffmpeg.write_frames(str(scratch.resolve()), size, fps=rate, quality=None, **options)
        with closing(film):
            film.send(None)  # starts the encoder
            stretches = [run.env.world.truth[:, -1:].copy()]
            for picture in _pictures(run, spec.config, view, every, stretches):
                film.send(picture)
        if staged.teammates:
            return float(conclude(spec, staged, run, np.concatenate(stretches, axis=1), None)["score"])
        return float(measures(run.env.jobs, spec.config.robot)["score"][0])


def _pictures(run: Simulation, config: Config, view: str, every: int, stretches: list[Floats]) -> Iterator[bytes]:
    """The terms are those of the first robot's own coverage, as its monitor's are. `stretches` gets the true paths."""
    first = run.robots[0]
    shown = only_rooms(run.env.sites[0], first.job.places, first.job.rooms)
    camera = VIEWS[view](run.env, run.home.scenario, shown, first.job.places.dock)
    panel = Panel(term_names(config.reward))
    measure_terms, prices = Terms(config), weights(config.reward)
    true_job, contacts = run.env.jobs[0], run.env.jobs["contacts"]
    pieces = len(litter_left(run))
    totals, picture = np.zeros(len(prices)), Image.new("RGB", (SIDE + PANEL, SIDE))
    with progress("filming") as show:
        while not run.ending:
            paid, steps_before, contacts_before = np.zeros(len(prices)), true_job["steps"], contacts.sum()
            for _ in range(every):
                if not run.ending:
                    stretches.append(run.advance().reshape(len(run.robots), -1, 4))
                    camera.follow(stretches[-1])
                    believed = first.coverage.task
                    paid += measure_terms(believed.jobs, believed.events, first.frames)[0] * prices * first.is_located
            totals += paid
            lines = _headlines(run, pieces)
            warning = run.ending or _warning(first, touched=contacts.sum() > contacts_before)
            picture.paste(camera.draw())
            picture.paste(panel.draw(lines, paid / (true_job["steps"] - steps_before), totals, warning), (SIDE, 0))
            show(1 if run.ending else max(true_job["steps"] / true_job["max_steps"], first.tally.share), lines[-1])
            yield picture.tobytes()
    yield from [picture.tobytes()] * RATE  # time to read the result


def _headlines(run: Simulation, pieces: int) -> list[str]:
    first, figures = run.robots[0], measures(run.env.jobs, run.env.config.robot)
    seconds = f"{run.env.jobs['steps'][0] * STEP:.0f} s"
    if first.job.rooms:  # the true count is of the whole home
        return [seconds, f"swept {first.tally.share:.0%} of the rooms, it believes"]
    cleaned = f"swept {figures['coverage'][0]:.0%}"
    if pieces:
        cleaned += f", litter {pieces - len(litter_left(run))} of {pieces}"
    if len(run.robots) > 1:
        return [f"{seconds}, {len(run.robots)} robots; terms of the blue one", cleaned]
    return [f"{seconds}, score {figures['score'][0]:.0f}", cleaned]


def _warning(robot: SimulatedRobot, touched: bool) -> str:
    notes = {"contact": touched, "the planner drives": robot.pilot and robot.pilot.planner_drives}
    return ", ".join(note for note, holds in notes.items() if holds)
