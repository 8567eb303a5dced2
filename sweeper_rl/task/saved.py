"""Coverage on disk, so that a job can carry on after a restart."""

from pathlib import Path

import numpy as np

from sweeper_rl.core.floor import Floor
from sweeper_rl.core.tensor_file import TensorFormat
from sweeper_rl.core.types import Array
from sweeper_rl.errors import UserError

COVERAGE = TensorFormat("coverage", 1, "check the path, or start without `resume`")


def save_coverage(path: Path, floor: Floor, unswept: Array) -> None:
    """`unswept` is the tiles' bits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    COVERAGE.write(path, {"floor": floor.bits, "origin": np.array(floor.origin), "unswept": unswept}, {})


def load_coverage(path: Path, floor: Floor) -> Array:
    with COVERAGE.reading(path) as (saved, _):
        if not (np.array_equal(saved["floor"], floor.bits) and np.allclose(saved["origin"], floor.origin, atol=1e-3)):
            raise UserError(f"{path} was saved on another floor; use its map and robot, or start without `resume`")
        return np.asarray(saved["unswept"].reshape(floor.bits.shape) & floor.bits)
