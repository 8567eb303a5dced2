import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from sweeper_rl.cli.main import main
from sweeper_rl.evaluate.picture import SWEPT
from sweeper_rl.report.video import RATE
from sweeper_rl.report.views import SIDE


def frames_of(path):
    film = imageio_ffmpeg.read_frames(str(path))
    width, height = next(film)["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in film], int)


def near(picture, colour):
    return (np.abs(picture - colour).max(axis=-1) < 12).mean()


@pytest.mark.parametrize(("name", "view"), [("-a b.GIF", "above"), ("a.mp4", "camera")])
def test_the_floor_gets_swept_and_the_figures_move(tmp_path, monkeypatch, name, view):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    assert main(["video", "--policy", "pretrained", f"--out={name}", "--view", view, "--task.max_steps", "60"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == [name]
    first, *_, last = frames = frames_of(tmp_path / name)
    assert near(last[:, :SIDE], SWEPT) > near(first[:, :SIDE], SWEPT) + 0.01
    assert np.abs(last[110:, SIDE:] - first[110:, SIDE:]).max() > 100
    assert (Image.open(tmp_path / name).n_frames if view == "above" else len(frames)) == 10 + RATE
