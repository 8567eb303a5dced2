"""Where the robots of a simulated team start: close together, around the first one's start."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Pose
from sweeper_rl.drivers.route_guide import floor_graph
from sweeper_rl.errors import UserError
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import TILE, Floor
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_fit import ScenarioFit

CLOSE = 4.0  # m of driving from the first robot, at the most
GAP = 0.35  # m between two bodies, so that one can back off a dock
ROOM = 0.05  # m between a body and a wall


class NoRoom(UserError):
    pass


def fitted_team(episode: Episode, site: Site, robot: Robot, robots: int, scenario: Scenario | None) -> list[Episode]:
    """As `team_episodes`, and clear of all that the scenario puts in the home."""
    if not scenario:
        return team_episodes(episode, site.floor, robot, robots)
    if scenario.carry:
        raise UserError("scenario: carry is for one robot, and this is a team; leave out one of the two")
    return team_episodes(episode, site.floor, robot, robots, ScenarioFit(scenario, site.scene, robot).has_room_at)


def team_episodes(
    episode: Episode, floor: Floor, robot: Robot, robots: int, is_clear: Callable[[Pose], bool] = lambda _: True
) -> list[Episode]:
    """One for each robot. The first is the episode itself, so a team can be compared with one robot."""
    rng = np.random.default_rng(episode.seed)
    tile = floor.anchor[Cells(floor.origin, floor.bits.shape, TILE).holding(np.array(episode.start[:2]))]
    metres = dijkstra(floor_graph(floor, floor.links), indices=int(tile), limit=CLOSE)
    tiles = np.flatnonzero(np.isfinite(metres) & (floor.room.ravel() >= robot.radius + ROOM))
    places = floor.nodes.reshape(-1, 2)[tiles[metres[tiles].argsort(kind="stable")]].astype(float)

    episodes = [episode]
    while len(episodes) < robots:
        places = places[np.hypot(*(places - episodes[-1].start[:2]).T) >= 2 * robot.radius + GAP]
        yaw = rng.uniform(-np.pi, np.pi)
        start = next(((x, y, yaw) for x, y in places.tolist() if is_clear((x, y, yaw))), None)
        if start is None:
            x, y, _ = episode.start
            raise NoRoom(
                f"only {len(episodes)} of the {robots} robots fit within {CLOSE:g} m of the start "
                f"at ({x:.1f}, {y:.1f}); use fewer, or start in a larger room"
            )
        episodes.append(replace(episode, start=start, seed=int(rng.integers(2**63))))
    return episodes
