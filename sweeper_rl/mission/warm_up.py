"""Runs a job's kernels once in a made-up room, so that none is compiled while a robot drives."""

import sys
from contextlib import suppress

import numpy as np

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import FRAME
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.core.scan import scan_points
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.types import ORIGIN, Records
from sweeper_rl.drivers.catalogue import fitted_to, for_no_map, load_driver
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.practised import PractisedDriver
from sweeper_rl.drivers.protocol import Driver, DriverFault
from sweeper_rl.env.episodes import home_site
from sweeper_rl.estimate.mapper import Mapper
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.maps.scene import Scene
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.mission.pilot import Pilot


def warm_up_coverage(config: Config) -> Coverage:
    site = home_site(config, Scene.from_grid(np.ones((20, 20), bool), 0.05, (-0.5, -0.5)))
    frames = _frames(config)
    coverage = Coverage(config, site, frames[0, 0])
    coverage.update(frames, None)
    coverage.restore(coverage.untouched)
    coverage.merge(np.zeros(0, np.int64), np.zeros(0, np.uint64))
    coverage.task.adopt(0, site.floor.cells)
    return coverage


def warm_up_mapper(config: Config) -> None:
    mapper = Mapper(config.robot, ORIGIN, ORIGIN)
    bearings = np.linspace(-np.pi, np.pi, 360, endpoint=False)
    for stamp in (0.0, 0.1):
        mapper.update(stamp, ORIGIN, scan_points(np.ones_like(bearings), bearings))


def warm_up_mapping(config: Config) -> None:
    """For a job on a live map."""
    warm_up_coverage(config)
    frames = _frames(config)
    coverage = GrowingCoverage(config, LiveMap(np.zeros((20, 20), np.int8), 0.05, (-0.5, -0.5)), frames[0, 0], ORIGIN)
    coverage.update(frames, None)
    coverage.again(config, frames[0, 0])


def warm_up_driver(config: Config, driver: Driver) -> None:
    if isinstance(driver, PractisedDriver):  # which would refuse this room
        driver = GuidedDriver(driver.network)
    with suppress(DriverFault):  # the job reports it, if it happens in the real room too
        Pilot(warm_up_coverage(config), driver).command(_frames(config))


def _frames(config: Config) -> Records:
    frames = np.zeros((1, 1), FRAME)
    fill_sectors(frames[0, 0], np.ones((1, 2)), config.robot.radius)
    return frames


def _fill_the_cache(policy: str, config_file: str, robot: str) -> None:
    """With every kernel of a job that has no map."""
    use_threads(1)
    config = load_config(config_file, robot)
    warm_up_mapper(config)
    warm_up_mapping(config)
    for driver in (PlannerDriver(), load_driver(for_no_map(policy))):
        warm_up_driver(fitted_to(config, driver), driver)


if __name__ == "__main__":
    _fill_the_cache(*sys.argv[1:])
