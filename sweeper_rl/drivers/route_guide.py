"""For every tile, a point to head for on the shortest path to the route's target."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from sweeper_rl.core.types import Array, Floats
from sweeper_rl.maps.floor import NEIGHBOURS, Floor
from sweeper_rl.task.route import NO_TARGET
from sweeper_rl.task.task import Task

AIM_AHEAD = 2  # tiles along the shortest path
FAR_AWAY = 1e4  # m, for tiles with no path


def link_graph(task: Task) -> sparse.csr_matrix:
    """[tile, tile] metres, between the tiles that the one robot of a task can drive between."""
    return floor_graph(task.sites[0].floor, task.links(0))


def floor_graph(floor: Floor, links: Array) -> sparse.csr_matrix:
    """The same, by these [row, column] link bits."""
    nodes, links = floor.nodes.reshape(-1, 2), links.ravel()
    tiles, directions = np.nonzero(np.unpackbits(links[:, None], axis=1, bitorder="little"))
    neighbours = tiles + (np.array(NEIGHBOURS) @ (1, floor.bits.shape[1]))[directions]
    lengths = np.hypot(*(nodes[tiles] - nodes[neighbours]).T)
    return sparse.csr_matrix((lengths, (tiles, neighbours)), (len(links),) * 2)


class RouteGuide:
    def __init__(self, task: Task) -> None:
        self._task = task
        # [row, column, (x, y, distance)]: the point, from the floor's origin, and its distance from the target
        self.points: Floats = np.zeros((*task.sites[0].floor.bits.shape, 3), np.float32)
        self._links_revision = task.links_revision
        self._graph: sparse.csr_matrix | None = None
        self._target = NO_TARGET

    def aim(self) -> bool:
        """Bring `points` up to date. Returns whether the route has a target."""
        if self._links_revision != self._task.links_revision:
            self._links_revision = self._task.links_revision
            self._graph = None
            self._target = NO_TARGET
        target = int(self._task.routes["target"][0])
        if target not in (NO_TARGET, self._target):
            self._target = target
            self._point_at(target)
        return target != NO_TARGET

    def _point_at(self, target: int) -> None:
        floor = self._task.sites[0].floor
        if self._graph is None:
            self._graph = link_graph(self._task)
        limit = 2 * float(self._task.routes["length"][0]) + 3
        distances, onward = dijkstra(self._graph, indices=target, return_predecessors=True, limit=limit)
        aims = floor.anchor.ravel()
        for _ in range(AIM_AHEAD):
            aims = np.where(onward[aims] >= 0, onward[aims], aims)
        places = floor.nodes.reshape(-1, 2)[aims] - floor.origin
        self.points[:] = np.column_stack([places, np.minimum(distances[aims], FAR_AWAY)]).reshape(self.points.shape)
