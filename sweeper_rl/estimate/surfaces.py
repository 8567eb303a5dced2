"""The surfaces that a mapper has seen, for matching the next scan to. They are finer than its pixels."""

import math

import numpy as np

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Array, Floats, Record, Records
from sweeper_rl.estimate.occupancy import RESOLUTION, Occupancy
from sweeper_rl.estimate.overlap import NOT_SEEN

FITTED = 2.5  # spreads around the nearest piece of surface, within which a line is fitted
LEAST_RETURNS = 0.5
ENOUGH_RETURNS = 50.0  # more give a pixel no more weight
OTHER_FACE = -0.3  # the cosine between two directions of view, below which they are of different faces
LIKE_A_POINT = 0.15  # pixels², the variance that a lone return is given across the line of sight


class SeenSurfaces:
    def __init__(self, occupancy: Occupancy, x: float, y: float, within: float, spread: float) -> None:
        """As they would look from this place.

        A return that is not `within` so many metres of one has none. Each is smoothed over `spread` metres.
        """
        self._within, self._spread = within / RESOLUTION, spread / RESOLUTION
        self._pixels, self._corner = occupancy.pixels, complex(*occupancy.origin)
        self._viewpoint = (complex(x, y) - self._corner) / RESOLUTION

    def distance_and_slope(self, points: Array) -> tuple[Floats, Array]:
        """As `Walls` has it."""
        distances, slopes = np.full(len(points), NOT_SEEN / RESOLUTION), np.zeros(len(points), complex)
        places = (points - self._corner) / RESOLUTION
        _measure(distances, slopes, self._pixels, places, self._viewpoint, self._within, self._spread)
        return distances * RESOLUTION, slopes


@kernel
def _measure(
    distances: Floats, slopes: Array, pixels: Records, points: Array, viewpoint: complex, within: float, spread: float
) -> None:
    """Lengths are in pixels."""
    rows, columns = pixels.shape
    reach = math.ceil(within)
    rim = reach + FITTED * spread + 3
    for k in range(len(points)):
        point = points[k]
        if not (rim < point.real < columns - rim and rim < point.imag < rows - rim):
            continue
        view = (viewpoint - point) / abs(viewpoint - point)
        gap, nearest = _nearest(pixels, point, view, reach)
        if gap < within:
            middle, normal = _fit_line(pixels, nearest, view, spread)
            distances[k], slopes[k] = ((point - middle) * normal.conjugate()).real, normal


@kernel
def _is_in_view(pixel: Record, view: complex) -> bool:
    facing = pixel.to_lidar_x * view.real + pixel.to_lidar_y * view.imag
    return bool(pixel.returns > LEAST_RETURNS and facing > OTHER_FACE)


@kernel
def _nearest(pixels: Records, point: complex, view: complex, reach: int) -> tuple[float, complex]:
    least, nearest = math.inf, point
    for row in range(int(point.imag) - reach, int(point.imag) + reach + 1):
        for column in range(int(point.real) - reach, int(point.real) + reach + 1):
            pixel = pixels[row, column]
            if _is_in_view(pixel, view):
                place = complex(column + pixel.x, row + pixel.y)
                square = (place.real - point.real) ** 2 + (place.imag - point.imag) ** 2
                if square < least:
                    least, nearest = square, place
    return math.sqrt(least), nearest


@kernel
def _fit_line(pixels: Records, around: complex, view: complex, spread: float) -> tuple[complex, complex]:
    """A point on the surface, and its normal toward the viewer."""
    total, first_moment, second_moment = 0.0, 0j, 0j
    reach = math.ceil(FITTED * spread)
    for row in range(int(around.imag) - reach, int(around.imag) + reach + 1):
        for column in range(int(around.real) - reach, int(around.real) + reach + 1):
            pixel = pixels[row, column]
            if _is_in_view(pixel, view):
                offset = complex(column + pixel.x, row + pixel.y) - around
                closeness = math.exp(-(offset.real**2 + offset.imag**2) / (2 * spread**2))
                weight = min(pixel.returns, ENOUGH_RETURNS) * closeness
                total += weight
                first_moment += weight * offset
                second_moment += weight * offset * offset
    mean = first_moment / total
    # The variance of complex numbers has twice the angle of the line that they lie along.
    variance = second_moment / total - mean * mean - LIKE_A_POINT * view * view
    along = math.atan2(variance.imag, variance.real) / 2
    normal = complex(-math.sin(along), math.cos(along))
    return around + mean, normal if (normal * view.conjugate()).real > 0 else -normal
