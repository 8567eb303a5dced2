"""Keeps a node that runs for hours from holding memory that it needed only once."""

import ctypes
import gc
from contextlib import suppress

RELEASE_EVERY = 5.0  # s
_is_collection_due = False


def settle() -> None:
    """Call it once a node is ready. Python's collector then skips all that was loaded, which takes it 0.1 s a time."""
    gc.collect()
    gc.freeze()
    release()


def collect() -> None:
    """A past job's grids lie in reference cycles, and Python would get round to them only many jobs later."""
    gc.collect()
    release()


def collect_soon() -> None:
    """At the next `release`, by when the last holder of the old grids has let go of them."""
    global _is_collection_due
    _is_collection_due = True


def release() -> None:
    """Hand freed memory back to the system. Reading a large map frees tens of MB, and the C library would keep them."""
    global _is_collection_due
    if _is_collection_due:
        _is_collection_due = False
        gc.collect()
    with suppress(AttributeError):  # only glibc has the function
        ctypes.CDLL(None).malloc_trim(0)
