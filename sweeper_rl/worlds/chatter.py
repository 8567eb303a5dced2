"""Dropping the routine lines that PyBullet's C code prints. Every other line still comes through."""

import ctypes
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STDOUT, STDERR = 1, 2

# How those lines begin, as extended regular expressions.
ROUTINE = (
    "pybullet build time",
    # As its window opens.
    "startThreads creating",
    "start(ing|ed) thread",
    "argc ?=",
    r"argv\[",
    "(ExampleBrowser|Motion)ThreadFunc",
    "X11 functions dynamically loaded",
    "(Creating context|Created GL |Direct GLX rendering context|Making context current)",
    "GL_(VENDOR|RENDERER|VERSION|SHADING_LANGUAGE_VERSION)=",
    r"pthread_getconcurrency\(\)=",
    "(Version|Vendor|Renderer|ven) = ",
    "Workaround for some crash in the Intel OpenGL driver",
    "b3Printf: Selected demo",
    # As it closes.
    "numActiveThreads",
    "stopping threads",
    "Thread with taskId",
    "Thread TERMINATED",
    "destroy (main )?semaphore",
    "(main )?semaphore destroyed",
    "finished$",
    "btShutDownExampleBrowser",
)

_redirecting = threading.RLock()  # file descriptors belong to the whole process


@contextmanager
def without_chatter() -> Iterator[None]:
    """Filter standard output and standard error for the length of the block."""
    with _redirecting, _filtered(STDOUT), _filtered(STDERR):
        yield


@contextmanager
def _filtered(descriptor: int) -> Iterator[None]:
    """The filter is a process, because PyBullet may print an error and end ours, as when it finds no display."""
    if not (shutil.which("grep") and _is_open(descriptor)):
        yield
        return
    pattern = f"^({'|'.join(ROUTINE)})"
    grep = subprocess.Popen(
        ["grep", "--text", "--line-buffered", "--invert-match", "--extended-regexp", pattern],
        stdin=subprocess.PIPE,
        stdout=descriptor,
        start_new_session=True,  # out of reach of Ctrl-C; it ends with its input
    )
    assert grep.stdin
    original = os.dup(descriptor)
    os.dup2(grep.stdin.fileno(), descriptor)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)  # C holds back what it prints to a pipe
        os.dup2(original, descriptor)
        os.close(original)
        grep.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # a process that another thread started may hold the pipe open
            grep.wait(timeout=2)


def _is_open(descriptor: int) -> bool:
    """False also for a stream that was closed at the start, and whose number some file of ours has taken since."""
    try:
        return os.get_inheritable(descriptor)
    except OSError:
        return False
