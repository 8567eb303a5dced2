"""One home as it may be on other days, for practice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Pose
from sweeper_rl.env.episodes import draw_episode, home_site, random_start
from sweeper_rl.maps.polygons import with_walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.lived_in import draw_scenario
from sweeper_rl.worlds.protocol import Episode


def on_other_days(config: Config, scene: Scene, start: Pose | None, days: int, rng: np.random.Generator) -> list[Site]:
    """The home as mapped for half of the sites, and then once for each day with some furniture moved."""
    mapped = home_site(config, scene, start)
    sites = [mapped] * days
    for _ in range(days):
        place = start or random_start(mapped.floor, rng)
        scenario = draw_scenario(scene, config.robot, place, mapped.floor.ideal_seconds(config.robot), rng)
        furniture = [each.polygon for each in scenario.obstacles.values() if each.is_permanent and not each.low]
        sites.append(home_site(config, with_walls(scenario.true_map or scene, furniture), place))
    return sites


def trial_episodes(
    config: Config, sites: Sequence[Site], start: Pose | None, count: int, rng: np.random.Generator
) -> list[Episode]:
    """Evenly over the sites. Every other round of them is from the given start, and the rest are from anywhere."""
    episodes = []
    for number in range(count):
        lap, site = divmod(number, len(sites))
        episodes.append(replace(draw_episode(config, [sites[site]], rng, None if lap % 2 else start), site=site))
    return episodes
