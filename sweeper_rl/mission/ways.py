"""How far it is through a home."""

from scipy.sparse.csgraph import dijkstra

from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.route_guide import floor_graph
from sweeper_rl.maps.floor import Floor


def distances_from(floor: Floor, tile: int) -> Floats:
    """[row, column] metres of driving to each tile, from one that is given by its flat index. No way is infinite."""
    metres: Floats = dijkstra(floor_graph(floor, floor.links), indices=tile)
    return metres[floor.anchor]
