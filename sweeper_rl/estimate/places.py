"""The places on a whole map from which a scan could have been taken, by trying every square and every heading."""

import math
from collections.abc import Generator

import numpy as np

from sweeper_rl.core.types import Array, Floats, Pose
from sweeper_rl.estimate.overlap import spread_out
from sweeper_rl.estimate.walls import Walls

SQUARE = 0.1  # m
HEADINGS = np.linspace(-math.pi, math.pi, 120, endpoint=False)
REACH = 6.0  # m; a return from further off would move by several squares from one heading to the next
RETURNS = 50  # each gives up to 5 votes, and their sum must fit in a byte
END_VOTES = (0.07, 0.12, 0.18)  # m from a wall; a return gets a vote for each that it is within
CLEAR_VOTES = 2  # for a beam that is over floor part of the way along
PARTS_OF_THE_WAY = (0.4, 0.75)  # beams take turns
LEAST_ROOM = 0.05  # m from a wall, for the robot's middle
BEST_SQUARES = 40  # kept for each heading
DISTINCT = 0.3  # m or rad between two places
SLICE = 60_000_000  # votes between two pauses, which take some milliseconds
CALL = 30_000  # votes that take as long as a call to NumPy does
ROWS_AT_ONCE = 100


class PlaceSearch:
    """Each return votes for all the squares at once, as a shifted copy of the map is added to their sums."""

    def __init__(self, walls: Walls) -> None:
        left, right, bottom, top = walls.extent
        self._x, self._y = np.arange(left, right, SQUARE), np.arange(bottom, top, SQUARE)
        self._rim = math.ceil(REACH / SQUARE)
        bands = np.array_split(self._y, math.ceil(len(self._y) / ROWS_AT_ONCE))  # to spare memory
        distance = np.concatenate([walls.distance(*np.meshgrid(self._x, band)).astype(np.float32) for band in bands])
        near = np.sum([np.abs(distance) < limit for limit in END_VOTES], axis=0, dtype=np.uint8)
        self._end_votes = np.pad(near, self._rim)
        self._clear_votes = np.pad(CLEAR_VOTES * (distance > -SQUARE / 4).astype(np.uint8), self._rim)
        self._has_room = distance > LEAST_ROOM

    def best(self, points: Floats, count: int) -> Generator[None, None, list[Pose]]:
        """Up to `count` distinct poses, the best first, each good to about 10 cm. It yields between slices of work."""
        ends = spread_out(points[np.hypot(*points.T) < REACH], RETURNS) @ (1, 1j)
        on_the_way = ends * np.resize(PARTS_OF_THE_WAY, len(ends))
        found, work = [], 0
        for heading in HEADINGS.tolist():
            votes = np.zeros(self._has_room.shape, np.uint8)
            self._add(votes, self._end_votes, ends * np.exp(1j * heading))
            self._add(votes, self._clear_votes, on_the_way * np.exp(1j * heading))
            found.append(self._leaders(votes * self._has_room, heading))
            work += 2 * len(ends) * (votes.size + CALL)
            if work >= SLICE:
                work = 0
                yield
        return _distinct(np.concatenate(found), count)

    def _add(self, votes: Array, field: Array, offsets: Array) -> None:
        height, width = votes.shape
        shifts = np.rint(np.column_stack([offsets.imag, offsets.real]) / SQUARE).astype(int) + self._rim
        for row, column in shifts.tolist():
            votes += field[row : row + height, column : column + width]

    def _leaders(self, votes: Array, heading: float) -> Floats:
        """[square, (votes, x, y, yaw)]"""
        squares = np.flatnonzero(votes > 0.75 * votes.max())
        squares = squares[np.argsort(votes.take(squares), kind="stable")[-BEST_SQUARES:]]
        rows, columns = np.unravel_index(squares, votes.shape)
        return np.column_stack([votes.take(squares), self._x[columns], self._y[rows], np.full(len(squares), heading)])


def _distinct(leaders: Floats, count: int) -> list[Pose]:
    poses = leaders[np.argsort(-leaders[:, 0], kind="stable"), 1:]
    kept: list[Pose] = []
    while len(poses) and len(kept) < count:
        x, y, yaw = poses[0].tolist()
        kept.append((x, y, yaw))
        is_elsewhere = np.hypot(poses[:, 0] - x, poses[:, 1] - y) > DISTINCT
        poses = poses[is_elsewhere | (np.cos(poses[:, 2] - yaw) < math.cos(DISTINCT))]
    return kept
