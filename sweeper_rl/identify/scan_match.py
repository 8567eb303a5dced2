"""A track from a lidar alone: each scan is laid on the lines of a recent one."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from sweeper_rl.core.geometry import between, compose, moved
from sweeper_rl.core.types import Floats, Pose

ORIGIN: Pose = (0.0, 0.0, 0.0)
POINTS = 400  # of a scan, at most
NEIGHBOURS = 9  # that make a line
REACH = 0.3  # m from a line's middle, for a point to belong to it
TOLERANCES = 0.15, 0.08, 0.04, 0.02, 0.02, 0.02, 0.02  # m, in each round
LEAST_HOLD = 4.0  # points' worth, in the direction that the lines fix worst; a bare corridor has less
RENEW = 0.5  # m from the key scan


class _Lines:
    def __init__(self, points: Floats) -> None:
        near = points[KDTree(points).query(points, NEIGHBOURS)[1]]
        middles = near.mean(axis=1)
        spread, axes = np.linalg.eigh(np.einsum("pki,pkj->pij", *[near - middles[:, None]] * 2) / NEIGHBOURS)
        self.straight = (spread[:, 0] < 0.025**2) & (spread[:, 0] < 0.2 * spread[:, 1])
        self.middles, self.normals, self.tree = middles, axes[:, :, 0], KDTree(points)

    def lay(self, points: Floats, pose: Pose) -> tuple[Pose, float]:
        """The pose at which the points lie best on the lines, and the share that then do; 0 if it is not fixed."""
        for tolerance in TOLERANCES:
            placed = moved(pose, points)
            distance, line = self.tree.query(placed)
            normals, arms = self.normals[line], placed - pose[:2]
            misses = ((placed - self.middles[line]) * normals).sum(axis=1)
            weights = (self.straight[line] & (distance < REACH)) / (1 + (misses / tolerance) ** 2) ** 2
            slopes = np.column_stack([normals, arms[:, 0] * normals[:, 1] - arms[:, 1] * normals[:, 0]])
            hold = (slopes.T * weights) @ slopes
            dx, dy, dyaw = np.linalg.solve(hold + 1e-3 * np.eye(3), -slopes.T @ (weights * misses)).tolist()
            pose = pose[0] + dx, pose[1] + dy, pose[2] + dyaw
        return pose, float(weights.mean()) * (np.linalg.eigvalsh(hold[:2, :2])[0] > LEAST_HOLD)


def match_scans(scans: Iterable[tuple[float, Floats]], odometry: Floats) -> Floats:
    """A track, from stamps and base-frame points. Odometry, if there is any, gives only the first guess."""
    rows: list[tuple[float, ...]] = []
    lines, key, pose, last_move, part, then = None, ORIGIN, ORIGIN, ORIGIN, 0, -math.inf
    columns = np.ascontiguousarray(odometry.T)
    for now, points in scans:
        if len(points) < 4 * NEIGHBOURS or now <= then:
            continue
        points, share = points[:: len(points) // POINTS + 1], 0.0
        if lines:
            guesses = [last_move]
            if len(odometry):
                guesses.insert(0, between(*(_at(columns, t) for t in (then, now))))
            for guess in guesses:
                found, fit = lines.lay(points, between(key, compose(pose, guess)))
                if fit > share:
                    best, share = compose(key, found), fit
                if share > 0.4:
                    break
            last_move, part = (between(pose, best), part) if share > 0.15 else (ORIGIN, part + 1)
            pose = compose(pose, last_move)
        if share < 0.3 or math.dist(pose[:2], key[:2]) > RENEW:
            lines, key = _Lines(points), pose
        rows.append((now, *pose, part))
        then = now
    track = np.array(rows).reshape(-1, 5)
    track[:, 3] = np.unwrap(track[:, 3])
    return track if part < len(rows) / 2 else track[:0]


def _at(columns: Floats, t: float) -> Pose:
    x, y, yaw = (float(np.interp(t, columns[0], column)) for column in columns[1:4])
    return x, y, yaw
