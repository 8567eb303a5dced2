"""The calibration drive in PyBullet, as the log that a real base would give."""

from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance
from sweeper_rl.core.types import ORIGIN
from sweeper_rl.env.episodes import home_site
from sweeper_rl.identify.calibration_drive import calibration_drive
from sweeper_rl.identify.log import DriveLog, as_track, checked
from sweeper_rl.identify.scan_match import match_scans
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.protocol import Episode

ROOM = Scene.from_grid(np.ones((80, 90), bool), 0.05, (-2.1, -1.9))


class Calibration(NamedTuple):
    log: DriveLog  # with scan matching as its reference
    furthest: float  # m that the robot's centre strayed from its start


def simulate_calibration(truth: Config, believed: Config, seed: int, drives: int = 1) -> Calibration:
    pose = ORIGIN  # by odometry
    commands: list[tuple[float, ...]] = []
    odometry = [(0.0, *pose)]
    scans = []
    furthest = 0.0
    with closing(BulletWorld(truth, [home_site(truth, ROOM)], 1, 1)) as world:
        world.reset(0, Episode(0, pose, np.zeros((0, 2)), seed))
        frame = world.frames[0, 0]
        for _ in range(drives):
            drive = calibration_drive(believed.robot, ORIGIN)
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
    no_gyro = np.zeros((0, 2))
    log = DriveLog("simulation", np.array(commands), match_scans(scans, wheels), wheels, no_gyro, "scan matching")
    return Calibration(checked(log), furthest)
