"""How far each pixel is from a wall's face."""

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Bools, Floats


def signed_distance(free: Bools, resolution: float) -> Floats:
    """Metres from each [row, column] pixel's centre: positive on the floor, and negative inside a wall."""
    to_wall, to_floor = ndimage.distance_transform_edt(free), ndimage.distance_transform_edt(~free)
    return np.asarray(np.where(free, to_wall - 0.5, 0.5 - to_floor) * resolution)
