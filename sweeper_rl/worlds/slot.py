"""One robot of a world, as if it were the only one."""

from typing import Any

PER_ROBOT = "frames", "truth", "bodies", "situations", "points", "scans", "scan_age", "encoders", "physics"


class Slot:
    """It has the world's attributes. Those with a row for each robot have only this one's, in row 0."""

    def __init__(self, world: Any, slot: int) -> None:
        self._world, self._slot = world, slot

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._world, name)
        return value[self._slot : self._slot + 1] if name in PER_ROBOT else value
