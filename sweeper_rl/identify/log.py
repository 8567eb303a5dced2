"""A drive log, whatever file it came from, and the checks that make it fit to learn from."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError

MAX_SECONDS = 3 * 3600
LEAST_SECONDS = 10.0
MAX_SPEED, MAX_TURN = 5.0, 8.0  # m/s and rad/s; more is another unit
LEAST_SPEED, LEAST_TURN = 0.02, 0.06
SPAN = 0.3  # s over which a pose is differenced
RECORD = "record the calibration drive (`sweeper up calibrate`)"


def _empty(columns: int) -> Floats:
    return np.zeros((0, columns))


@dataclass(frozen=True, eq=False)
class DriveLog:
    """Each array's first column is the time in seconds."""

    name: str
    commands: Floats  # t, speed, turn; each holds until the next
    poses: Floats  # t, x, y, yaw, and a number that changes where the poses do not connect
    odometry: Floats  # the same
    gyro: Floats  # t, rad/s
    reference: str = "pose"  # what `poses` came from: pose, scan matching or gyro
    engaged: Floats = field(default_factory=lambda: _empty(3))  # t, and x and y in the base frame
    removed: Floats = field(default_factory=lambda: _empty(3))

    @property
    def span(self) -> tuple[float, float]:
        """While there is both a reference and something to predict it from."""
        inputs = self.commands if len(self.commands) else self.odometry
        end = self.poses[-1, 0] if len(self.commands) else min(self.poses[-1, 0], inputs[-1, 0])
        return float(max(self.poses[0, 0], inputs[0, 0])), float(end)


def as_track(rows: Floats) -> Floats:
    """[sample, (t, x, y, yaw)] as one connected track with a continuous yaw."""
    rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
    degrees = np.abs(rows[:, 3]).max(initial=0) > 7  # or already continuous; `checked` tells which
    yaw = np.unwrap(rows[:, 3], period=360 if degrees else math.tau)
    part = np.zeros(len(rows))
    return np.column_stack([rows[:, :3], yaw, part])


def velocities(track: Floats) -> Floats:
    """[sample, (t, speed, turn)], averaged over SPAN."""
    times = np.arange(track[0, 0], track[-1, 0], SPAN / 3)
    x, y, yaw, part = (np.interp(times, track[:, 0], column) for column in track.T[1:])
    heading = (yaw[3:] + yaw[:-3]) / 2
    ahead = (x[3:] - x[:-3]) * np.cos(heading) + (y[3:] - y[:-3]) * np.sin(heading)
    rows = np.column_stack([times[:-3] + SPAN / 2, ahead / SPAN, (yaw[3:] - yaw[:-3]) / SPAN])
    return np.asarray(rows[part[3:] == part[:-3]])


def checked(log: DriveLog) -> DriveLog:
    """The log with a reference, or the reason that it is of no use."""
    if not (len(log.commands) or len(log.odometry) > 1):
        raise UserError(f"log {log.name} has neither commands nor odometry; record cmd_vel and odom (cmd_v, cmd_w)")
    streams = [x for x in (log.commands, log.poses, log.odometry, log.gyro) if len(x)]
    if max(x[-1, 0] for x in streams) - min(x[0, 0] for x in streams) > MAX_SECONDS:
        raise UserError(f"log {log.name} spans over {MAX_SECONDS // 3600} hours; give t in seconds, or a part of it")
    if log.poses.shape == log.odometry.shape and np.allclose(log.poses, log.odometry, rtol=0, atol=1e-6):
        log = replace(log, poses=_empty(5))  # a copy of the odometry is no check on it
    if len(log.poses) < 2 and len(log.gyro) > 1:
        t, rate = log.gyro.T
        yaw = np.r_[0, np.cumsum(np.diff(t) * rate[1:])]  # a reading is of the interval that it ends
        zeros = np.zeros(len(t))
        log = replace(log, poses=np.column_stack([t, zeros, zeros, yaw, zeros]), reference="gyro")
    if len(log.poses) < 2:
        raise UserError(
            f"log {log.name} has no independent reference, and odometry cannot check itself; "
            "also record a scan that shows walls, a gyro (gyro_z) or a measured pose (x, y, yaw)"
        )
    start, end = log.span
    seconds = end - start
    if seconds < LEAST_SECONDS:
        raise UserError(f"log {log.name} has {max(seconds, 0):.1f} s of driving, under {LEAST_SECONDS:.0f}; {RECORD}")
    _check_motion(log)
    return log


def _check_motion(log: DriveLog) -> None:
    """Refuse a log in the wrong units, with no motion, or whose reference runs backward."""
    measured = velocities(log.poses)
    asked = log.commands
    streams = {f"the {log.reference}": measured, "the commands": asked}
    if len(log.odometry) > 1:
        streams["the odometry"] = velocities(log.odometry)
    peaks = {name: np.percentile(np.abs(x[:, 1:]), 97, axis=0) for name, x in streams.items() if len(x)}
    own = peaks.get(f"the {log.reference}", np.zeros(2))
    for axis, limit, least, unit, right in (
        (1, MAX_TURN, LEAST_TURN, "degrees", "radians"),
        (0, MAX_SPEED, LEAST_SPEED, "millimetres or centimetres", "metres"),
    ):
        others = [peak[axis] for peak in peaks.values() if peak[axis] > least]
        for name, peak in peaks.items():
            if peak[axis] > min(limit, 20 * min(others, default=limit)):
                raise UserError(f"log {log.name}: {name} seems to be in {unit}; record or convert it in {right}")
    if (own < (LEAST_SPEED, LEAST_TURN)).all():
        raise UserError(f"log {log.name} shows no motion in the {log.reference}; {RECORD}")
    inputs = asked if len(asked) else streams["the odometry"]
    expected = inputs[np.maximum(np.searchsorted(inputs[:, 0], measured[:, 0]) - 1, 0), 1:]
    agreement = (expected * measured[:, 1:]).sum(axis=0) / np.maximum((expected**2).sum(axis=0), 1e-9)
    if ((agreement < -0.3) & (own > (LEAST_SPEED, LEAST_TURN))).any():
        raise UserError(
            f"log {log.name}: the {log.reference} moves the opposite way to the wheels; "
            "x should be forward and yaw counter-clockwise, so check the signs or the lidar's mount"
        )
