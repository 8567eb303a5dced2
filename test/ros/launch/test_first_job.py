"""`deploy map:=live` on a stand-in base: with our mapper, and with a stand-in for slam_toolbox."""

import math
import os
import signal

import numpy as np
import pytest
from helpers import SWEEPER, box_scene
from nav_msgs.msg import OccupancyGrid
from ros_harness import nodes_of
from slam_stand_in import SlamStandIn
from stand_in import StandIn
from std_srvs.srv import SetBool
from web_client import WebClient

from sweeper_rl.config.load import load_config
from sweeper_rl.core.geometry import compose, invert, moved
from sweeper_rl.core.stamped import read_pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.built_home import BuiltHome
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.maps.mapfile import load_map, save_map
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.launch.plan import plan

HOME = box_scene(4, 3, [(2, 0, 2.1, 1.8), (0, 2.4, 0.8, 3)])
DEPLOY = *SWEEPER, "up", "deploy", "robot:=reference", "policy:=pretrained"
LIVE = {"robot": "reference", "map": "live", "policy": "planner"}


def arm(ros):
    ros.until(lambda: ros.status("policy")["state"])
    ros.until(lambda: ros.call("/safety_gate/arm", SetBool, data=True).success)


def swept(ros):
    return float(ros.status("reward_monitor").get("swept_m2", 0))


def says(ros, words):
    ros.until(lambda: words in ros.status("policy")["state"])


@pytest.mark.slow
def test_a_first_job_leaves_its_dock_returns_and_the_next_stack_takes_its_map(ros):
    (ros.folder / "short.yaml").write_text("job.area_limit: 2")
    dock = Dock(x=1.0, y=0.25, yaw=-math.pi / 2)
    base = StandIn(ros, load_config(), HOME, dock.pose, dock=dock)
    stack = ros.start(*DEPLOY, "map:=live", "config:=short.yaml")
    arm(ros)
    ros.until(lambda: swept(ros) > 0.1)
    assert "coverage" not in ros.status("reward_monitor")
    says(ros, "the area limit is reached")
    assert base.is_on_contacts and "The map is saved" in ros.log
    (folder,) = (ros.folder / "ros" / "sweeper_rl" / "maps").iterdir()
    places = load_places(folder / "places.yaml")
    assert places.rooms and places.dock.pose == pytest.approx((0, 0, 0), abs=0.02)
    stack.send_signal(signal.SIGINT)
    assert ros.exit_status(stack) == 0

    ros.heard["/diagnostics"].clear()
    ros.start(*DEPLOY, "map:=last")
    arm(ros)
    ros.until(lambda: float(ros.status("reward_monitor").get("coverage", 0)) > 0.05)


@pytest.mark.slow
def test_a_lost_robot_stands_and_a_killed_stack_keeps_its_map(ros):
    base = StandIn(ros, load_config(), HOME, (1.0, 1.0, 1.0))
    stack = ros.start(*DEPLOY, "map:=live", "map_out:=built", "web:=0")
    arm(ros)
    ros.until(lambda: (ros.folder / "built" / "places.yaml").exists() and swept(ros) > 0.3)
    page = WebClient(ros)
    ros.until(lambda: page.get("state")["swept_m2"] and page.get("home")["walls"])
    base.put((3.3, 0.6, 2.6))
    says(ros, "the robot is lost")
    ros.until(lambda: base.command == (0, 0) and "put the robot back" in ros.status("mapper")["state"])
    os.kill(nodes_of(stack)["reward_monitor"], signal.SIGKILL)
    ros.exit_status(stack)
    scene = load_map(ros.folder / "built" / "map.yaml")
    assert (ros.folder / "built" / "partial.txt").exists()
    assert 4.5 < scene.free.sum() * scene.resolution**2 < 11.5


@pytest.mark.slow
def test_with_no_map_it_stands_and_then_it_follows_slam_toolbox_through_a_loop_closure(ros):
    base = StandIn(ros, load_config(), HOME, (1.0, 1.0, 1.0))
    grids = ros.listen("coverage_grid", OccupancyGrid, messages.LATCHED)
    ros.start(*DEPLOY, "map:=live", "localizer:=external")
    arm(ros)
    says(ros, "nothing publishes /map")
    assert not any(map(any, base.commands))

    slam, visited = SlamStandIn(ros, base, HOME), []
    ros.until(lambda: swept(ros) > 1.5, each=lambda: visited.append(base.pose[:2]))
    ros.call("/policy/pause_cleaning")
    stopped_at = base.steps
    ros.until(lambda: base.steps > stopped_at + 25, each=lambda: visited.append(base.pose[:2]))
    before = swept(ros)

    def share_of_the_path_that_is_swept():
        grid = grids[-1]
        path = np.unique(np.round(visited, 2), axis=0)  # or the half-swept tile where it stood would count many times
        places = moved(compose(invert(read_pose(grid.info.origin)), slam.frame), path)
        columns, rows = (places // grid.info.resolution).astype(int).T
        cells = messages.grid_cells(grid)
        return np.mean(cells.flat[np.ravel_multi_index((rows, columns), cells.shape, mode="clip")] > 70)

    assert share_of_the_path_that_is_swept() > 0.9
    slam.frame = compose((0.45, -0.3, 0.1), slam.frame)
    assert share_of_the_path_that_is_swept() < 0.75
    ros.until(lambda: share_of_the_path_that_is_swept() > 0.9)
    stopped_at = base.steps
    ros.until(lambda: base.steps > stopped_at + 25)
    assert swept(ros) == pytest.approx(before, rel=0.06)
    ros.call("/policy/start_cleaning")
    ros.until(lambda: swept(ros) > before + 0.5)


def test_a_job_that_was_broken_off_does_not_displace_a_whole_map(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    live, maps = LiveMap(np.where(HOME.free, 0, 100), HOME.resolution, HOME.origin), tmp_path / "sweeper_rl" / "maps"
    older, newer = (BuiltHome(maps / name, load_config().robot) for name in ("20260101-080000", "20260102-080000"))

    def chosen_after(home, is_partial):
        home.save(live, (1.0, 1.0, 0.0), with_rooms=False, is_partial=is_partial)
        plan("deploy", LIVE | {"map": "last"})
        return capsys.readouterr().err

    assert f"{older.map_file}, which shows only part" in chosen_after(older, is_partial=True)
    assert f"{older.map_file}\n" in chosen_after(older, is_partial=False)
    assert str(older.map_file) in chosen_after(newer, is_partial=True)
    assert str(newer.map_file) in chosen_after(newer, is_partial=False)


@pytest.mark.slow
@pytest.mark.parametrize("is_a_lifecycle_node", [False, True], ids=["humble", "jazzy"])
def test_slam_toolbox_is_started_where_it_is_installed(tmp_path, monkeypatch, is_a_lifecycle_node):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert "mapper" in plan("deploy", LIVE)
    for path in ("lib/slam_toolbox/async_slam_toolbox_node", "lib/nav2_lifecycle_manager/lifecycle_manager"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).touch()
    (tmp_path / "share" / "slam_toolbox").mkdir(parents=True)
    (tmp_path / "share/slam_toolbox/package.xml").write_text("<depend>rclcpp_lifecycle</depend>" * is_a_lifecycle_node)
    commands = plan("deploy", LIVE)
    assert "mapper" not in commands and ("lifecycle_manager" in commands) == is_a_lifecycle_node
    assert {"max_laser_range:=4.0", 'scan_topic:="scan"'} <= set(commands["slam_toolbox"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"map_out": "."}, "never replaces another"),
        ({"places": "places.yaml"}, "takes no places"),
        ({"team": "ours"}, "takes no team"),
        ({"localizer": "amcl"}, "should be auto, slam_toolbox"),
        ({"localizer": "slam_toolbox"}, "needs slam_toolbox"),
        ({"map": "last"}, "no map has been built"),
        ({"map": "mine.yaml", "map_out": "new"}, "give map:=live"),
    ],
)
def test_mistakes_are_named_before_anything_starts(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")
    save_map(HOME, tmp_path / "mine.yaml")
    with pytest.raises(UserError, match=words):
        plan("deploy", LIVE | arguments)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda grid: setattr(grid.info, "resolution", 0.0), "resolution"),
        (lambda grid: setattr(grid.info, "width", 7), "size"),
        (lambda grid: setattr(grid.info, "origin", messages.pose_message((0, 0, 0.5))), "turned"),
    ],
)
def test_a_live_map_that_makes_no_sense_is_refused(change, words):
    grid = messages.map_message(HOME, OccupancyGrid().header.stamp)
    assert messages.read_live_map(grid).free.sum() == HOME.free.sum()
    change(grid)
    with pytest.raises(UserError, match=words):
        messages.read_live_map(grid)
