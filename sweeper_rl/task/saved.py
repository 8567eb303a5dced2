"""Coverage on disk, so that a job can carry on after a restart."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sweeper_rl.core.floor import Floor
from sweeper_rl.core.types import Array
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing

COVERAGE_VERSION = 1


def save_coverage(path: Path, floor: Floor, unswept: Array) -> None:
    """`unswept` is the tiles' bits."""
    tensors = {"floor": np.ascontiguousarray(floor.bits), "origin": np.array(floor.origin), "unswept": unswept}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"version": str(COVERAGE_VERSION)}))


def load_coverage(path: Path, floor: Floor) -> Array:
    try:
        with safe_open(path, "numpy") as file:
            check_version((file.metadata() or {})["version"], COVERAGE_VERSION, path)
            bits, origin, unswept = map(file.get_tensor, ("floor", "origin", "unswept"))
    except (SafetensorError, OSError, KeyError) as error:
        raise UserError(f"cannot read saved coverage {path} ({error}); check it, or start without `resume`") from None
    if not (np.array_equal(bits, floor.bits) and np.allclose(origin, floor.origin, atol=1e-3)):
        raise UserError(f"{path} was saved on another floor; use its map and robot, or start without `resume`")
    return np.asarray(unswept)
