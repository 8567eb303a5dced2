"""`sweeper check`: as a user runs it on stand-in bases, and its judgement of recorded messages."""

import json
import math

import numpy as np
import pytest
from helpers import SWEEPER, config_with
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import Imu, LaserScan
from stand_in import StandIn
from std_msgs.msg import Bool, String
from tf2_msgs.msg import TFMessage
from vendor_messages import vendor_messages

from sweeper_rl.config.load import load_config
from sweeper_rl.core.geometry import advance
from sweeper_rl.core.mounts import Mounts
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.transforms import transform
from sweeper_rl.ros.preflight.findings import Heard, Stream
from sweeper_rl.ros.preflight.imu import check_imu
from sweeper_rl.ros.preflight.lidar import check_lidar
from sweeper_rl.ros.preflight.odometry import check_odometry

BURGER = load_config(robot="turtlebot3_burger", changes={"robot.lidar_rate": 10})


def check(ros, *words):
    (ros.folder / "log").write_text("")
    status = ros.exit_status(ros.start(*SWEEPER, "check", "--json", "--seconds", 3, *words))
    findings = json.loads(ros.log)["findings"]
    levels = "ok", "warning", "fault"
    return status, {
        level: " | ".join(f"{x['subject']}: {x['text']}" for x in findings if x["level"] == level) for level in levels
    }


@pytest.mark.slow
def test_check_passes_sound_robots_gives_remedies_and_never_moves_them(ros):
    base, prefixed = StandIn(ros, BURGER, namespace="/tb"), StandIn(ros, BURGER, namespace="/two", prefixed=True)
    base.percentage, base.imu_flipped = 80, False
    for namespace in ("tb", "two"):
        status, found = check(ros, "--robot", "turtlebot3_burger", "--namespace", namespace)
        assert status == 0 and "TF" not in found["warning"] and "the lidar is at x -0.032" in found["ok"], found
        assert "twist was not judged, as the robot stood still" in found["warning"]

    status, found = check(ros, "--robot", "turtlebot4")
    assert status == 1 and "--namespace, if it is one of /tb/scan" in found["fault"]
    assert "add hazard_detection to safety.waived" in found["fault"]

    base.clock_offset, base.cropped, base.imu_flipped = 3, (-45, 45), True
    ros.node.create_publisher(vendor_messages(ros, "create_msgs").Cliff, "/tb/cliff", 1)
    ros.node.create_publisher(String, "/tb/emergency_stop", 1)
    ros.node.create_publisher(Bool, "/tb/wheel_drop", messages.LATCHED).publish(Bool(data=True))
    status, found = check(ros, "--robot", "reference", "--namespace", "tb")
    for words in (
        "set base.stamped to true",
        "s ahead of this machine's clock",
        "set base.battery_full to 100",
        "/tb/scan: is blind from -4",
        "/tb/imu: is upside down",
        "set base.hazards to roomba",
        "emergency_stop is std_msgs/msg/String",
        "reports wheel drop now",
    ):
        assert words in found["fault"]
    assert "another mount" in found["warning"]
    assert not base.commands and not prefixed.commands


def judged(judge, flipped_frames=(), **sent):
    """The worst level, and all that was said."""
    mounts, over = Mounts("base_footprint"), messages.quaternion(roll=math.pi)
    links = [transform(Time().to_msg(), "odom", "base_footprint", (0, 0, 0), messages.quaternion())]
    links += [transform(Time().to_msg(), "base_footprint", frame, (0, 0, 0), over) for frame in flipped_frames]
    mounts.add(TFMessage(transforms=links))
    streams = {name: Stream(name, None, sent.get(name, []), []) for name in ("scan", "odom", "imu", "battery")}
    findings = list(judge(Heard(config_with(), mounts, **streams)))
    worst = max((x.level.value for x in findings), key=["ok", "warning", "fault"].index)
    return worst, " | ".join(x.text for x in findings)


def stamps():
    return [Time(seconds=100 + step / 20).to_msg() for step in range(60)]


def odometry(speed, turn, twist=lambda speed, turn, yaw: (speed, 0, turn), child="base_footprint", heading=2.5):
    samples, pose = [], (1.0, 1.0, heading)
    for stamp in stamps():
        pose = advance(pose, speed / 20, turn / 20)
        sample = Odometry(header=messages.header(stamp, "odom"), child_frame_id=child)
        sample.pose.pose, told = messages.pose_message(pose), sample.twist.twist
        told.linear.x, told.linear.y, told.angular.z = map(float, twist(speed, turn, pose[2]))
        samples.append(sample)
    return samples


def in_odom_frame(speed, turn, yaw):
    return speed * math.cos(yaw), speed * math.sin(yaw), turn


@pytest.mark.parametrize(
    ("samples", "level", "words"),
    [
        (odometry(0.2, 0.5), "ok", "speed agrees"),
        (odometry(0.2, 0.5, lambda v, w, yaw: (v, 0, 125 if -3.14 < yaw < -3.11 else w)), "ok", "turn rate agrees"),
        (odometry(0, 0), "warning", "stood still"),
        (odometry(0.2, 0, in_odom_frame, heading=0), "warning", "frame was not judged"),
        (odometry(0.2, 0.5, lambda *_: (0, 0, 0)), "warning", "twist is zero"),
        (odometry(0.2, 0.5, lambda v, w, yaw: (0, 0, w)), "fault", "speed is zero"),
        (odometry(0.2, 0.5, lambda v, w, yaw: (v, 0, -w)), "fault", "turn rate is -1.0 times"),
        (odometry(0.2, 0.5, in_odom_frame), "fault", "in the frame odom"),
        (odometry(0, 0, child="odom"), "fault", "in the frame 'odom'"),
        (odometry(0.2, 0.5, child=""), "warning", "child_frame_id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_twist_is_judged_by_the_poses(samples, level, words):
    worst, said = judged(check_odometry, odom=samples)
    assert worst == level and words in said, said


@pytest.mark.parametrize(
    ("gravity", "gyro", "turn", "tf_flipped", "level", "words"),
    [
        ((0, 9.8), 0.5, 0.5, False, "ok", "gyro agrees"),
        ((0, -9.8), -0.5, 0.5, True, "ok", "gyro agrees"),
        ((0, 9.8), 0, 0, False, "ok", "gyro was not judged"),
        ((0, -9.8), 0, 0, False, "fault", "upside down"),
        ((0, 9.8), 0, 0, True, "fault", "upside down"),
        ((0, 0), -0.5, 0.5, False, "fault", "against odometry"),
        ((0, -9.8), 0.5, 0.5, False, "warning", "gyro is right"),
        ((9.8, 0), 0, 0, False, "fault", "on its side"),
        ((0, 0), 0, 0, False, "warning", "not judged"),
    ],
)
def test_the_imu_is_judged_through_its_mount(gravity, gyro, turn, tf_flipped, level, words):
    samples = [Imu(header=messages.header(stamp, "imu_link")) for stamp in stamps()]
    for sample in samples:
        sample.linear_acceleration.y, sample.linear_acceleration.z = map(float, gravity)
        sample.angular_velocity.z = float(gyro)
    worst, said = judged(check_imu, ["imu_link"] * tf_flipped, imu=samples, odom=odometry(0, turn))
    assert worst == level and words in said, said


@pytest.mark.parametrize(
    ("angles", "empty", "walls_at", "level", "words"),
    [
        ((-180, 179), (-45, 45), 2, "fault", "blind from -45 to 45 degrees"),
        ((-180, 179), (100, 150), 2, "warning", "blind from 100 to 150 degrees"),
        ((-180, 179), (-15, 15), 3.9, "ok", "nothing in range from -15 to 15 degrees"),
        ((-120, 120), (0, 5), 2, "warning", "blind from 121 to -121 degrees"),
        ((60, 300), (0, 0), 3.9, "fault", "blind from -59 to 59 degrees"),
    ],
)
def test_a_blind_sector_is_named(angles, empty, walls_at, level, words):
    degrees, random = np.arange(angles[0], angles[1] + 1), np.random.default_rng(0)
    scans = []
    for stamp in stamps()[:20]:
        missing = ((empty[0] <= degrees) & (degrees <= empty[1])) | (random.random(len(degrees)) < 0.2)
        scan = LaserScan(header=messages.header(stamp, "base_footprint"), range_max=12.0)
        scan.angle_min, scan.angle_increment = math.radians(angles[0]), math.radians(1)
        scan.ranges = np.where(missing, np.nan, walls_at).tolist()
        scans.append(scan)
    worst, said = judged(check_lidar, scan=scans)
    assert worst == level and words in said, said


def test_a_doorway_ahead_into_a_hall_beyond_range_is_no_fault():
    angles = np.radians(np.arange(-180, 180))
    scan = LaserScan(header=messages.header(stamps()[0], "base_footprint"), range_max=12.0)
    scan.angle_min, scan.angle_increment = -math.pi, math.radians(1)
    scan.ranges = np.where(np.abs(angles) < 0.4, np.inf, 2.0).tolist()
    worst, said = judged(check_lidar, scan=[scan] * 20)
    assert worst == "warning" and "open space" in said
