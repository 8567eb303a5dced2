"""The things that are not on the map. The lidar marks and clears them; what it cannot see is marked by touch."""

import numpy as np

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.clearance import ClearanceField
from sweeper_rl.maps.sight import Sight
from sweeper_rl.maps.window import Window

MARKING_RANGE = 2.0  # m; further off, the pose's error would smear a mark
CLEARING_RANGE = 3.0  # m
TRIMMING_RANGE = 1.2  # m
CLEARING_WIDTH = 0.05  # m to each side of a cell, within which every beam must pass it
CLEARING_DEPTH = 0.12  # m by which they must pass it
TRIMMING_DEPTH = 0.004  # m; a cell that the nearest beams pass by this much is noise before a face
OVERSTATED = 0.01  # m by which noise and the cells' size leave the marks before a face
# Each scan adds to a cell's evidence, or takes from it.
HIT, TRIMMED, CLEARED = 2, -3, -4
MARKED, MOST = 4, 8  # a cell is marked from the first on, until no evidence is left


class Obstacles:
    """Arrays are [row, column] over cells."""

    def __init__(self, cells: Cells, exact_within: float) -> None:
        self._cells = cells
        self._evidence = np.zeros(cells.shape, np.int8)
        self._seen: Bools = np.zeros(cells.shape, bool)
        self.felt: Bools = np.zeros(cells.shape, bool)
        nothing_near = np.broadcast_to(np.float32(np.inf), cells.shape)
        self.field = ClearanceField(np.ones(cells.shape, bool), nothing_near, exact_within)

    def see(self, sight: Sight, standing: Bools) -> None:
        """`standing` picks the returns that are neither of a mapped wall nor of something that moves."""
        hits = sight.returns[standing & (sight.ranges < MARKING_RANGE)]
        window = self._cells.around(*sight.place, CLEARING_RANGE)
        evidence = self._evidence[window]
        if not (len(hits) or evidence.any()):
            return
        rows, columns = np.nonzero(evidence)
        places = self._cells.centres(rows + window.rows.start, columns + window.columns.start)
        is_near = np.hypot(*(places - sight.place).T) < TRIMMING_RANGE
        trimmed = is_near & sight.passes(places, 0.0, TRIMMING_DEPTH, trust_silence=False)
        cleared = sight.passes(places, CLEARING_WIDTH, CLEARING_DEPTH)
        evidence[rows, columns] += np.where(cleared, CLEARED, TRIMMED * trimmed).astype(np.int8)
        self._evidence[self._cells.holding(hits)] += HIT

        evidence.clip(0, MOST, out=evidence)
        self._seen[window] = (evidence >= MARKED) | (self._seen[window] & (evidence > 0))
        self._redraw(window)

    def forget_seen(self, window: Window, which: Bools | bool = True) -> None:
        """The lidar will mark these cells of the window again if it finds them still blocked."""
        self._evidence[window][which] = 0
        self._seen[window][which] = False
        self._redraw(window)

    def set_felt(self, felt: Bools) -> None:
        """All that bumps and cliffs have shown so far."""
        changed = Window.around(felt != self.felt)
        self.felt = felt
        if changed:
            self._redraw(changed)

    def clearance_at(self, places: Floats) -> Floats:
        return np.asarray(self.field.metres[self._cells.holding(places)])

    def _redraw(self, window: Window) -> None:
        self.field.set_free(window, ~(self._seen[window] | self.felt[window]))
