import imageio_ffmpeg
import numpy as np
import pytest
from flat import save_flat
from helpers import box_scene, rectangle
from PIL import Image

from sweeper_rl.cli.main import main
from sweeper_rl.evaluate.picture import DROP, MOVER, SWEPT, UNSWEPT
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.report.video import RATE
from sweeper_rl.report.views import SIDE
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import save_scenario


def frames_of(path):
    film = imageio_ffmpeg.read_frames(str(path))
    width, height = next(film)["size"]
    return np.array([np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in film], int)


def near(picture, colour):
    return (np.abs(picture - colour).max(axis=-1) < 12).mean()


def test_a_scenario_is_filmed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(box_scene(), tmp_path / "map.yaml")
    cat = {"radius": 0.3, "speed": 1, "path": [[3, 0.5], [3, 3.5]], "pause": 9}
    save_scenario(Scenario(drops={"stairs": rectangle(0, 3, 1, 4)}, movers={"cat": cat}), tmp_path / "s.yaml")
    line = "video --policy random --out a.gif --map map.yaml --start 1 1 0 --scenario s.yaml --task.time_allowance 0.05"
    assert main(line.split()) == 0
    first, *_, last = frames_of(tmp_path / "a.gif")[:, : SIDE // 3, :SIDE]  # the room's far third
    assert near(first, DROP) > 0.1
    assert near(last, MOVER) > near(first, MOVER) + 0.02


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


def test_a_job_in_one_room_is_filmed_from_the_dock(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_flat(tmp_path)
    words = "video --policy planner --world twin --map m.yaml --places places.yaml --rooms hall --speed 50 --out v.gif"
    assert main(words.split()) == 0 and "scores" not in capsys.readouterr().out
    with Image.open("v.gif") as film:
        film.seek(film.n_frames - 1)
        plan = np.array(film.convert("RGB"), int)[:, :480]
    assert (np.abs(plan - UNSWEPT).max(axis=2) < 20).mean() < 0.02  # the other rooms are not shown as left over
