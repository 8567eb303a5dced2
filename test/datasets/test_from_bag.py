"""A job in PyBullet, written as a robot's bag, gives the observations and terms that the job itself had."""

import math

import numpy as np
import pytest
from helpers import box_scene, config_with, run_job
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from sweeper_rl.core.geometry import between
from sweeper_rl.datasets.from_bag import bag_episodes
from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import CELL
from sweeper_rl.task.observation import columns
from sweeper_rl.task.rewards import TERMS

pytestmark = pytest.mark.slow
SCENE = box_scene(3.5, 2.5, [(0, 0, 1.0, 0.6), (2.4, 1.5, 2.8, 1.9)])
START = 1.5, 1.2, 0.3
TYPES = get_typestore(Stores.LATEST)
STEPS = 300


def make(name, *fields):
    package, kind = name.split("/")
    return TYPES.types[f"{package}/msg/{kind}"](*fields)


def twist(speed, turn):
    return make(
        "geometry_msgs/Twist", make("geometry_msgs/Vector3", speed, 0, 0), make("geometry_msgs/Vector3", 0, 0, turn)
    )


def placed(x, y, yaw):
    turned = make("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
    pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0), turned)
    return make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))


@pytest.fixture(scope="module")
def drive():
    """The job, and each step's true pose, scan and next command."""
    steps = []

    def note(run):
        world = run.env.world
        steps.append((tuple(world.truth[0, -1, :3]), world.bearings, world.scans[0].copy(), tuple(run.command)))

    driver = load_driver("planner")
    run, _ = run_job(driver, "bullet", {"policy.hold": 1, "task.max_steps": STEPS}, SCENE, START, each=note)
    return run, steps


def write_bag(path, steps, left_out=("amcl_pose",), paused=range(0)):
    with Writer(path, version=8) as writer:
        connections = {}
        for k, (pose, bearings, ranges, command) in enumerate(steps):
            nanoseconds = (1000 + k) * 10**8
            header = make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(nanoseconds, 10**9)), "base_link")
            moving = make("geometry_msgs/TwistWithCovariance", twist(0, 0), np.zeros(36))
            angles = bearings[0], bearings[-1], bearings[1] - bearings[0]
            messages = {
                "odom": make("nav_msgs/Odometry", header, "base_link", placed(*between(START, pose)), moving),
                "scan": make(
                    "sensor_msgs/LaserScan", header, *angles, 0, 0.1, 0.05, 4, ranges.astype("f4"), np.zeros(0, "f4")
                ),
                "amcl_pose": make("geometry_msgs/PoseWithCovarianceStamped", header, placed(pose[0] + 0.04, *pose[1:])),
                "cmd_vel": twist(*command),
            }
            for topic, message in messages.items():
                if topic in left_out or (topic == "cmd_vel" and k in paused):
                    continue
                if topic not in connections:
                    connections[topic] = writer.add_connection(f"/robot/{topic}", message.__msgtype__, typestore=TYPES)
                writer.write(connections[topic], nanoseconds + 10**7, TYPES.serialize_cdr(message, message.__msgtype__))
    return path


@pytest.mark.parametrize("pose_from", ["start", "localiser", "search"])
def test_a_bag_gives_the_floor_that_was_swept_and_the_commands(tmp_path, drive, pose_from):
    run, steps = drive
    bag = write_bag(tmp_path / "bag", steps, () if pose_from == "localiser" else ("amcl_pose",))
    config = config_with()
    (episode,) = bag_episodes(bag, SCENE, config, START if pose_from == "start" else None)
    assert len(episode.actions) >= STEPS / 3 - (10 if pose_from == "search" else 2)
    swept = episode.terms[:, list(TERMS).index("new_cell")].sum() * 0.1**2
    assert swept == pytest.approx(run.env.jobs["swept"][0] * CELL**2, rel=0.1 if pose_from == "search" else 0.03)
    seen = episode.observations[1:, columns(config.policy)["turn"]][:, 0]
    assert np.corrcoef(episode.actions[:, 1], seen)[0, 1] > 0.8  # what was asked for shows in the next observation
    if pose_from != "search":
        asked = np.median(np.reshape([step[-1] for step in steps[:30]], (10, 3, 2)), axis=1)
        assert episode.actions[:10] == pytest.approx(asked / (0.25, math.pi / 3) - (1, 0), abs=1e-5)


def test_a_pause_ends_an_episode(tmp_path, drive):
    bag = write_bag(tmp_path / "bag", drive[1], paused=range(150, 180))
    assert [len(episode.actions) for episode in bag_episodes(bag, SCENE, config_with(), START)] == [51, 39]


@pytest.mark.parametrize(
    ("topic", "words"), [("cmd_vel", "no commands"), ("scan", "no scans"), ("odom", "no odometry")]
)
def test_a_missing_topic_is_named(tmp_path, drive, topic, words):
    with pytest.raises(UserError, match=words):
        list(bag_episodes(write_bag(tmp_path / "bag", drive[1][:20], [topic]), SCENE, config_with(), START))


def test_another_homes_map_is_refused(tmp_path, drive):
    with pytest.raises(UserError, match="its scans do not fit the map"):
        list(bag_episodes(write_bag(tmp_path / "bag", drive[1][:90]), box_scene(2, 1.6), config_with(), (1, 0.8, 0)))
