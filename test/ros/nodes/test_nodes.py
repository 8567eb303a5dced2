"""Nodes by themselves, against a probe that plays the rest."""

import math
import signal
import time

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped
from helpers import box_scene, config_with
from nav_msgs.msg import OccupancyGrid, Odometry
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from ros_harness import NODE
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64MultiArray

from sweeper_rl.core.stamped import seconds
from sweeper_rl.env.episodes import home_site
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.sim_topics import SimTopics
from sweeper_rl.ros.job.live_coverage import LiveCoverage, Options
from sweeper_rl.task.rewards import terms
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.protocol import Episode

OWN_TOPIC = {
    "pybullet_bridge": "odom",
    "localizer": "amcl_pose",
    "reward_monitor": "reward",
    "safety_gate": "gate_state",
    "policy": "cmd_vel_policy",
}


def live_coverage(ros, config, check_pose=False):
    return LiveCoverage(ros.node, config, lambda _: None, Options(check_pose=check_pose))


def pose_at(stamp, pose):
    message = PoseWithCovarianceStamped(header=messages.header(stamp, "map"))
    message.pose.pose = messages.pose_message(pose)
    return message


def test_weights_take_any_number_and_refuse_the_rest(ros):
    (ros.folder / "p.yaml").write_text("/**:\n  ros__parameters:\n    Reward: {time: 3e-4}\n    save_evry: 1")
    ros.start(*NODE, "reward_monitor", "--ros-args", "--params-file", "p.yaml", "-p", "reward.edge:=2")
    weights = ros.listen("reward_weights", Float64MultiArray, LATCHED)
    for value in (1, 2.0, "3e-4"):
        assert ros.set("reward_monitor", "reward.collision", value).successful
        ros.until(lambda value=value: weights and messages.read_named_numbers(weights[-1])["collision"] == float(value))
    for value in (math.nan, True, "lots", None, [1.0, 2.0]):
        result = ros.set("reward_monitor", "reward.collision", value)
        assert not result.successful and "reward.collision should be" in result.reason
    both = [Parameter(f"reward.{name}", value=x).to_parameter_msg() for name, x in (("edge", 5), ("time", "abc"))]
    assert not ros.call(
        "/reward_monitor/set_parameters_atomically", SetParametersAtomically, parameters=both
    ).result.successful
    assert [ros.get("reward_monitor", f"reward.{x}").double_value for x in ("collision", "time")] == [3e-4, 3e-4]
    assert "left out: save_evry" in ros.log
    assert ros.get("reward_monitor", "reward.edge").double_value == 2
    assert "waiting for a map" in ros.call("/reward_monitor/save").message


def test_a_misspelt_weight_stops_the_node_with_one_line(ros):
    assert ros.exit_status(ros.start_node("reward_monitor", "reward.colision:=1")) == 2
    assert ros.log.count("\n") == 1 and "did you mean reward.collision" in ros.log


def test_a_broken_parameter_file_is_named_without_a_traceback(ros):
    (ros.folder / "p.yaml").write_text("safety_gate:\n  armed: true")
    assert ros.exit_status(ros.start(*NODE, "safety_gate", "--ros-args", "--params-file", "p.yaml")) == 2
    assert "p.yaml" in ros.log.splitlines()[-1] and "ros__parameters" in ros.log


def test_the_monitor_paints_odometry_but_no_jump_and_resumes(ros):
    monitor = ros.start_node("reward_monitor")
    grids, steps = ros.listen("coverage_grid", OccupancyGrid, LATCHED), ros.listen("reward_terms", Float64MultiArray)
    maps, odometry = (
        ros.node.create_publisher(OccupancyGrid, "map", LATCHED),
        ros.node.create_publisher(Odometry, "odom", 50),
    )
    poses, ticks = ros.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED), iter(range(100, 10**6))
    maps.publish(messages.map_message(box_scene(), Time()))

    def move(x, corrected_y=None):
        tick = next(ticks)
        message = Odometry(header=messages.header(Time(sec=tick // 10, nanosec=tick % 10 * 10**8), "odom"))
        message.pose.pose = messages.pose_message((x, 0, 0))
        if corrected_y:
            poses.publish(pose_at(message.header.stamp, (1 + x, corrected_y, 0)))
        odometry.publish(message)
        time.sleep(0.02)

    def swept_rows():
        cells = np.array(grids[-1].data).reshape(grids[-1].info.height, -1)
        return {round(grids[-1].info.origin.position.y + 0.1 * row + 0.05, 2) for row in np.nonzero(cells > 0)[0]}

    ros.until(lambda: steps, lambda: move(0, 1))
    for k in range(40):
        move(k * 0.04, 3 if k == 20 else None)
        if k == 30:
            maps.publish(messages.map_message(box_scene(), Time(sec=5)))  # the same map again wipes nothing
    both_lanes = {0.85, 0.95, 1.05, 1.15, 2.85, 2.95, 3.05, 3.15}
    ros.until(lambda: grids and swept_rows() == both_lanes, lambda: move(1.56))
    assert ros.call("/reward_monitor/save").success
    monitor.send_signal(signal.SIGINT)
    assert ros.exit_status(monitor) == 0
    grids.clear()
    ros.start_node("reward_monitor", "resume:=true")
    ros.until(lambda: grids, lambda: move(1.56, 3))
    assert swept_rows() == both_lanes
    assert ros.call("/reward_monitor/reset").success
    ros.until(lambda: min(swept_rows(), default=9) > 2, lambda: move(1.56))


def test_frames_give_the_same_terms_after_a_trip_through_topics(ros):
    config, start, litter = config_with({"policy.hold": 1}), (2.5, 2.0, 0.0), np.array([(2.8, 2.0), (1.0, 1.0)])
    site = home_site(config, box_scene(), start, as_room=True)
    world, direct, totals = BulletWorld(config, [site], 1, 1), Task(config, [site], 1), np.zeros((2, 13))
    live, topics = live_coverage(ros, config), SimTopics(ros.node, world)
    poses = ros.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
    episode = messages.named_numbers({"began": 1, "litter_left": 2})
    ros.node.create_publisher(Float64MultiArray, "episode", LATCHED).publish(episode)
    ros.node.create_publisher(OccupancyGrid, "map", LATCHED).publish(messages.map_message(site.scene, Time(sec=1)))
    world.reset(0, Episode(0, start, litter, 1))
    direct.reset(0, 0, world.frames[0, 0])
    poses.publish(pose_at(Time(sec=1), start))
    ros.until(
        lambda: live.coverage, lambda: ros.executor.spin_once(0.01) or topics.publish_state(Time(sec=1)) or drain(ros)
    )
    for tick in range(11, 51):
        stamp = Time(sec=tick // 10, nanosec=tick % 10 * 10**8)
        world.step(np.array([[0.5, 0.0]]), np.ones(1, bool))
        direct.update(world.frames, np.ones(1, bool))
        poses.publish(pose_at(stamp, world.truth[0, 0, :3]))
        topics.publish_step(stamp)
        ros.until(lambda: live.coverage.task.jobs["steps"] == direct.jobs["steps"])
        drain(ros)
        totals += [terms(task.events)[0] for task in (direct, live.coverage.task)]
    assert totals[1] == pytest.approx(totals[0], rel=0.03, abs=1)  # the wall makes odometry slip
    assert totals[1, :3].tolist() == totals[0, :3].tolist()
    assert totals[0, [2, 7]].all()  # a pickup and a contact were among them
    assert live.coverage.task.observations[0, :35] == pytest.approx(direct.observations[0, :35], abs=1e-3)


def test_sparse_poses_on_a_curve_paint_what_dense_ones_would_and_parking_is_no_alarm(ros):
    config, start, doubts = config_with({"policy.hold": 1}), (2.0, 0.8, 0.0), []
    site, one = home_site(config, box_scene(), start), np.ones(1, bool)
    world, direct = BulletWorld(config, [site], 1, 1), Task(config, [site], 1)
    live = LiveCoverage(ros.node, config, lambda _: doubts.append(live.tracker.doubts), Options(check_pose=True))
    topics, poses = (
        SimTopics(ros.node, world),
        ros.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED),
    )
    ros.node.create_publisher(OccupancyGrid, "map", LATCHED).publish(messages.map_message(site.scene, Time(sec=1)))
    world.reset(0, Episode(0, start, np.zeros((0, 2)), 1))
    direct.reset(0, 0, world.frames[0, 0])
    for tick in range(10, 760):
        stamp, moving = Time(sec=tick // 10, nanosec=tick % 10 * 10**8), 20 <= tick < 160
        world.step(np.array([[0.5, 0.45]]) * moving, one)
        direct.update(world.frames, one)
        if tick < 160 and tick % 7 == 0:  # 0.35 m
            poses.publish(pose_at(stamp, world.truth[0, 0, :3]))
        topics.publish_step(stamp)
        ros.until(lambda stamp=stamp: live.senses.stamp == stamp)
    assert live.coverage.task.jobs["swept"][0] == pytest.approx(direct.jobs["swept"][0], rel=0.02) and not any(doubts)


def test_odometry_that_trails_the_scans_is_no_doubt_but_a_wrong_pose_is(ros):
    live = live_coverage(ros, config_with(), check_pose=True)
    odometry, scans = ros.node.create_publisher(Odometry, "odom", 1), ros.node.create_publisher(LaserScan, "scan", 1)
    ros.node.create_publisher(OccupancyGrid, "map", LATCHED).publish(messages.map_message(box_scene(), Time(sec=1)))
    poses = ros.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
    poses.publish(pose_at(Time(sec=1), (2, 2, 0)))
    ros.until(lambda: live.coverage, lambda: odometry.publish(Odometry(header=messages.header(Time(sec=1), "odom"))))

    def doubts_after(ticks, lead):
        for tick in ticks:
            moved, scanned = (Time(sec=k // 10, nanosec=k % 10 * 10**8) for k in (tick, tick + lead))
            scan = LaserScan(header=messages.header(scanned, "laser"), angle_increment=0.1, range_max=9.0)
            scan.ranges = [3.5] * 62  # through every wall
            scans.publish(scan)
            ros.until(lambda stamp=scanned: live.senses.locator.scan and live.senses.locator.scan.stamp == stamp)
            odometry.publish(Odometry(header=messages.header(moved, "odom")))
            ros.until(lambda stamp=moved: live.senses.stamp == stamp)
        return live.tracker.doubts

    assert doubts_after(range(11, 31), lead=30) == 0  # as while a node works off its queue after a stall
    assert doubts_after(range(31, 41), lead=0) == 10


def drain(ros):
    for _ in range(12):
        ros.executor.spin_once(timeout_sec=0)


@pytest.mark.slow
def test_each_node_that_is_killed_and_started_again_rejoins(ros):
    save_map(box_scene(5, 4, [(1, 1, 1.5, 1.3), (3.5, 3, 5, 4)]), ros.folder / "m.yaml")
    given = {
        "pybullet_bridge": ["map:=m.yaml"],
        "localizer": [],
        "reward_monitor": [],
        "safety_gate": ["armed:=true", "timeout:=2"],
        "policy": ["autostart:=cleaning"],
    }
    poses, terms = (
        ros.listen("amcl_pose", PoseWithCovarianceStamped, LATCHED),
        ros.listen("reward_terms", Float64MultiArray),
    )

    def cleans():
        ros.until(lambda: len(poses) > 1 and sum(messages.read_named_numbers(x)["new_cell"] for x in terms) > 10)

    nodes = {name: ros.start_node(name, *given[name]) for name in ("pybullet_bridge", "localizer")}
    ros.until(lambda: poses)  # a parked robot's only one, so the others have to ask for theirs
    nodes |= {name: ros.start_node(name, *given[name]) for name in given.keys() - nodes.keys()}
    cleans()
    for name in reversed(given):
        nodes[name].kill()
        nodes[name].wait()
        ros.start_node(name, *given[name])
        ros.until(lambda name=name: len(ros.node.get_publishers_info_by_topic(OWN_TOPIC[name])) > 1)
        drain(ros)
        poses.clear()
        terms.clear()
        cleans()


@pytest.mark.slow
def test_resets_never_rewind_time_or_jump_odometry(ros):
    save_map(box_scene(), ros.folder / "m.yaml")
    ros.start_node("pybullet_bridge", "map:=m.yaml", "speed:=10")
    clock, odometry, truth = (
        ros.listen("/clock", Clock),
        ros.listen("odom", Odometry),
        ros.listen("ground_truth", Odometry),
    )
    for _ in range(100):
        assert ros.call("/pybullet_bridge/reset").success
        enough = len(odometry) + 1
        ros.until(lambda enough=enough: len(odometry) >= enough)
    assert (np.diff([seconds(message.clock) for message in clock]) > 0).all()
    assert np.ptp([message.pose.pose.position.x for message in odometry]) < 0.01
    assert np.ptp([message.pose.pose.position.x for message in truth]) > 1
