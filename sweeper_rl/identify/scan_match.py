"""A track from a lidar alone: each scan is laid on the lines of a recent one."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sweeper_rl.core.geometry import between, compose, moved
from sweeper_rl.core.types import ORIGIN, Floats, Pose

POINTS = 400  # of a scan, at most
NEIGHBOURS = 9  # that make a line
REACH = 0.3  # m from a line's middle, for a point to belong to it
TOLERANCES = 0.15, 0.08, 0.04, 0.02, 0.02, 0.02, 0.02  # m, in each round
LEAST_HOLD = 4.0  # points' worth, in the direction that the lines fix worst; a bare corridor has less
RENEW = 0.5  # m from the key scan
# Shares of a scan's points that lie on the key scan's lines.
GOOD_MATCH = 0.4  # no other guess is tried
WEAK_MATCH = 0.3  # below it, the key scan is renewed
NO_MATCH = 0.15  # up to it, the track breaks


class _Match(NamedTuple):
    pose: Pose
    share: float  # of the points that lie on the lines; 0 if the lines do not fix the pose


class _Lines:
    """A key scan, as a short line through each point's neighbours."""

    def __init__(self, points: Floats) -> None:
        self.tree = KDTree(points)
        _, neighbours = self.tree.query(points, NEIGHBOURS)
        near = points[neighbours]
        self.middles = near.mean(axis=1)
        offsets = near - self.middles[:, None]
        spread, axes = np.linalg.eigh(np.einsum("pki,pkj->pij", offsets, offsets) / NEIGHBOURS)
        across, along = spread.T
        self.straight = (across < 0.025**2) & (across < 0.2 * along)
        self.normals = axes[:, :, 0]

    def match(self, points: Floats, pose: Pose) -> _Match:
        """Point-to-line ICP, from this guess at the pose in the key scan's frame."""
        for tolerance in TOLERANCES:
            placed = moved(pose, points)
            distance, line = self.tree.query(placed)
            normals = self.normals[line]
            arms = placed - pose[:2]
            misses = ((placed - self.middles[line]) * normals).sum(axis=1)
            weights = (self.straight[line] & (distance < REACH)) / (1 + (misses / tolerance) ** 2) ** 2
            slopes = np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])
            hold = (slopes.T * weights) @ slopes
            dx, dy, dyaw = np.linalg.solve(hold + 1e-3 * np.eye(3), -slopes.T @ (weights * misses)).tolist()
            pose = pose[0] + dx, pose[1] + dy, pose[2] + dyaw
        is_fixed = np.linalg.eigvalsh(hold[:2, :2]).min() > LEAST_HOLD
        return _Match(pose, float(weights.mean()) if is_fixed else 0.0)


def match_scans(scans: Iterable[tuple[float, Floats]], odometry: Floats) -> Floats:
    """A track, from stamps and base-frame points. Odometry, if there is any, gives only the first guess."""
    rows: list[tuple[float, ...]] = []
    lines = None
    key = pose = last_move = ORIGIN  # `key` is the pose of the key scan
    part = 0  # counts the breaks in the track
    then = -math.inf
    columns = np.ascontiguousarray(odometry.T)
    for now, points in scans:
        if len(points) < 4 * NEIGHBOURS or now <= then:
            continue
        points = points[:: len(points) // POINTS + 1]
        match = _Match(ORIGIN, 0.0)
        if lines:
            moves = [last_move]
            if len(odometry):
                moves.insert(0, between(_at(columns, then), _at(columns, now)))
            match = _best_match(lines, points, [between(key, compose(pose, move)) for move in moves])
            if match.share > NO_MATCH:
                last_move = between(pose, compose(key, match.pose))
            else:
                last_move = ORIGIN
                part += 1
            pose = compose(pose, last_move)
        if match.share < WEAK_MATCH or math.dist(pose[:2], key[:2]) > RENEW:
            lines = _Lines(points)
            key = pose
        rows.append((now, *pose, part))
        then = now
    track = np.array(rows).reshape(-1, 5)
    track[:, 3] = np.unwrap(track[:, 3])
    return track if part < len(rows) / 2 else track[:0]


def _best_match(lines: _Lines, points: Floats, guesses: list[Pose]) -> _Match:
    best = _Match(ORIGIN, 0.0)
    for guess in guesses:
        match = lines.match(points, guess)
        if match.share > best.share:
            best = match
        if best.share > GOOD_MATCH:
            break
    return best


def _at(columns: Floats, t: float) -> Pose:
    x, y, yaw = (float(np.interp(t, columns[0], column)) for column in columns[1:4])
    return x, y, yaw
