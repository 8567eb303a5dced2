"""Coverage on disk, so that a job can carry on after a restart."""

from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.tensor_file import TensorFormat
from sweeper_rl.core.types import Array, Floats
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import Floor

COVERAGE = TensorFormat("coverage", 2, "check the path, or start without `resume`")


class SavedCoverage(NamedTuple):
    untouched: Array  # the tiles' bits, set for every cell that the roller has not passed, floor or not
    offsets: Floats | None  # of the measured walls
    finished: bool | None  # None in version 1, which did not say
    swept_at: datetime  # when the robot last swept new floor


def save_coverage(path: Path, mapped: Floor, saved: SavedCoverage, map_fingerprint: str = "") -> None:
    """The floor as mapped is stored too, so that the file is never taken for another home's.

    With the map's fingerprint, it still serves after a keep-out zone has changed that floor.
    """
    tensors = {"floor": mapped.bits, "origin": np.array(mapped.origin), "untouched": saved.untouched}
    if saved.offsets is not None:
        tensors["offsets"] = saved.offsets
    path.parent.mkdir(parents=True, exist_ok=True)
    facts = {"finished": str(bool(saved.finished)), "swept_at": saved.swept_at.isoformat(), "map": map_fingerprint}
    COVERAGE.write(path, tensors, facts)


def load_coverage(path: Path, mapped: Floor, map_fingerprint: str = "") -> SavedCoverage:
    with COVERAGE.reading(path) as (tensors, metadata):
        same_place = np.allclose(tensors["origin"], mapped.origin, atol=1e-3)
        same_map = map_fingerprint and metadata.get("map") == map_fingerprint
        if not (same_map or (same_place and np.array_equal(tensors["floor"], mapped.bits))):
            raise UserError(f"{path} was saved on another floor; use its map and robot, or start without `resume`")
        if "unswept" in tensors:  # version 1, whose only date is the file's own
            untouched = tensors["unswept"].reshape(mapped.bits.shape) | ~mapped.bits
            return SavedCoverage(untouched, None, None, datetime.fromtimestamp(path.stat().st_mtime, timezone.utc))
        return SavedCoverage(
            untouched=tensors["untouched"].reshape(mapped.bits.shape),
            offsets=tensors.get("offsets"),
            finished=metadata["finished"] == "True",
            swept_at=datetime.fromisoformat(metadata["swept_at"]),
        )
