"""The calibration drive in PyBullet, as the log that a real base would give."""

from contextlib import closing, suppress

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance
from sweeper_rl.core.types import Pose
from sweeper_rl.env.episodes import home_site
from sweeper_rl.identify.calibration_drive import calibration_drive
from sweeper_rl.identify.log import DriveLog, as_track, checked
from sweeper_rl.identify.scan_match import match_scans
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.protocol import Episode

ROOM = Scene.from_grid(np.ones((80, 90), bool), 0.05, (-2.1, -1.9))


def rehearse(truth: Config, believed: Config, seed: int, drives: int = 1) -> tuple[DriveLog, float]:
    """The log, with scan matching as its reference, and the furthest that the robot's centre strayed."""
    pose: Pose = (0.0, 0.0, 0.0)
    commands, odometry, scans, furthest = list[tuple[float, ...]](), [(0.0, *pose)], [], 0.0
    with closing(BulletWorld(truth, [home_site(truth, ROOM)], 1, 1)) as world:
        world.reset(0, Episode(0, pose, np.zeros((0, 2)), seed))
        frame = world.frames[0, 0]
        for _ in range(drives):
            drive = calibration_drive(believed.robot, (0.0, 0.0, 0.0))
            with suppress(StopIteration):
                command = next(drive)
                while True:
                    commands.append((float(frame["t"]), *command))
                    world.step(np.array([command]), np.ones(1, bool))
                    pose = advance(pose, float(frame["speed"]) * STEP, float(frame["turn"]) * STEP)
                    odometry.append((float(frame["t"]), *pose))
                    scans.append((float(frame["t"]), world.points[0]))
                    furthest = max(furthest, float(np.hypot(frame["x"], frame["y"])))
                    command = drive.send(pose)
    wheels = as_track(np.array(odometry))
    log = DriveLog(
        "rehearsal", np.array(commands), match_scans(scans, wheels), wheels, np.zeros((0, 2)), "scan matching"
    )
    return checked(log), furthest
