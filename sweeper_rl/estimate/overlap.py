"""Comparing poses and scans with each other, with no map. A robot that was not carried sees what it saw just before."""

import math

import numpy as np

from sweeper_rl.core.geometry import between, moved
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Floats, Pose
from sweeper_rl.estimate.matching import settle

SPACING = 0.1  # m
COMPARED, COMPARED_WITH = 60, 240  # returns, at most
SAME = 0.06  # m between two returns from one surface
SAME_PER_METRE = 0.03  # more, since beams spread and headings are a little off
NEIGHBOUR = 3  # returns to each side, which give a surface its direction
PIECE = 0.25  # m from a return, within which its surface is taken to run on
NOT_SEEN = 10.0  # m, the distance of any other place


def apart(one: Pose, other: Pose) -> float:
    """A radian counts as a metre."""
    return math.hypot(*between(one, other))


def spread_out(points: Floats, most: int) -> Floats:
    """About one return for each 10 cm of surface, so that a leg beside the robot counts for less than a far wall."""
    squares = np.floor(points / SPACING) @ (1, 1j)
    kept = np.sort(np.unique(squares, return_index=True)[1])
    return _at_most(points[kept], most)


def overlap(earlier: PlacedScan, later: PlacedScan) -> float:
    """The share of the later scan's surfaces that the earlier one saw too. Both poses are in one frame."""
    seen = moved(between(later.pose, earlier.pose), _at_most(earlier.points, COMPARED_WITH)) @ (1, 1j)
    returns = spread_out(later.points, COMPARED) @ (1, 1j)
    if not (len(seen) and len(returns)):
        return 0.0
    gaps = np.sqrt(_squared_gaps(returns, seen).min(axis=1))
    return float(np.mean(gaps < SAME + SAME_PER_METRE * np.abs(returns)))


def aligned(earlier: PlacedScan, later: PlacedScan) -> Pose:
    """The later scan's pose, mended so that it lies on the earlier one. Wheels alone soon lose the heading."""
    points = spread_out(later.points, COMPARED)
    if not len(points) or len(earlier.points) <= 2 * NEIGHBOUR:
        return later.pose
    return settle(_Outline(earlier), later.pose, points)


class _Outline:
    """The surfaces that one scan saw: a short straight piece through each return."""

    def __init__(self, scan: PlacedScan) -> None:
        self._returns = moved(scan.pose, _at_most(scan.points, COMPARED_WITH)) @ (1, 1j)
        along = np.roll(self._returns, -NEIGHBOUR) - np.roll(self._returns, NEIGHBOUR)
        normals = 1j * np.exp(1j * np.angle(along))
        to_lidar = complex(*scan.pose[:2]) - self._returns
        self._normals = normals * np.sign((normals.conj() * to_lidar).real)

    def distance_and_slope(self, points: Array) -> tuple[Floats, Array]:
        nearest = _squared_gaps(points, self._returns).argmin(axis=1)
        offsets, normals = points - self._returns[nearest], self._normals[nearest]
        return np.where(np.abs(offsets) < PIECE, (offsets * normals.conj()).real, NOT_SEEN), normals


def _squared_gaps(points: Array, others: Array) -> Floats:
    """[point, other]"""
    return np.asarray((points.real[:, None] - others.real) ** 2 + (points.imag[:, None] - others.imag) ** 2)


def _at_most(points: Floats, count: int) -> Floats:
    return points if len(points) <= count else points[np.arange(count) * len(points) // count]
