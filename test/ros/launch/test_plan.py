"""What the stacks hand to programs that are not ours."""

import json
from pathlib import Path

import pytest
import yaml
from helpers import SWEEPER, box_scene
from stand_in import StandIn

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.files import share
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.programs import OTHERS

OURS = {"reward_monitor", "safety_gate", "policy"}


@pytest.fixture
def deploy(tmp_path, monkeypatch):
    """Its arguments, on a machine that has Nav2 and RViz."""
    save_map(box_scene(), tmp_path / "m.yaml")
    for program in OTHERS.values():
        (tmp_path / "lib" / program[0]).mkdir(parents=True)
        (tmp_path / "lib").joinpath(*program).touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    return {"robot": "create3", "map": str(tmp_path / "m.yaml")}


def parameter(command, name):
    return next(json.loads(word.split(":=", 1)[1]) for word in command if word.startswith(f"{name}:="))


def test_each_localiser_has_its_own_processes(deploy, monkeypatch):
    assert plan("deploy", deploy).keys() == OURS | {"amcl", "map_server", "lifecycle_manager"}
    assert plan("deploy", deploy | {"localizer": "External"}).keys() == OURS
    assert plan("run_sim", {"localizer": "external"}).keys() == OURS | {"pybullet_bridge"}
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")
    assert plan("deploy", deploy).keys() == OURS | {"localizer"}


def test_a_turned_map_is_refused_beside_nav2(deploy):
    path = Path(deploy["map"])
    path.write_text(path.read_text().replace("- 0.0\n", "- 1.56\n"))
    with pytest.raises(UserError, match="Nav2's AMCL ignores"):
        plan("deploy", deploy)
    assert "localizer" in plan("deploy", deploy | {"localizer": "builtin"})


def test_nav2_gets_the_image_that_we_read_and_no_start_without_covariance(deploy):
    path = Path(deploy["map"])
    path.write_text(path.read_text().replace("image: m.png", "Image: /gone/maps/m.png"))
    commands = plan("deploy", deploy | {"start": "1,2,3"})
    served = yaml.safe_load(Path(parameter(commands["map_server"], "yaml_filename")).read_text())
    assert served["image"] == str(path.with_suffix(".png")) and served["resolution"] == 0.05
    assert not parameter(commands["amcl"], "set_initial_pose")
    assert parameter(commands["reward_monitor"], "start") == "1,2,3"


def test_a_waiver_reaches_the_gate_and_a_misspelt_one_is_refused(deploy):
    gate = plan("deploy", deploy | {"waive": "hazard_detection"})["safety_gate"]
    assert parameter(gate, "safety.waived") == "hazard_detection"
    with pytest.raises(UserError, match="hazard_detection"):
        plan("deploy", deploy | {"waive": "hazards"})


@pytest.mark.parametrize("prefixed", [True, False])
def test_amcl_and_rviz_look_for_tf_where_the_drivers_put_it(deploy, ros, prefixed):
    StandIn(ros, load_config(robot="create3"), namespace="/tb", prefixed=prefixed)
    words = [f"{name}:={value}" for name, value in deploy.items()]
    assert ros.exit_status(ros.start(*SWEEPER, "up", "deploy", *words, "namespace:=tb", "rviz:=true", "--plan")) == 0
    commands, prefix = json.loads(ros.log), "tb/" if prefixed else ""
    assert parameter(commands["amcl"], "odom_frame_id") == f"{prefix}odom"
    assert parameter(commands["amcl"], "base_frame_id") == f"{prefix}base_link"
    assert ("/tf:=tf" in commands["amcl"]) == ("/tf:=tf" in commands["rviz2"]) == (not prefixed)
    assert "Value: /" not in share("config", "sweeper.rviz").read_text()  # its topics follow the namespace
