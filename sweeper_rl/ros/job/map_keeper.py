"""Saves the map that a job builds, from its first seconds on."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.built_home import BuiltHome
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.ros.job.live_coverage import LiveCoverage
from sweeper_rl.ros.nodes.base import SweeperNode

SAVE_EVERY = 5.0  # s


class MapKeeper:
    def __init__(self, node: SweeperNode, source: LiveCoverage, folder: Path, robot: Robot) -> None:
        self._node, self._source, self._home = node, source, BuiltHome(folder, robot)
        self._writer = ThreadPoolExecutor(1)  # finding rooms takes seconds, and the robot may be driving home
        self._writing: Future[None] | None = None
        self._saved: LiveMap | None = None
        self._has_rooms = False
        self._is_mapping = False  # from a job's first drive until its end
        node.every(SAVE_EVERY, lambda: self._save(with_rooms=False))

    def begin_job(self) -> None:
        self._is_mapping = True

    def end_job(self) -> None:
        """Whether it is finished or broken off, its map is saved with rooms."""
        self._save(with_rooms=True)
        self._is_mapping = False

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _save(self, with_rooms: bool) -> None:
        """In the background, and only what is new."""
        coverage = self._source.coverage
        if not (self._is_mapping and isinstance(coverage, GrowingCoverage)):
            return
        is_busy = self._writing is not None and not self._writing.done()
        is_saved = coverage.live is self._saved and (self._has_rooms or not with_rooms)
        if is_saved or (is_busy and not with_rooms):
            return
        self._saved, self._has_rooms = coverage.live, with_rooms
        is_partial = not coverage.has_explored_all_it_may
        self._writing = self._writer.submit(self._write, coverage.live, coverage.start, with_rooms, is_partial)

    def _write(self, live: LiveMap, start: Pose, with_rooms: bool, is_partial: bool) -> None:
        """A full disk is no reason to stop the robot."""
        home = self._home
        try:
            home.save(live, start, with_rooms, is_partial)
        except (OSError, UserError) as error:
            self._node.get_logger().error(f"cannot save the map in {home.folder}: {error}", throttle_duration_sec=60)
            return
        if with_rooms:
            what = "The map so far is saved, but it shows only part of the home" if is_partial else "The map is saved"
            print(f"{what}. Clean by it with map:={home.map_file} places:={home.places_file}", flush=True)
            print("Its dock is where the robot started. If there is none, delete `dock` from the places.", flush=True)
