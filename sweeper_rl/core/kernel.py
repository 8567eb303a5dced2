"""The Numba decorators, with a cache that notices changes in imported modules."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from pydantic import BaseModel

from sweeper_rl.core.types import Records

Function = TypeVar("Function", bound=Callable[..., Any])
prange: Callable[[int], range] = numba.prange

_ROOT = Path(__file__).resolve().parents[2]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sweeper_rl"
_FAST_MATH = {"contract", "arcp", "nsz", "afn"}  # not `ninf` or `nnan`: scans hold infinities


@cache
def _fingerprint(module: str) -> str:
    """Numba checks only a kernel's own file, and would serve stale code after a helper elsewhere changed."""
    source = _source_file(module).read_text(encoding="utf-8")
    # The config reaches kernels only as records, whose types Numba checks by itself.
    imported = re.findall(r"^from (sweeper_rl\.(?!config\b)[\w.]+) import", source, re.MULTILINE)
    parts = [source, str(numba.config.BOUNDSCHECK), *map(_fingerprint, imported)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def _source_file(module: str) -> Path:
    path = _ROOT.joinpath(*module.split("."))
    if path.is_dir():
        # Through a package, the fingerprint would miss the module that holds the helper.
        raise ImportError(f"kernels depend on `from {module} import ...`; import from the module inside that package")
    return path.with_suffix(".py")


def _compile(function: Function, **options: Any) -> Function:
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(users_folder or _CACHE) / _fingerprint(function.__module__))
    try:
        jit = numba.njit(cache=True, error_model="numpy", fastmath=_FAST_MATH, **options)
        return cast(Function, jit(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing. It is inlined into its callers, with no reference counting."""
    return _compile(function, _nrt=False, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that makes arrays of its own."""
    return _compile(function)


def parallel_kernel(function: Function) -> Function:
    """Compile a function whose `prange` loop runs on every core."""
    return _compile(function, parallel=True)


@intrinsic
def _count_bits(_context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _target, builder, _signature, arguments: builder.ctpop(arguments[0])


count_bits: Callable[[Any], int] = _count_bits  # of a uint64, inside kernels only


@kernel
def clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def core_count(wanted: int = 0) -> int:
    """As many as are wanted, up to all of them; all for 0."""
    cores = int(numba.config.NUMBA_NUM_THREADS)
    return min(wanted or cores, cores)


def use_threads(count: int) -> int:
    """Limit the calling thread's kernels to `count` cores, or all of them for 0. Returns the number in use."""
    count = core_count(count)
    numba.set_num_threads(count)
    return count


@contextmanager
def one_thread() -> Iterator[None]:
    """For one robot's job. Its kernels are short, so on a busy machine several threads mostly wait for each other."""
    before = numba.get_num_threads()
    use_threads(1)
    try:
        yield
    finally:
        use_threads(before)


def as_record(*sections: BaseModel) -> Records:
    """Config sections' numbers as a one-element record array, which kernels can read."""
    fields = {name: value for section in sections for name, value in section if isinstance(value, int | float)}
    dtype = np.dtype([(name, type(value)) for name, value in fields.items()], align=True)
    return np.array([tuple(fields.values())], dtype)
