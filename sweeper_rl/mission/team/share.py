"""One robot's share of the floor. To its driver, the others' shares look swept."""

import numpy as np

from sweeper_rl.core.types import Array, Ints
from sweeper_rl.maps.floor import count_cells
from sweeper_rl.maps.window import Window


class Share:
    """Arrays are [row, column] bits over tiles."""

    def __init__(self, bits: Array) -> None:
        self.bits = bits
        self._elsewhere = np.zeros_like(bits)  # unswept floor in the others' shares

    def count_elsewhere(self, unswept: Array) -> int:
        """How many of these cells are the others' to sweep."""
        self._elsewhere = unswept & ~self.bits
        return int(count_cells(self._elsewhere[self._elsewhere != 0]).sum())

    def swept_elsewhere(self, untouched: Array, tiles: Window | tuple[Ints, ...]) -> int:
        """How many of those have been swept on these tiles since they were last counted."""
        swept = self._elsewhere[tiles] & ~untouched[tiles]
        self._elsewhere[tiles] &= ~swept
        return int(count_cells(swept).sum())
