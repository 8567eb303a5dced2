import math
import subprocess
import sys

import pytest
import trimesh

from sweeper_rl.config.load import load_config, save_config
from sweeper_rl.errors import UserError
from sweeper_rl.worlds.urdf import describe

CYLINDER = '<cylinder radius="0.2" length="0.06"/>'
TYRE = '<cylinder radius="0.04" length="0.02"/>'
SHELL = trimesh.creation.box((0.32, 0.24, 0.06))  # its corners are 0.2 m from its middle


def link(name, shape="", parent="base_link", xyz="0 0 0", rpy="0 0 0", kind="collision", joint="fixed"):
    inside = f"<{kind}><geometry>{shape}</geometry></{kind}>" if shape else ""
    return f"""<link name="{name}">{inside}</link><joint name="{name}" type="{joint}">
      <parent link="{parent}"/><child link="{name}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="0 0 1"/></joint>"""


def mesh(name, scale="1 1 1"):
    return f'<mesh filename="{name}" scale="{scale}"/>'


def write(path, *parts, tyre=TYRE):
    """A robot with wheels and a caster, and no body but what the parts give."""
    wheels = [
        link(f"wheel{k}", tyre, xyz=f"0 {y} 0", rpy="-1.5708 0 0", joint="continuous")
        for k, y in enumerate((0.1, -0.1))
    ]
    caster = link("caster", '<sphere radius="0.015"/>', xyz="-0.12 0 -0.025")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        '<robot name="mine" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="base_link"/>'
        f"{''.join([*parts, *wheels, caster])}</robot>"
    )
    return path


def export(shape, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shape.export(path)


@pytest.mark.parametrize("kind", ["collision", "visual"])
@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("package://mine/meshes/a.stl", "src/clone/meshes/a.stl"),
        ("package://parts/a.obj", "src/parts/a.obj"),
        ("package://vendor/a.dae", "install/share/vendor/a.dae"),
        ("package://mine/a.stl", "src/clone/urdf/a.stl"),
        ("../a.STL", "src/clone/a.STL"),
        ("file://{root}/a.glb", "a.glb"),
    ],
)
def test_a_mesh_body_gives_its_radius(tmp_path, monkeypatch, name, place, kind):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    export(SHELL, tmp_path / place)
    path = write(tmp_path / "src/clone/urdf/r.urdf", link("top", mesh(name.format(root=tmp_path)), kind=kind))
    config = load_config(robot=path)
    assert config.robot.radius == pytest.approx(0.2)
    assert describe(config.robot, config.base.urdf) == describe(config.robot)  # PyBullet gets a cylinder


def test_a_mesh_is_scaled_and_placed(tmp_path):
    export(SHELL.copy().apply_scale(1000), tmp_path / "mm.stl")
    path = write(
        tmp_path / "r.urdf", link("top", mesh("mm.stl", "0.001 0.001 0.001"), xyz="0.05 0 0", rpy="0 0 1.5708")
    )
    assert load_config(robot=path).robot.radius == pytest.approx(math.hypot(0.17, 0.16), abs=1e-4)


def test_a_collada_file_is_read_in_its_own_unit(tmp_path):
    text = SHELL.copy().apply_scale(100).export(file_type="dae").decode()
    (tmp_path / "cm.dae").write_text(text.replace("</asset>", '<unit name="centimeter" meter="0.01"/></asset>', 1))
    assert load_config(robot=write(tmp_path / "r.urdf", link("top", mesh("cm.dae")))).robot.radius == pytest.approx(0.2)


def test_mesh_wheels_give_their_radius_or_are_asked_for(tmp_path):
    path = write(tmp_path / "r.urdf", link("top", CYLINDER), tyre=mesh("tyre.stl"))
    with pytest.raises(UserError, match=r"set robot\.wheel_radius"):
        load_config(robot=path)
    export(trimesh.creation.cylinder(0.045, 0.02), tmp_path / "tyre.stl")
    assert load_config(robot=path).robot.wheel_radius == pytest.approx(0.045)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([link("top", mesh("package://mine/gone.stl"))], "gone.stl is not found"),
        ([link("top", mesh("gone.stl"), kind="visual")], "gone.stl is not found"),
        ([link("frame", '<box size="0.2 0.2 0.01"/>'), link("top", mesh("gone.stl"))], "gone.stl is not found"),
        ([link("top", mesh("junk.stl"))], "junk.stl"),
        ([link("laser", '<cylinder radius="0.06" length="0.03"/>', xyz="0.03 0 0.1")], "large enough"),
        ([], "large enough"),
    ],
    ids=["collision", "visual", "beside a box", "unreadable", "only a lidar", "no body"],
)
def test_a_body_of_unknown_size_is_asked_for(tmp_path, parts, cause):
    (tmp_path / "junk.stl").write_text("version 1 of a pointer to a large file")
    path = write(tmp_path / "r.urdf", *parts)
    with pytest.raises(UserError, match=rf"{cause}.*set robot\.radius"):
        load_config(robot=path)
    config = load_config(robot=path, changes={"robot.radius": "0.15"})
    assert (config.robot.radius, config.robot.track) == (0.15, 0.2) and config.robot.brush_width < 0.3
    assert describe(config.robot, config.base.urdf) == describe(config.robot)


def test_a_missing_mesh_of_a_small_part_is_named(tmp_path, caplog):
    path = write(tmp_path / "r.urdf", link("top", CYLINDER), link("camera", mesh("gone.stl")))
    assert load_config(robot=path).robot.radius == 0.2
    assert "robot.radius leaves out camera" in caplog.text


TURNED = {"xyz": "0.02 0 0.03", "rpy": "0 0 3.14159"}


@pytest.mark.parametrize(
    "parts",
    [
        [link("rplidar_link"), link("laser", parent="rplidar_link", **TURNED)],
        [link("laser", parent="rplidar_link", **TURNED), link("rplidar_link")],
        [link("lidar_mount"), link("lidar_link", **TURNED)],
        [link("rplidar"), link("base_scan", **TURNED)],
        [link("laser", **TURNED), link("laser_cover", parent="laser", rpy="0 0 1")],
        [link("hokuyo_link", **TURNED)],
    ],
    ids=["housing", "housing last", "mount", "side by side", "cover", "maker"],
)
def test_the_lidar_is_the_scans_frame_and_not_its_housing(tmp_path, parts):
    robot = load_config(robot=write(tmp_path / "r.urdf", link("top", CYLINDER), *parts)).robot
    assert (robot.lidar_x, robot.lidar_yaw) == pytest.approx((0.02, math.pi), abs=1e-4)


def test_a_second_lidar_is_named(tmp_path, caplog):
    load_config(robot=write(tmp_path / "r.urdf", link("top", CYLINDER), link("front_laser"), link("rear_laser")))
    assert "front_laser is taken as the lidar, and not rear_laser" in caplog.text


def test_whatever_is_assumed_is_said_until_it_is_set(tmp_path, caplog):
    path = write(tmp_path / "r.urdf", link("top", CYLINDER))
    load_config(robot=path)
    assert all(words in caplog.text for words in ("no lidar link is found", "robot.mass", "robot.brush_width"))
    caplog.clear()
    robot = load_config(robot="neato", changes={"base.urdf": str(path)}).robot
    assert (robot.radius, robot.lidar_x, robot.brush_width, robot.mass) == (0.2, -0.1016, 0.27, 4)
    assert not caplog.text


def test_xacro_is_expanded(tmp_path):
    size = '<xacro:property name="across" value="0.5"/>'
    body = link("top", '<cylinder radius="${across / 2}" length="0.06"/>')
    assert load_config(robot=write(tmp_path / "r.urdf.xacro", size, body)).robot.radius == 0.25
    with pytest.raises(UserError, match=r"xacro cannot expand.*across"):
        load_config(robot=write(tmp_path / "r.urdf.xacro", body))
    with pytest.raises(UserError, match="xacro cannot expand"):
        load_config(robot=write(tmp_path / "r.xacro", '<xacro:include filename="$(find not_here)/a.xacro"/>'))


@pytest.mark.parametrize(
    "parts",
    [[link("a", parent="b"), link("b", parent="a")], [link("a", parent="nowhere")], [link("a", '<box size="1 2"/>')]],
    ids=["loop", "no parent", "short size"],
)
def test_a_malformed_urdf_is_refused(tmp_path, parts):
    with pytest.raises(UserError, match="not valid"):
        load_config(robot=write(tmp_path / "r.urdf", link("top", CYLINDER), *parts))


def test_a_stored_config_opens_and_simulates_where_its_urdf_is_gone(tmp_path, caplog):
    config = load_config(robot=write(tmp_path / "r.urdf", link("top", CYLINDER)))
    save_config(config, stored := tmp_path / "config.yaml")
    (tmp_path / "r.urdf").unlink()
    # An earlier release's file lacks the keys that came later.
    stored.write_text("".join(x for x in stored.read_text().splitlines(True) if "battery_minutes" not in x))
    assert load_config(stored) == config
    assert describe(config.robot, config.base.urdf) == describe(config.robot) and "is gone" in caplog.text


def test_only_a_urdf_loads_the_urdf_libraries():
    code = """
import sys, sweeper_rl.cli.main, sweeper_rl.config.load, sweeper_rl.worlds.urdf
sweeper_rl.worlds.urdf.describe(sweeper_rl.config.load.load_config(robot="neato").robot)
print({"yourdfpy", "trimesh", "xacro"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
