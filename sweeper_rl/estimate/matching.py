"""Scan matching: the pose, near a guess, at which a scan lies best on the map's walls."""

import cmath
from typing import NamedTuple, Protocol

import numpy as np

from sweeper_rl.core.geometry import moved, wrap
from sweeper_rl.core.types import Array, Floats, Pose
from sweeper_rl.estimate.walls import Walls

BEAMS = 180  # of a scan, about
TOLERANCES = 0.12, 0.06, 0.04, 0.04  # m in each round: a return much further from a wall is of something else
GUESS_WORTH = 2.0  # returns; it holds the pose in a direction that no wall fixes, as along a bare corridor
GUESS_HESSIAN = GUESS_WORTH * np.eye(3)
FITS = 0.04  # m from a wall, the scale on which a return counts toward the fit

SEARCH_BEAMS = 60
SEARCH_TOLERANCE = 0.06  # m
SEARCH_SHIFTS = np.linspace(-0.2, 0.2, 9)  # m
SEARCH_TURNS = np.linspace(-0.2, 0.2, 9)  # rad
SEARCH_TIE = 0.05  # of fit per metre or radian, so that among equal poses the one nearest to the guess wins


class Match(NamedTuple):
    pose: Pose
    fit: float  # 1 if every return lies on a wall, 0 if none does


class Surfaces(Protocol):
    """What a scan is matched to: the map's walls, or an earlier scan."""

    def distance_and_slope(self, points: Array) -> tuple[Floats, Array]: ...


def settle(
    surfaces: Surfaces, guess: Pose, points: Floats, tolerances: tuple[float, ...] = TOLERANCES, most_beams: int = BEAMS
) -> Pose:
    """Gauss-Newton on the returns' distances to the surfaces, for a guess within about 10 cm.

    `points` is [return, xy] in the base frame.
    """
    beams, pose = _thinned(points, most_beams) @ (1, 1j), np.array(guess)
    for tolerance in tolerances:
        arms = beams * cmath.exp(1j * pose[2])
        misses, slopes = surfaces.distance_and_slope(arms + complex(pose[0], pose[1]))
        leverage = arms.conj() * slopes  # the dot product, plus i times the cross product
        # A return that has slipped past the middle of a thin wall would be pulled onto its far face.
        faces_lidar = leverage.real < 0
        jacobian = np.array([slopes.real, slopes.imag, leverage.imag])
        weighted = jacobian * (faces_lidar * _closeness(misses, tolerance) ** 2)
        gradient = weighted @ misses + GUESS_WORTH * (pose - guess)
        pose -= np.linalg.solve(weighted @ jacobian.T + GUESS_HESSIAN, gradient)
    return _as_pose(pose)


def rated(walls: Walls, pose: Pose, points: Floats) -> Match:
    """How well the scan fits the map from just this pose."""
    misses = walls.distance(*moved(pose, _thinned(points, BEAMS)).T)
    return Match(pose, float(_closeness(misses, FITS).mean()))


def match(walls: Walls, guess: Pose, points: Floats) -> Match:
    return rated(walls, settle(walls, guess, points), points)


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
