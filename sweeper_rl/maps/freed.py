"""The floor that the map calls furniture, and that the lidar finds free today."""

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Bools
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import BORDER, TILE
from sweeper_rl.maps.sight import Sight
from sweeper_rl.maps.window import Window

DEEPEST = 1.2  # m from the mapped floor, so that an open front door is no way out
RANGE = 1.6  # m; further off, a chair leg can hide between two beams
WIDTH = 0.08  # m to each side of a patch's centre, within which every beam must pass: more than a map is off
DEPTH = 0.1  # m by which they must pass it
SPREAD = 2  # patches around one that is seen through, which are freed with it: the lidar marks what is left of them
SCANS = 4  # in a row that see through a patch


class FreedFloor:
    """Arrays are [row, column] over patches of a few cells. Should the furniture return, it is an obstacle."""

    def __init__(self, patches: Cells, has_wall: Bools) -> None:
        self._patches = patches
        self.freed: Bools = np.zeros(patches.shape, bool)
        rim = round(BORDER * TILE / patches.side)
        self._may_be_freed = has_wall & (ndimage.distance_transform_edt(has_wall) * patches.side <= DEEPEST)
        self._may_be_freed[:rim] = self._may_be_freed[-rim:] = False
        self._may_be_freed[:, :rim] = self._may_be_freed[:, -rim:] = False
        self._unseen = self._may_be_freed.copy()
        self._passes = np.zeros(patches.shape, np.uint8)

    def see(self, sight: Sight) -> Window | None:
        """Returns the window of the patches that this scan has freed."""
        window = self._patches.around(*sight.place, RANGE + SPREAD * self._patches.side)
        candidates = self._unseen[window] & (self._patches.distances(window, *sight.place) < RANGE)
        rows, columns = np.nonzero(candidates)
        places = self._patches.centres(rows + window.rows.start, columns + window.columns.start)
        passes = self._passes[window]
        passes[candidates] = (passes[candidates] + 1) * sight.passes(places, WIDTH, DEPTH, trust_silence=False)
        seen_through = candidates & (passes >= SCANS)
        if not seen_through.any():
            return None
        self._unseen[window] &= ~seen_through
        newly_freed = ndimage.maximum_filter(seen_through, 2 * SPREAD + 1) & self._may_be_freed[window]
        self.freed[window] |= newly_freed
        changed = Window.around(newly_freed)
        return changed.placed_in(window) if changed else None
