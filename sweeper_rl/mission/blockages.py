"""Coming back later. The robot forgets a blockage now and then, so that its routes lead there and it looks again."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.floor import SIDE, TILE
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.window import Window

THICKEST = 0.7  # m from a blockage to the floor on either side of it
IN_VIEW = 0.8  # m from the robot; there the lidar will tell by itself
PROVEN_WITHIN = 0.1  # m of the robot's centre
FIRST_WAIT, LONGEST_WAIT = 40.0, 320.0  # s; it doubles, so that a door which stays shut costs few trips
IDLE_WAIT = 15.0  # s, when there is nothing else to do
A_ROOM = 1.0  # m²; less gets one more look, but is not waited for


class Retries:
    """When to look at the blockages again."""

    def __init__(self) -> None:
        self.count = 0
        self._wait = FIRST_WAIT
        self._since: float | None = None

    def is_due(self, now: float, is_blocked: bool, is_idle: bool) -> bool:
        """If so, it is counted as done."""
        if not is_blocked or self._since is None or now < self._since:
            self._since = now
        if now - self._since < (IDLE_WAIT if is_idle else self._wait):
            return False
        self.count += 1
        self._since = now
        self._wait = min(2 * self._wait, LONGEST_WAIT)
        return True


class Patience:
    """How long a job that has nothing else to do waits for the floor that it put off."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._since: int | None = None  # in steps
        self._put_off_then = self._swept_then = 0.0

    def has_run_out(self, steps: int, put_off: float, swept: float = 0.0) -> bool:
        """Ask only while the job has nothing else to do. The areas are in m²."""
        one_has_opened = put_off < self._put_off_then - A_ROOM or swept > self._swept_then + A_ROOM
        if self._since is None or one_has_opened:
            self._since, self._put_off_then, self._swept_then = steps, put_off, swept
        robot = self._config.robot
        to_sweep_it = put_off / (robot.brush_width * robot.max_speed)
        seconds = max(self._config.job.wait_seconds, to_sweep_it) if put_off >= A_ROOM else 2 * IDLE_WAIT
        return (steps - self._since) * STEP > seconds


class Unproven:
    """The floor behind blockages that were forgotten. It does not count before the robot has been there to look."""

    def __init__(self, layers: LayeredMap) -> None:
        self._tiles = layers.cells.coarser(SIDE)
        self.tiles: Bools = np.zeros(self._tiles.shape, bool)

    def add(self, tiles: Bools) -> None:
        self.tiles |= tiles

    def visit(self, place: tuple[float, float]) -> bool:
        """Returns whether that proves any."""
        nearby = self._tiles.around(*place, PROVEN_WITHIN)
        if not self.tiles[nearby].any():
            return False
        parts, _ = ndimage.label(self.tiles)
        self.tiles &= ~np.isin(parts, parts[nearby])
        return True


def part_holding(tiles: Bools, tile: int) -> Bools:
    """Those of the tiles that are joined to one of them, which is given by its flat index."""
    parts, _ = ndimage.label(tiles, np.ones((3, 3)))
    return np.asarray(tiles & (parts == parts.flat[tile]))


def between_parts(one: Bools, other: Bools) -> Bools:
    """The tiles near both of two parts of the floor. All three are [row, column] over tiles."""
    size = 2 * round(THICKEST / TILE) + 1
    return np.asarray(ndimage.maximum_filter(one, size) & ndimage.maximum_filter(other, size))


def lies_on(layers: LayeredMap, tiles: Bools) -> Callable[[Floats], Bools]:
    """A test of whether each [place, xy] lies on one of these tiles."""
    return lambda places: tiles[layers.cells.coarser(SIDE).holding(places)]


def forget_blockage(layers: LayeredMap, blockage: Bools, robot_at: tuple[float, float]) -> None:
    """What the lidar has marked on these tiles."""
    if tiles := Window.around(blockage):
        cells = tiles.finer(SIDE)
        which = blockage[tiles].repeat(SIDE, axis=0).repeat(SIDE, axis=1)
        layers.obstacles.forget_seen(cells, which & (layers.cells.distances(cells, *robot_at) > IN_VIEW))
