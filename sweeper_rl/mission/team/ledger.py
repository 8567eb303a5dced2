"""What the team has swept, as far as this robot knows, and what of it a teammate has yet to hear.

A cell can only go from unswept to swept, so merging is a bitwise AND: the order does not matter, and nor does a repeat.
"""

from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Array, Ints

CATCH_UP_TILES = 1500  # in one message, unless a single page has more


class Page(NamedTuple):
    """The tiles that changed after one page number, up to another."""

    after: int
    until: int
    tiles: Ints
    untouched: Array


class Ledger:
    def __init__(self, tile_count: int) -> None:
        self.number = 0  # of the last page
        self.untouched = np.full(tile_count, ~np.uint64(0))
        self._changed_on = np.zeros(tile_count, np.int32)  # page numbers

    def turn_page(self, untouched: Array) -> Page:
        """What this robot has swept since the last page, given all its tiles' bits. Teammates tell their own work."""
        tiles = np.flatnonzero(self.untouched & ~untouched.ravel())
        self.merge(tiles, untouched.ravel()[tiles])
        self.number += 1
        return Page(self.number - 1, self.number, tiles, self.untouched[tiles])

    def merge(self, tiles: Ints, untouched: Array) -> None:
        is_news = (self.untouched[tiles] & ~untouched) != 0
        self.untouched[tiles] &= untouched
        self._changed_on[tiles[is_news]] = self.number + 1

    def since(self, number: int) -> Page:
        """For a teammate that has missed pages. It holds the work of others too, who may be gone by now."""
        counts = np.bincount(self._changed_on, minlength=self.number + 1)[number + 1 : self.number + 1]
        pages = max(int(np.searchsorted(counts.cumsum(), CATCH_UP_TILES, side="right")), 1)
        tiles = np.flatnonzero((self._changed_on > number) & (self._changed_on <= number + pages))
        return Page(number, number + pages, tiles, self.untouched[tiles])
