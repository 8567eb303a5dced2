"""The corners that the robot could be shut into, by someone who walks there and then waits for it to make way.

People and pets keep to their ways. So the robot notes where they turn back, and sweeps such corners last.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.layers import Detour, Disc, LayeredMap
from sweeper_rl.mission.movers import Turn

REACH = 1.6  # m around a turn
STRIDE = 2  # cells of the map to one of the grid that is searched
APPROACH = np.arange(0, 1.01, 0.1)  # m before the turn, where the mover is tried
OUT_OF_THE_WAY = 0.09  # m between the robot and a mover, for it to pass
IN_FRONT = 0.15  # m ahead of a mover's centre
SAME_TURN = 0.2  # m
SPACING = 0.1  # m between the discs that stand for a trap
DISC_RADIUS = 0.02  # m
WELL_CLEAR = 0.15  # m from the body to a trap, before routes are kept out of it


class Traps:
    def __init__(self, layers: LayeredMap, radius: float) -> None:
        """`radius` is the robot's."""
        self._layers, self._radius = layers, radius
        self._turns: list[Turn] = []
        self._found: list[Floats] = []  # each [place, xy]; the robot is still too near to these
        self._avoided: list[Floats] = []

    def note(self, turns: list[Turn], robot_at: tuple[float, float]) -> None:
        for turn in turns:
            if all(math.dist(turn.disc[:2], known.disc[:2]) > SAME_TURN for known in self._turns):
                self._turns.append(turn)
                self._found.append(self._shut_in_by(turn))
        found, self._found = self._found, []
        for trap in filter(len, found):
            is_clear = np.hypot(*(trap - robot_at).T).min() > self._radius + WELL_CLEAR
            (self._avoided if is_clear else self._found).append(trap)
        self._draw()

    def risk(self, is_in_the_way: Callable[[Floats], Bools] | None = None) -> bool:
        """Stop avoiding the traps that have such a [place, xy], or all. Returns whether there were any."""
        before = len(self._avoided)
        self._avoided = [trap for trap in self._avoided if is_in_the_way and not is_in_the_way(trap).any()]
        self._draw()
        return len(self._avoided) < before

    def _shut_in_by(self, turn: Turn) -> Floats:
        """The places from which the robot could neither get round the mover, nor out of its way."""
        cells = self._layers.cells
        rows, columns = (axis[::STRIDE, ::STRIDE] for axis in np.mgrid[cells.around(*turn.disc[:2], REACH)])
        places = cells.centres(rows.ravel(), columns.ravel()).reshape(*rows.shape, 2)
        fits = self._layers.allowed_room_in((rows, columns)) >= self._radius
        stands = turn.disc[:2] - np.outer(APPROACH, turn.heading)
        gaps = np.linalg.norm(places - stands[:, None, None], axis=-1) - turn.disc.radius - self._radius
        is_out_of_the_way = gaps.min(axis=0) > OUT_OF_THE_WAY

        shut_in = np.zeros_like(fits)
        for stand, gap in zip(stands, gaps, strict=True):
            regions, _ = ndimage.label(fits & (gap > 0), np.ones((3, 3)))
            has_no_way_out = (regions > 0) & ~np.isin(regions, regions[is_out_of_the_way])
            shut_in |= has_no_way_out & ((places - stand) @ turn.heading > IN_FRONT)
        return np.asarray(np.unique(np.round(places[shut_in] / SPACING), axis=0) * SPACING)

    def _draw(self) -> None:
        discs = [Disc(x, y, DISC_RADIUS) for trap in self._avoided for x, y in trap.tolist()]
        self._layers.set_detours(Detour.TRAP, discs)
