"""Scan matching: the pose, near a guess, at which a scan lies best on the map's walls."""

from typing import NamedTuple

import numpy as np

from sweeper_rl.core.geometry import moved, wrap
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.estimate.walls import Walls

BEAMS = 180  # of a scan, about
TOLERANCES = 0.12, 0.06, 0.04, 0.04  # m in each round: a return much further from a wall is of something else
GUESS_WORTH = 2.0  # returns; it holds the pose in a direction that no wall fixes, as along a bare corridor
FITS = 0.04  # m from a wall, the scale on which a return counts toward the fit

SEARCH_BEAMS = 60
SEARCH_TOLERANCE = 0.06  # m
SEARCH_SHIFTS = np.linspace(-0.2, 0.2, 9)  # m
SEARCH_TURNS = np.linspace(-0.2, 0.2, 9)  # rad
SEARCH_TIE = 0.05  # of fit per metre or radian, so that among equal poses the one nearest to the guess wins


class Match(NamedTuple):
    pose: Pose
    fit: float  # 1 if every return lies on a wall, 0 if none does


def match(walls: Walls, guess: Pose, points: Floats) -> Match:
    """Gauss-Newton on the returns' distances to the walls, for a guess within about 10 cm.

    `points` is [return, xy] in the base frame.
    """
    points, pose = _thinned(points, BEAMS), np.array(guess)
    for tolerance in TOLERANCES:
        placed = moved(_as_pose(pose), points)
        misses, slopes = walls.distance_and_slope(placed)
        arms = placed - pose[:2]
        # A return that has slipped past the middle of a thin wall would be pulled onto its far face.
        faces_lidar = (slopes * arms).sum(axis=1) < 0
        weights = faces_lidar * _closeness(misses, tolerance) ** 2
        jacobian = np.column_stack([slopes, arms[:, 0] * slopes[:, 1] - arms[:, 1] * slopes[:, 0]])
        hessian = (jacobian.T * weights) @ jacobian + GUESS_WORTH * np.eye(3)
        gradient = jacobian.T @ (weights * misses) + GUESS_WORTH * (pose - guess)
        pose -= np.linalg.solve(hessian, gradient)
    found = _as_pose(pose)
    return Match(found, float(_closeness(walls.distance(*moved(found, points).T), FITS).mean()))


def search(walls: Walls, guess: Pose, points: Floats) -> Match:
    """As `match`, from the best of a grid of poses, for a guess within about 25 cm and 0.25 rad."""
    grid = np.meshgrid(SEARCH_SHIFTS, SEARCH_SHIFTS, SEARCH_TURNS)
    offsets = np.stack(grid, axis=-1).reshape(-1, 3)
    x, y, yaw = (offsets + guess).T[..., None]
    ends = x + 1j * y + np.exp(1j * yaw) * (_thinned(points, SEARCH_BEAMS) @ (1, 1j))
    fits = _closeness(walls.distance(ends.real, ends.imag), SEARCH_TOLERANCE).mean(axis=1)
    best = np.argmax(fits - SEARCH_TIE * np.linalg.norm(offsets, axis=1))
    return match(walls, _as_pose(offsets[best] + guess), points)


def _closeness(misses: Floats, tolerance: float) -> Floats:
    return np.asarray(1 / (1 + (misses / tolerance) ** 2))


def _thinned(points: Floats, count: int) -> Floats:
    return points[:: max(round(len(points) / count), 1)]


def _as_pose(values: Floats) -> Pose:
    x, y, yaw = values.tolist()
    return x, y, wrap(yaw)
