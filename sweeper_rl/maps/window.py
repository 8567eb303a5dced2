"""A rectangle of cells or tiles. A change to a large map is worked out only in the window around it."""

from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Array, Bools


class Window(NamedTuple):
    """It indexes a [row, column] array."""

    rows: slice
    columns: slice

    @classmethod
    def whole(cls, array: Array) -> "Window":
        return cls(slice(0, array.shape[0]), slice(0, array.shape[1]))

    @classmethod
    def around(cls, mask: Bools) -> "Window | None":
        """None if nothing is set."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            return None
        return cls(slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1))

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Window":
        """On every side, as far as an array of this shape allows."""
        spans = zip(self, shape[:2], strict=True)
        return Window(*(slice(max(span.start - margin, 0), min(span.stop + margin, size)) for span, size in spans))

    def joined(self, other: "Window | None") -> "Window":
        """The least window that holds both."""
        pairs = zip(self, other or self, strict=True)
        return Window(*(slice(min(one.start, two.start), max(one.stop, two.stop)) for one, two in pairs))

    def overlap(self, other: "Window") -> "Window | None":
        pairs = zip(self, other, strict=True)
        both = Window(*(slice(max(one.start, two.start), min(one.stop, two.stop)) for one, two in pairs))
        return both if all(span.start < span.stop for span in both) else None

    def finer(self, factor: int) -> "Window":
        """From tiles to their cells."""
        return Window(*(slice(span.start * factor, span.stop * factor) for span in self))

    def coarser(self, factor: int) -> "Window":
        """From cells to the tiles that hold them."""
        return Window(*(slice(span.start // factor, -(-span.stop // factor)) for span in self))

    def within(self, outer: "Window") -> "Window":
        """The same cells, in an array that was cut out by `outer`."""
        pairs = zip(self, outer, strict=True)
        return Window(*(slice(span.start - whole.start, span.stop - whole.start) for span, whole in pairs))

    def placed_in(self, outer: "Window") -> "Window":
        """The opposite of `within`."""
        pairs = zip(self, outer, strict=True)
        return Window(*(slice(span.start + whole.start, span.stop + whole.start) for span, whole in pairs))
