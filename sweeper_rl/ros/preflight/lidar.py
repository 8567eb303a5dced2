"""Where the lidar is mounted, and where it is blind."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.scan import Mount, lidar_mount
from sweeper_rl.ros.io.locator import Scan
from sweeper_rl.ros.preflight.findings import Finding, Heard, Level
from sweeper_rl.safety.blind_sectors import CROPPED, Sector, View

MOST_BLIND_SCANS = 0.2  # share
LEAST_RETURNS = 0.2  # share of the scans in which a degree must give a return
BEARINGS = "(0 is ahead, and left is positive)"


def check_lidar(heard: Heard) -> Iterator[Finding]:
    if not heard.scan.messages:
        return
    robot, topic, frame = heard.config.robot, heard.scan.topic, heard.scan.messages[-1].header.frame_id
    own, found = lidar_mount(robot), heard.mounts.find(frame)
    scans = [Scan(message, found or own, robot.radius) for message in heard.scan.messages]
    if np.mean([scan.blind for scan in scans]) > MOST_BLIND_SCANS:
        yield Finding(Level.FAULT, topic, "has almost no returns; uncover the lidar, and check that it spins")
    else:
        view = _usual_view([View.of(x.message, x.mount, x.points, robot) for x in scans if not x.blind])
        yield from _blind_sectors(topic, view)
    if found:
        yield from _mount(found, own)
    else:
        text = f"no TF from {heard.config.base.frame} to {frame}, so robot.lidar_* is used"
        yield Finding(Level.WARNING, "TF", f"{text}; start robot_state_publisher, which Nav2's AMCL needs")


def _usual_view(views: list[View]) -> View:
    """A stray return now and then does not make a sector seen."""
    ranges = np.array([view.ranges for view in views])
    is_seen = (ranges > 0).mean(axis=0) >= LEAST_RETURNS
    return replace(views[-1], ranges=np.where(is_seen, ranges.max(axis=0), 0.0))


def _blind_sectors(topic: str, view: View) -> Iterator[Finding]:
    left_out = view.left_out()
    for sector in left_out:
        cause = f"is blind {sector} {BEARINGS}, as its scan leaves those angles out"
        if sector.is_in_the_way:
            remedy = "turn the lidar, widen its angles, or correct its mount"
            yield Finding(Level.FAULT, topic, f"{cause}, and the gate will not drive forward; {remedy}")
        else:
            yield Finding(Level.WARNING, topic, f"{cause}; fit a full-circle lidar, or watch the robot")
    unscanned = [degree for sector in left_out for degree in sector.degrees]
    for gap in view.gaps():
        if len(np.setdiff1d(gap.degrees, unscanned)) >= view.narrowest:
            yield _gap(topic, view, gap)


def _gap(topic: str, view: View, gap: Sector) -> Finding:
    if view.fades_into(gap) and not view.looks_cropped(gap):
        return Finding(Level.OK, topic, f"has nothing in range {gap} {BEARINGS}")
    cause = f"is blind {gap} {BEARINGS}, where it gives no returns"
    remedy = "uncover it, or stop cropping its scan. If it faces open space or something dark, turn it and check again"
    may_be_open_space = len(gap.ahead) < CROPPED and not view.invalid[gap.degrees].any()
    if gap.is_in_the_way and not may_be_open_space:
        return Finding(Level.FAULT, topic, f"{cause}, and the gate will not drive forward; {remedy}")
    return Finding(Level.WARNING, topic, f"{cause}; {remedy}")


def _mount(found: Mount, own: Mount) -> Iterator[Finding]:
    (x, y, yaw), mounted = found.pose, "upside down" if found.flipped else "upright"
    yield Finding(Level.OK, "TF", f"the lidar is at x {x:.3f}, y {y:.3f}, yaw {yaw:.2f}, {mounted}")
    is_moved = math.dist((x, y), own.pose[:2]) > 0.02
    is_turned = abs(wrap(yaw - own.pose[2])) > 0.05 or found.flipped != own.flipped
    if is_moved or is_turned:
        text = "the robot file has another mount, which training uses; correct robot.lidar_*"
        yield Finding(Level.WARNING, "TF", text)
