"""Names for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Record = Any  # one element of a structured array; kernels read its fields as attributes
Records = Any  # a structured array
Pose = tuple[float, float, float]  # x, y, yaw
ORIGIN: Pose = (0.0, 0.0, 0.0)
