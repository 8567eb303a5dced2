import json
from dataclasses import replace

import numpy as np
import pytest
from drives import HEADER, TRUTH, csv_text, ordinary_drive
from helpers import box_scene, config_with, started
from PIL import Image

from sweeper_rl.cli.main import main
from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.evaluate.calibration import simulate_calibration
from sweeper_rl.identify.fit import fit_base
from sweeper_rl.identify.pickup import fit_pickup
from sweeper_rl.identify.robot_file import read_log


@pytest.fixture
def identify(tmp_path, capsys):
    def run(text):
        (tmp_path / "log.csv").write_text(text)
        status = main(["identify", str(tmp_path / "log.csv"), "--out", str(tmp_path / "robot.yaml"), "--json"])
        return status or json.loads(capsys.readouterr().out)

    return run


def test_ordinary_driving_gives_the_scales_and_only_a_bound_on_friction(identify, tmp_path):
    (tmp_path / "robot.yaml").write_text("base: {scan_topic: lidar}")
    result, config = identify(csv_text()), load_config(robot=tmp_path / "robot.yaml")
    for name, value in TRUTH.items():
        found, (low, high) = result["parameters"][name], getattr(config.intervals, name)
        assert found["identifiable"] and low <= value <= high
        assert getattr(config.robot, name) == pytest.approx(value, abs=0.01)
    friction = result["parameters"]["friction"]
    assert not friction["identifiable"] and friction["low"] < friction["value"] == Config().robot.friction
    assert result["held_out"]["fitted"]["position_m"] < 0.2 * result["held_out"]["nominal"]["position_m"]
    assert config.base.scan_topic == "lidar" and Image.open(result["picture"]).width > 1000


@pytest.mark.parametrize(
    ("columns", "unknown"), [(["t", *HEADER[3:9]], "delay"), ([*HEADER[:3], "gyro_z"], "left_scale")]
)
def test_what_a_log_cannot_show_stays_nominal(identify, columns, unknown):
    parameters = identify(csv_text(columns=columns))["parameters"]
    assert parameters["track_scale"]["identifiable"] and not parameters[unknown]["identifiable"]
    assert parameters[unknown]["value"] == getattr(Config().robot, unknown)


def test_a_wheel_limit_that_the_base_passed_is_raised_no_further_than_it_drove(identify, tmp_path):
    (tmp_path / "robot.yaml").write_text("robot: {max_wheel_speed: 0.33}")
    fastest = (np.abs(ordinary_drive()[:, 1:3]) @ (1, Config().robot.track / 2)).max()
    assert 0.33 < identify(csv_text())["parameters"]["max_wheel_speed"]["value"] < fastest


def test_the_held_out_part_changes_no_value(identify, tmp_path):
    rows = ordinary_drive().copy()
    rows[430:, 1:3] *= 0.5
    clean = identify(csv_text())
    (tmp_path / "robot.yaml").unlink()
    spoilt = identify(csv_text(rows))
    for name, found in clean["parameters"].items():
        assert spoilt["parameters"][name] == pytest.approx(found)
    assert spoilt["held_out"]["fitted"]["position_m"] > 0.1


def test_a_failed_write_leaves_the_old_robot_file(identify, tmp_path):
    (tmp_path / "robot.yaml").write_text("mass: 5")
    (tmp_path / ".robot.yaml.part").symlink_to("/dev/full")
    assert identify(csv_text()) == 2 and (tmp_path / "robot.yaml").read_text() == "mass: 5"


def test_the_calibration_drive_reveals_friction_in_pybullet():
    truth = {"friction": 0.25, "left_scale": 1.05, "delay": 0.15}
    motors = {"motor_torque": 1.0, "max_accel": 20, "max_turn_accel": 150, "max_speed": 0.6, "max_turn": 1.2}
    hidden = config_with({f"robot.{name}": x for name, x in (truth | motors).items()}, {"noise.wheel_gain": 0})
    log, furthest = simulate_calibration(hidden, Config(), 0)
    found = fit_base([log], Config()).parameters
    assert furthest < 1.5 - 0.17
    for name, value in truth.items():
        assert found[name].identifiable and found[name].low <= value <= found[name].high


def test_pickups_give_the_rollers_size_place_and_probability(tmp_path):
    truth = {"brush_width": 0.2, "brush_offset": 0.1, "pickup_probability": 0.7}
    changes, events = (
        {f"robot.{name}": x for name, x in truth.items()} | {"policy.hold": 1},
        {"engaged": [], "removed": []},
    )
    for seed in range(8):
        litter = np.random.default_rng(seed).uniform((1.3, 1.85), (2.2, 2.15), (30, 2))
        env = started("twin", changes, box_scene(), litter=litter, seed=seed)
        for _ in range(80):
            frame = env.move(np.array([[0.15, 0.0]]))[0, 0]
            for name, rows in events.items():
                rows += [(frame["t"], *at) for at in frame[f"{name}_at"][: frame[name]]]
    (tmp_path / "log.csv").write_text(csv_text())
    log = read_log(tmp_path / "log.csv", Config())
    assert fit_pickup([log], Config().robot) == {}
    found = fit_pickup([replace(log, **{name: np.array(rows) for name, rows in events.items()})], Config().robot)
    for name, value in truth.items():
        assert found[name].identifiable and found[name].low <= value <= found[name].high
