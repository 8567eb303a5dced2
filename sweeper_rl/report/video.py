"""A film of one episode, beside every reward term's live value."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.evaluation import Evaluation, stage
from sweeper_rl.evaluate.picture import CONTACT, MISSED, PICKED
from sweeper_rl.files import replacing
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.report.views import SIDE, VIEWS
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures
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
    """Film the episode that an evaluation would give this index. Returns its score."""
    if (options := FORMATS.get(out.suffix.lower())) is None:
        raise UserError(f"{out} is neither .mp4 nor .gif; rename it")
    (site, episode), hold = stage(spec, index), spec.config.policy.hold
    speed = speed or max(USUAL_SPEED, site.max_steps * STEP / LONGEST_SECONDS)
    every = math.ceil(round(speed / RATE / (hold * STEP), 6))  # decisions in a frame
    if options["codec"] == "gif" and site.max_steps / hold / every > GIF_FRAMES:
        raise UserError(f"this job could take over {GIF_FRAMES:,} frames of a GIF; raise --speed, or write an MP4")
    with replacing(out) as scratch, closing(SimEnv(spec.config, [site], spec.world, 1)) as env:
        scratch.touch()  # ffmpeg would report a bad path as a broken pipe
        env.start(0, episode)
        rate, frames = (
            speed / (every * hold * STEP),
            _frames(env, Pilot(env.task, spec.driver, episode.seed), view, every),
        )
        size = SIDE + PANEL, SIDE
        with closing(
            imageio_ffmpeg.write_frames(str(scratch.resolve()), size, fps=rate, quality=None, **options)
        ) as film:
            for frame in chain([None], frames):
                film.send(frame)
        return float(measures(env.jobs, spec.config.robot)["score"][0])


def _frames(env: SimEnv, pilot: Pilot, view: str, every: int) -> Iterator[bytes]:
    prices, job, frame = weights(env.config.reward), env.jobs[0], Image.new("RGB", (SIDE + PANEL, SIDE))
    camera, panel, totals = VIEWS[view](env), Panel(term_names(env.config.reward)), np.zeros(len(prices))
    with progress("filming") as show:
        while not pilot.ending():
            paid, steps, contacts = np.zeros(len(prices)), 0, int(job["contacts"])
            for _ in range(every):
                if not pilot.ending():
                    outcome = env.drive(pilot.command(env.world.frames))
                    paid, steps = paid + outcome.terms[0] * prices, steps + outcome.steps
                    camera.follow(env.world.truth[0, : outcome.steps])
            totals += paid
            now = {name: values[0] for name, values in measures(env.jobs, env.config.robot).items()}
            litter = f", litter {job['removed']} of {job['litter_total']}" * bool(job["litter_total"] > 0)
            lines = [f"{job['steps'] * STEP:.0f} s, score {now['score']:.0f}", f"swept {now['coverage']:.0%}{litter}"]
            notes = {"contact": job["contacts"] > contacts, "the planner drives": pilot.assisted}
            warning = pilot.ending() or ", ".join(note for note, holds in notes.items() if holds)
            frame.paste(camera.draw())
            frame.paste(panel.draw(lines, paid / steps, totals, warning), (SIDE, 0))
            show(1 if pilot.ending() else job["steps"] / job["max_steps"], lines[1])
            yield frame.tobytes()
    yield from [frame.tobytes()] * RATE  # time to read the result
