import math

import numpy as np
import pytest
from helpers import box_scene

from sweeper_rl.config.load import load_config
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.files import share
from sweeper_rl.worlds.protocol import Episode

WHEEL = """
  <link name="{name}"><collision><geometry><cylinder radius="0.04" length="0.02"/></geometry></collision></link>
  <joint name="{name}" type="continuous">
    <parent link="base_link"/><child link="{name}"/><origin xyz="0.05 {y} 0" rpy="-1.5708 0 0"/><axis xyz="0 0 1"/>
  </joint>"""
URDF = f"""<robot name="mine">
  <link name="base_link">
    <inertial><mass value="2.5"/></inertial>
    <visual><geometry><mesh filename="package://gone/body.dae"/></geometry></visual>
    <collision><origin xyz="0.05 0 0.05"/><geometry><box size="0.24 0.18 0.1"/></geometry></collision>
  </link>
  {WHEEL.format(name="left", y=0.1)}{WHEEL.format(name="right", y=-0.1)}
  <link name="ball"><collision><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="ball" type="fixed"><parent link="base_link"/><child link="ball"/><origin xyz="0 0 -0.025"/></joint>
  <link name="laser"/>
  <joint name="laser" type="fixed">
    <parent link="base_link"/><child link="laser"/><origin xyz="0 0 0.1" rpy="3.14159 0 1.5"/>
  </joint>
</robot>"""


def drives_as_asked(config):
    """It turns, and then sees the wall ahead of it where that is."""
    env = SimEnv(
        load_config(base=config, changes={"noise.wheel_gain": 0}), [home_site(config, box_scene())], "bullet", 1
    )
    env.start(0, Episode(0, (2.0, 1.0, 0.0), np.zeros((0, 2)), 0))
    for command in [(0.0, math.pi / 6)] * 10 + [(0.0, 0.0)] * 2 + [(0.2, 0.0)] * 10 + [(0.0, 0.0)] * 2:
        env.drive(np.array([command]))
    ranges = env.world.frames["ranges"][0, -1, [0, 16]]
    return [*env.world.truth[0, -1], *ranges] == pytest.approx([2, 1.6, math.pi / 2, 0, 2.4, 1.6], abs=0.04)


@pytest.mark.parametrize("path", sorted(share("config", "robots").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_profile_drives_in_pybullet(path):
    assert drives_as_asked(load_config(robot=path.stem))


def test_a_urdf_gives_its_geometry_and_drives_without_its_meshes(tmp_path):
    (tmp_path / "mine.urdf").write_text(URDF)
    config = load_config(robot=tmp_path / "mine.urdf")
    expected = {"radius": 0.15, "track": 0.2, "wheel_radius": 0.04, "mass": 2.5, "lidar_x": -0.05, "lidar_yaw": 1.5}
    assert config.robot.model_dump(include=set(expected)) == pytest.approx(expected)
    assert config.robot.lidar_flipped and drives_as_asked(config)
    (tmp_path / "robot.yaml").write_text("robot: {mass: 4}\nbase: {urdf: mine.urdf}")
    assert load_config(robot=tmp_path / "robot.yaml").robot == config.robot.model_copy(update={"mass": 4})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (URDF[:300], "not valid"),
        (URDF.replace("0.04", "${r}"), "xacro"),
        (URDF.replace("continuous", "fixed"), "wheels"),
    ],
    ids=["cut off", "xacro", "no wheels"],
)
def test_a_bad_urdf_is_refused(tmp_path, text, cause):
    (tmp_path / "mine.urdf").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_config(robot=tmp_path / "mine.urdf")
