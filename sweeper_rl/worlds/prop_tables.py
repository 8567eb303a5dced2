"""From scenarios to the tables of their props."""

import math
from collections.abc import Sequence

import numpy as np

from sweeper_rl.core.types import Record
from sweeper_rl.maps.entries import Point
from sweeper_rl.maps.places import Dock
from sweeper_rl.worlds.props import HEADER, MOVER, OWN_CHARGE, SHAPE, Props
from sweeper_rl.worlds.scenario import Mover, Polygon, Scenario


def build_props(scenarios: Sequence[Scenario | None], dock: Dock | None = None) -> Props:
    """One scenario, or None, for each site."""
    headers = np.zeros(len(scenarios), HEADER)
    if dock:
        headers["dock"], headers["has_dock"] = dock.pose, True
    given = {site: scenario or Scenario() for site, scenario in enumerate(scenarios) if scenario or dock}
    for site, scenario in given.items():
        _fill_header(headers[site], scenario)
    obstacles = np.zeros((len(headers), headers["obstacles"].max()), SHAPE)
    drops = np.zeros((len(headers), headers["drops"].max()), SHAPE)
    movers = np.zeros((len(headers), headers["movers"].max()), MOVER)
    corners: list[Point] = []
    for site, scenario in given.items():
        for shape, obstacle in zip(obstacles[site], scenario.obstacles.values(), strict=False):
            _fill_shape(shape, obstacle.polygon, corners)
            shape["since"], shape["until"] = obstacle.since, obstacle.leaves
            shape["low"] = obstacle.low
        for shape, polygon in zip(drops[site], scenario.drops.values(), strict=False):
            _fill_shape(shape, polygon, corners)
        for row, mover in zip(movers[site], scenario.movers.values(), strict=False):
            _fill_mover(row, mover, corners)
    return Props(headers, obstacles, drops, movers, np.array(corners, float).reshape(-1, 2))


def _fill_header(header: Record, scenario: Scenario) -> None:
    header["in_use"] = True
    for name in ("obstacles", "drops", "movers"):
        header[name] = len(getattr(scenario, name))
    header["battery"] = OWN_CHARGE if scenario.battery is None else scenario.battery
    header["carry_at"] = math.inf
    if scenario.carry:
        header["carry_at"], header["carry_to"] = scenario.carry.at, scenario.carry.to


def _fill_shape(shape: Record, polygon: Polygon, corners: list[Point]) -> None:
    shape["first"], shape["count"] = len(corners), len(polygon)
    corners.extend(polygon)
    middle = (np.min(polygon, axis=0) + np.max(polygon, axis=0)) / 2
    shape["x"], shape["y"] = middle
    shape["reach"] = np.linalg.norm(polygon - middle, axis=1).max()


def _fill_mover(row: Record, mover: Mover, corners: list[Point]) -> None:
    row["first"], row["count"] = len(corners), len(mover.path)
    corners.extend(mover.path)
    row["length"] = np.linalg.norm(np.diff(mover.path, axis=0), axis=1).sum()
    for name in ("radius", "speed", "pause"):
        row[name] = getattr(mover, name)
