"""The pose of a simulated robot, as the nodes would estimate it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance, compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import ORIGIN, Pose, Records
from sweeper_rl.estimate.coarse import CoarseLocaliser
from sweeper_rl.estimate.odometry import Sample
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.estimate.searcher import Searcher
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.protocol import Episode

START_ERROR = 0.03  # m and rad, in the pose that the filter is started from


class Localiser(Protocol):
    def update(self, odometry: Pose) -> Pose | None:
        """A pose on the map, if it has one to give."""

    def set_pose(self, pose: Pose, odometry: Pose) -> None: ...


class OurFilter:
    def __init__(self, scene: Scene, episode: Episode, world: Any) -> None:
        self._particles, self._world = ParticleFilter(episode.seed), world
        x, y, yaw = np.random.default_rng(episode.seed).normal(episode.start, np.full(3, START_ERROR)).tolist()
        self._particles.set_map(scene)
        self.set_pose((x, y, yaw), ORIGIN)

    def update(self, odometry: Pose) -> Pose | None:
        estimate = self._particles.update(odometry, self._world.points[0])
        return estimate.pose if estimate else None

    def set_pose(self, pose: Pose, odometry: Pose) -> None:
        self._particles.set_pose(pose, np.full(3, START_ERROR), odometry)


class Coarse:
    def __init__(self, scene: Scene, episode: Episode, world: Any, knows_start: bool = True) -> None:
        self._localiser, self._world = CoarseLocaliser(scene.resolution, episode.seed, knows_start), world

    def update(self, odometry: Pose) -> Pose | None:
        x, y, yaw = self._world.truth[0, -1, :3].tolist()
        return self._localiser.update(odometry, (x, y, yaw))

    def set_pose(self, pose: Pose, odometry: Pose) -> None:
        self._localiser.set_pose(pose, odometry)


LOCALISERS: dict[str, Callable[[Scene, Episode, Any], Localiser]] = {
    "amcl": OurFilter,
    "coarse": Coarse,
    "lost": partial(Coarse, knows_start=False),
}


class BelievedPose(ABC):
    """Follows the one robot of a world whose episode has just started."""

    walls: Walls  # that the gate goes by

    def __init__(self, world: Any) -> None:
        self.frames: Records = world.frames.copy()  # with the pose that the robot believes
        self.odometry = ORIGIN
        self.doubts = 0  # steps in a row whose scan contradicts the pose
        self.searcher: Searcher | None = None
        self.has_whole_scans = hasattr(world, "scans")  # the twin has only the nearest return in each sector
        self._world = world

    @abstractmethod
    def update(self) -> None:
        """After each held action."""

    @property
    @abstractmethod
    def is_known(self) -> bool:
        """Whether the frames hold a pose that may be painted from."""

    @abstractmethod
    def matched_scan(self) -> PlacedScan | None:
        """The scan, if its pose is good enough to measure the walls from."""

    def scan(self) -> PlacedScan:
        frame = self.frames[0, -1]
        pose = float(frame["x"]), float(frame["y"]), float(frame["yaw"])
        if not self.has_whole_scans:
            return PlacedScan(pose, frame["hits"][np.isfinite(frame["ranges"])])
        return PlacedScan(pose, self._world.points[0])

    def _follow_the_wheels(self) -> list[Pose]:
        """Take the world's frames. Returns odometry before the first step, and after each."""
        self.frames[:] = self._world.frames
        odometry = [self.odometry]
        for frame in self.frames[0]:
            odometry.append(advance(odometry[-1], float(frame["speed"]) * STEP, float(frame["turn"]) * STEP))
        self.odometry = odometry[-1]
        return odometry

    def _place_frames(self, correction: Pose, odometry: list[Pose]) -> None:
        """Overwrite every true pose with odometry under this correction."""
        poses = np.array([compose(correction, pose) for pose in odometry])
        for axis, name in enumerate(("x", "y", "yaw")):
            self.frames[f"from_{name}"] = poses[:-1, axis]
            self.frames[name] = poses[1:, axis]


class SimulatedPose(BelievedPose):
    """On a given map. `pose` is `true`, or names a localiser."""

    searcher: Searcher

    def __init__(self, config: Config, site: Site, episode: Episode, world: Any, pose: str, dock: Dock | None) -> None:
        super().__init__(world)
        self.walls = Walls(site.scene)
        self.tracker = PoseTracker(self.walls)
        self.searcher = Searcher(self.tracker, finds_start=pose == "lost", hints=[dock.pose] if dock else [])
        self._lost_share = config.safety.lost_share
        self._found: Sample | None = None
        self._locate = None if pose == "true" else LOCALISERS[pose](site.scene, episode, world)
        if self._locate:
            self._estimate(self._locate, [ORIGIN] * (self.frames.shape[1] + 1))

    def update(self) -> None:
        odometry = self._follow_the_wheels()
        if self._locate:
            self._estimate(self._locate, odometry)
            self.tracker.check(self._lost_share, steps=self.frames.shape[1])
            self.doubts = self.tracker.doubts
            self._search(self._locate)

    @property
    def is_known(self) -> bool:
        return self._locate is None or (self.tracker.correction is not None and not self.tracker.doubts)

    def matched_scan(self) -> PlacedScan | None:
        return self.tracker.take_matched_scan() if self._locate else self.scan()

    def _search(self, localiser: Localiser) -> None:
        """What is found goes to the tracker and the localiser, as on `initialpose`. It holds from the next step on."""
        self.searcher.update(self._lost_share, steps=self.frames.shape[1])
        if self.searcher.found:
            pose = compose(self.searcher.found, self.odometry)
            localiser.set_pose(pose, self.odometry)
            self._found = Sample(self.tracker.odometry.newest, pose)

    def _estimate(self, locate: Localiser, odometry: list[Pose]) -> None:
        now = float(self.frames["t"][0, -1])
        self.tracker.add_odometry(now, self.odometry)
        if found := self._found:
            self._found = None
            self.tracker.add_given_pose(*found)
        if rough := locate.update(self.odometry):
            self.tracker.add_pose(now, rough)
        self.tracker.add_scan(now, self._world.points[0])
        self._place_frames(self.tracker.correction or ORIGIN, odometry)
