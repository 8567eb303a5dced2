"""Keeps a job's map up to date from the lidar, the bumper and the cliff sensors."""

import math
from collections.abc import Callable

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import SECTORS, pose_of
from sweeper_rl.core.geometry import between, invert, moved
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Bools, Floats, Record, Records
from sweeper_rl.maps.layers import Detour, Disc, LayeredMap
from sweeper_rl.maps.measured_walls import MOST_OFFSET
from sweeper_rl.maps.sight import Sight
from sweeper_rl.mission.movers import STANDS_AFTER, Movers
from sweeper_rl.mission.team.teammates import Teammate, Teammates
from sweeper_rl.mission.touches import Touches
from sweeper_rl.mission.traps import Traps

LOOK_EVERY = 0.25  # s; the gate watches every scan
POSE_ERROR = 0.015  # m per metre of range
MOSTLY_NEW = 0.6  # share of the returns, from which the pose is too rough to measure walls from
BERTH = 0.15  # m around a mover
ON_A_MARK = 0.03  # m
WAITS_ON = 2.0  # s after a mover has stood before the robot, for which routes keep off it
LEFT_BEHIND = 0.1  # m around a mover, within which its marks go with it
TEAMMATE_BERTH, TEAMMATE_SIGHT = 0.1, 1.8  # m
GUESS_SIGHT = 1.0  # m
ZONE_SIGHT = 1.2  # m
SECTOR_BEARINGS = np.arange(SECTORS) * math.tau / SECTORS


class Surroundings:
    def __init__(self, config: Config, layers: LayeredMap, is_unswept: Callable[[Floats], Bools]) -> None:
        self._robot, self._layers = config.robot, layers
        self._frees_floor = config.job.clean_freed_floor
        self.movers = Movers(config.robot.radius)
        self.teammates = Teammates(config.robot.radius)
        self.touches = Touches(layers, config.robot.radius, is_unswept)
        self.traps = Traps(layers, config.robot.radius)
        self._looked_at = -math.inf

    def see(self, scan: PlacedScan, now: float) -> None:
        """The scan must have been matched to the map."""
        if 0 <= now - self._looked_at < LOOK_EVERY:
            return
        self._looked_at = now
        layers, sight = self._layers, Sight(scan, (self._robot.lidar_x, self._robot.lidar_y))
        cells = layers.cells.holding(sight.returns)
        from_walls = np.maximum(layers.walls.mapped_distance[cells], layers.walls.clearance[cells])
        unmapped = from_walls > MOST_OFFSET + POSE_ERROR * np.maximum(sight.ranges - 1, 0)
        unmapped |= layers.walls.is_freed(cells)
        of_teammates = self.teammates.explain(sight.returns, now)
        unmapped &= ~of_teammates

        stood = [mover.disc for mover in self.movers.known if mover.standing_for >= STANDS_AFTER]
        moving = self.movers.see(sight, unmapped, layers.obstacles.clearance_at(sight.returns) < ON_A_MARK, now)
        self._forget_those_gone(stood)
        self._give_berth(scan)
        self.traps.note(self.movers.turns, sight.robot_at)
        layers.obstacles.see(sight, unmapped & ~moving)
        if unmapped.sum() < MOSTLY_NEW * len(unmapped):
            layers.walls.see(scan.pose, scan.points[~(moving | of_teammates)])
        if self._frees_floor:
            layers.walls.see_through(sight)

    def meet(self, own_name: str, heard: list[Teammate], frame: Record) -> None:
        """Drivers steer round the teammates that drive, and the marks that those left while they stood are wiped."""
        self.teammates.own_name, self.teammates.heard = own_name, heard
        berths = []
        for x, y, radius in (mate.disc_at(frame["t"]) for mate in self.teammates.driving(frame["t"])):
            up_to_the_body = math.dist((x, y), pose_of(frame)[:2]) - self._robot.radius
            if up_to_the_body < TEAMMATE_SIGHT:
                berths.append(Disc(x, y, min(radius + TEAMMATE_BERTH, up_to_the_body)))
            if self._layers.obstacles.clearance_at(np.array([x, y])) < radius + LEFT_BEHIND:
                self._forget_marks(Disc(x, y, radius))
        self._layers.set_detours(Detour.TEAMMATE, berths)

    def speed_limit(self, frame: Record) -> float:
        pose = pose_of(frame)
        return min(self.movers.speed_limit(pose, float(frame["t"])), self.touches.speed_limit(pose))

    def with_zones(self, frames: Records) -> Records:
        """[1, step] frames whose last sectors show the keep-out zones as walls, so that the brake keeps off them."""
        pose = pose_of(frames[0, -1])
        if not (self._layers.zones and len(outline := self._layers.zones.outline_near(*pose[:2], ZONE_SIGHT))):
            return frames
        frames = frames.copy()
        frame = frames[0, -1]
        points = moved(invert(pose), outline)
        ranges = np.hypot(*points.T)
        sectors = np.rint(np.arctan2(points[:, 1], points[:, 0]) / math.tau * SECTORS).astype(int) % SECTORS
        np.minimum.at(frame["ranges"], sectors, ranges)
        nearest = frame["ranges"][sectors] == ranges.astype(np.float32)
        frame["hits"][sectors[nearest]] = points[nearest]
        return frames

    def with_guesses(self, frames: Records) -> Records:
        """The same, and they also show what routes avoid, so that a network keeps off it."""
        frames = self.with_zones(frames)
        if not self._layers.avoided:
            return frames
        frames = frames.copy()
        frame = frames[0, -1]
        pose = pose_of(frame)
        for guess in self._layers.avoided:
            ahead, aside, _ = between(pose, (guess.x, guess.y, 0.0))
            distance, bearing = math.hypot(ahead, aside), math.atan2(aside, ahead)
            if distance - guess.radius > GUESS_SIGHT:
                continue
            radius = min(guess.radius, distance - self._robot.radius)  # never inside the body
            off_centre = (SECTOR_BEARINGS - bearing + math.pi) % math.tau - math.pi
            off_centre -= off_centre.clip(-math.pi / SECTORS, math.pi / SECTORS)  # each sector's nearest beam
            chords = radius**2 - (distance * np.sin(off_centre)) ** 2
            ranges = distance * np.cos(off_centre) - np.sqrt(np.abs(chords))
            nearer = (radius > 0) & (chords >= 0) & (ranges > 0) & (ranges < frame["ranges"])
            beams = bearing + off_centre[nearer]
            frame["ranges"][nearer] = ranges[nearer]
            frame["hits"][nearer] = ranges[nearer, None] * np.column_stack([np.cos(beams), np.sin(beams)])
        return frames

    def _forget_those_gone(self, stood: list[Disc]) -> None:
        """Someone who walks off unwatched would otherwise stay on the map, and that floor unswept."""
        standing = [mover.disc for mover in self.movers.known if mover.standing_for >= STANDS_AFTER]
        for gone in stood:
            if not any(math.dist(gone[:2], disc[:2]) < gone.radius for disc in standing):
                self._forget_marks(gone)

    def _forget_marks(self, disc: Disc) -> None:
        x, y, radius = disc
        window = self._layers.cells.around(x, y, radius + LEFT_BEHIND)
        under = self._layers.cells.distances(window, x, y) < radius + LEFT_BEHIND
        self._layers.obstacles.forget_seen(window, under)

    def _give_berth(self, scan: PlacedScan) -> None:
        berths = []
        for mover in self.movers.known:
            x, y, radius = mover.disc
            up_to_the_body = math.dist((x, y), scan.pose[:2]) - self._robot.radius
            if mover.standing_for < STANDS_AFTER:
                berths.append(Disc(x, y, min(radius + BERTH, up_to_the_body)))
        self._layers.set_detours(Detour.MOVER, berths)
        waiting = [mover.disc for mover in self.movers.known if mover.seen_at - mover.held_at < WAITS_ON]
        # Rounded, as each change has the routes searched anew.
        self._layers.set_occupied([Disc(round(x, 1), round(y, 1), round(radius, 1)) for x, y, radius in waiting])
