"""Growing a mask by a disc. It works on packed bits, as a large map has tens of millions of cells."""

import numpy as np

from sweeper_rl.core.types import Array, Bools

_ONE, _LAST = np.uint64(1), np.uint64(63)


def dilate(mask: Bools, quarter: Bools) -> Bools:
    """`quarter` is the disc's cells by [rows, columns] away from its centre."""
    rows, columns = mask.shape
    packed = np.packbits(mask, axis=1, bitorder="little")
    words = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view("<u8")
    grown = np.zeros_like(words)
    widened_by = 0
    widths = quarter.sum(axis=1).tolist()
    # From the disc's narrowest row to its widest, so that each row widens the last one's mask further.
    for away, width in reversed(list(enumerate(widths))):
        while widened_by < width - 1:
            words = _widened(words)
            widened_by += 1
        if width and away < rows:
            grown[away:] |= words[: rows - away]
            grown[: rows - away] |= words[away:]
    return np.unpackbits(grown.view(np.uint8), axis=1, count=columns, bitorder="little").view(bool)


def _widened(words: Array) -> Array:
    """By one cell to the left and to the right."""
    wider = words | words << _ONE | words >> _ONE
    wider[:, 1:] |= words[:, :-1] >> _LAST
    wider[:, :-1] |= words[:, 1:] << _LAST
    return np.asarray(wider)
