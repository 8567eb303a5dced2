"""Random scenarios, by the rules of the benchmark suite `lived_in`."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Bools, Floats, Pose
from sweeper_rl.maps.floor import CELL, find_reach
from sweeper_rl.maps.polygons import fine_scene, is_free, pixels_under, with_walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.mapped_furniture import take_piece
from sweeper_rl.worlds.rooms import box_corners
from sweeper_rl.worlds.scenario import Mover, Obstacle, Polygon, Scenario

PIECES, LOW_OBSTACLES, MOVERS = 3, 2, 2
PIECE_SIDES = 0.3, 1.0  # m
LOW_SIDES = 0.15, 0.4  # m
DROP_SIDE = 1.0  # m
MOVER_RADII = 0.12, 0.25  # m
MOVER_SPEEDS = 0.3, 1.0  # m/s
MOVER_PAUSES = 0.0, 3.0  # s
PATH_LENGTHS = 2.0, 5.0  # m
LEG_LENGTHS = 0.7, 3.0  # m, of a path's straight parts
DOOR = "door"  # its name among the obstacles
DOOR_WIDTHS = 0.5, 1.3  # m
DOOR_THICKNESS = 0.04  # m
DOOR_OVERLAP = 0.05  # m into the wall at each side, which may stand a little off the map
SHUT_SHARE = 1 / 3  # of the ideal time
A_ROOM = 2.0  # m² of floor behind a door, that make it more than a nook's
MOST_CUT_OFF = 0.1  # share of the floor that permanent things may put out of reach, beyond what they cover
ON_FLOOR = 0.97  # share of a thing that must lie on free floor; a map's walls are ragged
START_GAP = 0.15  # m between the robot at its start and anything drawn
WALL_GAP = 0.04  # m between a mover and a wall
TRIES = 300  # for each thing; a home with no room for it goes without
DOOR_TRIES = 40
DIGITS = 3  # of the numbers, so that the saved file is easy to read


def draw_scenario(
    mapped: Scene, robot: Robot, start: Pose, ideal_seconds: float, rng: np.random.Generator, moved_share: float = 0.5
) -> Scenario:
    """`moved_share` is each piece's chance of being taken from its place on the map, rather than added."""
    true_map = mapped
    sizes = {}
    for number in range(1, PIECES + 1):
        if rng.random() < moved_share and (piece := take_piece(true_map, PIECE_SIDES, rng)):
            true_map = piece.scene
            sizes[f"moved_{number}"] = piece.sides
        else:
            sizes[f"added_{number}"] = rng.uniform(*PIECE_SIDES, 2)

    home = _Home(true_map, robot, start, rng)
    drop = home.place(np.full(2, DROP_SIDE))  # first, as it needs the most room
    obstacles = {}
    for name, sides in sizes.items():
        if polygon := home.place(sides) or home.place(np.full(2, PIECE_SIDES[0])):
            obstacles[name] = Obstacle(polygon=polygon)
    for number in range(1, LOW_OBSTACLES + 1):
        if polygon := home.place(rng.uniform(*LOW_SIDES, 2)):
            obstacles[f"low_{number}"] = Obstacle(polygon=polygon, low=True)
    if polygon := home.shut_doorway():
        obstacles[DOOR] = Obstacle(polygon=polygon, until=math.ceil(SHUT_SHARE * ideal_seconds))
    movers = {f"mover_{number}": mover for number, mover in enumerate(home.movers(MOVERS), 1)}
    drops = {"drop": drop} if drop else {}
    return Scenario(true_map=None if true_map is mapped else true_map, obstacles=obstacles, drops=drops, movers=movers)


def _rounded(points: Floats) -> Polygon:
    return tuple((x, y) for x, y in points.round(DIGITS).tolist())


class _Home:
    """A home as things are put into it."""

    def __init__(self, scene: Scene, robot: Robot, start: Pose, rng: np.random.Generator) -> None:
        self._robot, self._rng = robot, rng
        self._start = start[:2]
        self._bare = fine_scene(scene)
        self._scene = self._bare  # with everything drawn so far as walls
        self._floor = self._floor_of(self._scene)
        self._bare_floor = self._floor
        self._things = 0  # that were to be placed so far

        # Every fourth cell of the floor, with the way to its nearest wall.
        nearest = ndimage.distance_transform_edt(self._scene.free, return_distances=False, return_indices=True)
        rows, columns = (4 * index for index in np.nonzero(self._floor[::4, ::4]))
        self._spots = (np.column_stack([columns, rows]) + 0.5) * CELL + self._scene.origin
        self._to_wall = np.column_stack([nearest[1][rows, columns] - columns, nearest[0][rows, columns] - rows]) * CELL
        self._clearance = np.hypot(*self._to_wall.T)

    def place(self, sides: Floats) -> Polygon | None:
        """Put a box on the floor for good: with even chance against a wall, or anywhere."""
        by_wall = self._rng.random() < 0.5
        self._things += 1
        # The first things leave some of the allowance for the last.
        released = min(0.5 + 0.5 * self._things / (1 + PIECES + LOW_OBSTACLES), 1)
        may_cut_off = released * MOST_CUT_OFF * self._bare_floor.sum()
        for attempt in range(TRIES):
            corners = self._box(sides, by_wall and attempt < TRIES / 2)
            shape = shapely.Polygon(corners)
            if self._is_by_start(shape):
                continue
            under = pixels_under(self._scene, shape)
            if np.count_nonzero(self._scene.free & under) * CELL**2 < ON_FLOOR * shape.area:
                continue
            scene = with_walls(self._scene, [corners])
            floor = self._floor_of(scene)
            if np.count_nonzero(self._bare_floor & scene.free & ~floor) <= may_cut_off:
                self._scene, self._floor = scene, floor
                return _rounded(corners)
        return None

    def _box(self, sides: Floats, by_wall: bool) -> Floats:
        length, depth = sides
        spot = self._rng.integers(len(self._spots))
        yaw = self._rng.uniform(0, math.pi) if self._rng.random() < 0.5 else 0.0
        x, y = self._spots[spot]
        if by_wall:
            outward = self._to_wall[spot] / self._clearance[spot]
            x, y = self._spots[spot] + self._to_wall[spot] - outward * (depth / 2 + CELL)
            yaw = math.atan2(outward[1], outward[0]) + math.pi / 2
        return box_corners(x, y, length, depth, yaw)

    def shut_doorway(self) -> Polygon | None:
        """A narrow passage with a room behind it, or failing that the one with the most floor behind it, if any."""
        chosen, most_behind = None, -1.0
        for corners in self._passages():
            scene = with_walls(self._bare, [corners])  # a doorway of the home, not one that new things have made
            behind = np.count_nonzero(self._floor & ~self._floor_of(scene)) * CELL**2
            if behind > most_behind:
                chosen, most_behind = corners, behind
            if behind >= A_ROOM:
                break
        if chosen is None:
            return None
        self._scene = with_walls(self._scene, [chosen])
        return _rounded(chosen)

    def _passages(self) -> Iterator[Floats]:
        """Doors across places that have a wall at both sides, no two of them close together."""
        widths = 2 * self._clearance
        beyond = self._spots - self._to_wall * (1 + DOOR_OVERLAP / self._clearance[:, None])
        is_narrow = (DOOR_WIDTHS[0] <= widths) & (widths <= DOOR_WIDTHS[1])
        has_two_sides = ~is_free(self._bare, beyond)
        is_reachable = is_free(Scene(self._floor, CELL, self._scene.origin), self._spots)
        left = self._rng.permutation(np.flatnonzero(is_narrow & has_two_sides & is_reachable))
        for _ in range(DOOR_TRIES):
            if not len(left):
                return
            is_close = np.hypot(*(self._spots[left] - self._spots[left[0]]).T) < DOOR_WIDTHS[0]
            spot = left[is_close][widths[left[is_close]].argmin()]  # a door hangs where a passage is narrowest
            left = left[~is_close]
            x, y = (self._spots[spot] + self._to_wall[spot] + beyond[spot]) / 2
            yaw = math.atan2(self._to_wall[spot, 1], self._to_wall[spot, 0])
            corners = box_corners(x, y, widths[spot] + 2 * DOOR_OVERLAP, DOOR_THICKNESS, yaw)
            if not self._is_by_start(shapely.Polygon(corners)):
                yield corners

    def movers(self, count: int) -> Iterator[Mover]:
        clearance = ndimage.distance_transform_edt(self._scene.free) * CELL
        for _ in range(count):
            radius, speed, pause = (
                round(self._rng.uniform(*ends), DIGITS) for ends in (MOVER_RADII, MOVER_SPEEDS, MOVER_PAUSES)
            )
            walkable = Scene(self._floor & (clearance >= radius + WALL_GAP), CELL, self._scene.origin)
            if path := self._path(walkable, radius):
                yield Mover(path=path, radius=radius, speed=speed, pause=pause)

    def _path(self, walkable: Scene, radius: float) -> Polygon | None:
        """Straight legs, as long in all as was drawn, or else the longest that was found."""
        spots = self._spots[is_free(walkable, self._spots)]
        wanted = self._rng.uniform(*PATH_LENGTHS)
        longest, best = 0.0, None
        for _ in range(TRIES // 30 if len(spots) else 0):
            path, length = [self._rng.choice(spots)], 0.0
            for _ in range(30):
                leg = min(self._rng.uniform(*LEG_LENGTHS), max(wanted - length, LEG_LENGTHS[0]))
                heading = self._rng.uniform(0, math.tau)
                end = path[-1] + leg * np.array([math.cos(heading), math.sin(heading)])
                turns_back = len(path) > 1 and (end - path[-1]) @ (path[-1] - path[-2]) < 0
                if turns_back or not is_free(walkable, np.linspace(path[-1], end, math.ceil(leg / CELL))).all():
                    continue
                if not self._is_by_start(shapely.LineString([path[-1], end]), radius):
                    path.append(end)
                    length += leg
                if length >= wanted:
                    return _rounded(np.array(path))
            if length > longest:
                longest, best = length, _rounded(np.array(path))
        return best

    def _is_by_start(self, shape: shapely.Geometry, radius: float = 0.0) -> bool:
        return bool(shape.distance(shapely.Point(self._start)) < radius + self._robot.radius + START_GAP)

    def _floor_of(self, scene: Scene) -> Bools:
        """The reachable floor, on the scene's own pixels."""
        reach = find_reach(scene, self._robot, self._start)
        margin = round((scene.origin[0] - reach.origin[0]) / CELL)
        rows, columns = scene.free.shape
        return reach.floor[margin : margin + rows, margin : margin + columns]
