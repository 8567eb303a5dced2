"""How the libraries' threads wait. It must be set before numpy, Numba or torch loads."""

import os


def share_the_cores() -> None:
    """A thread that spins while it waits stalls training whenever another program holds a core."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "600")  # about the gap between two of torch's operations
