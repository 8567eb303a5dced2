import numpy as np
import pytest
from helpers import QUIET, box_scene, rectangle, run_job, started, zones_of

from sweeper_rl.drivers.actions import ARC_MENU
from sweeper_rl.drivers.catalogue import BEST, PRETRAINED, load_driver
from sweeper_rl.drivers.lookahead import Lookahead
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.errors import UserError
from sweeper_rl.mission.coverage import Coverage


def test_a_branch_goes_on_exactly_as_its_parent():
    env = started(litter=[(2, 2)])
    frame = env.world.frames[0, -1]
    coverage = Coverage(env.config, env.sites[0], frame)
    lookahead = Lookahead(Situation(coverage.task, coverage.map, None), 3, 20, env.config.reward)
    lookahead.start(frame)
    for _ in range(10):
        lookahead.step(ARC_MENU[[0, 5, 8]])
    lookahead.branch(np.array([0, 0, 2]))
    rewards = np.array([lookahead.step(ARC_MENU[[8, 8, 8]]) for _ in range(10)])
    assert np.array_equal(rewards[:, 0], rewards[:, 1]) and not np.array_equal(rewards[:, 0], rewards[:, 2])
    assert all(array[0].tobytes() == array[1].tobytes() for array in lookahead.trials.grids[-4:])
    assert np.array_equal(*lookahead.observations[:2])


def test_the_search_cleans_sooner_than_the_network_alone():
    scene = box_scene(3, 2.5, [(1.5, 1, 1.8, 1.4)])
    starts = (1, 1, 0), (2.4, 2, 2), (0.5, 2, -1)
    guided, alone = (
        sum(run_job(load_driver(name), "twin", QUIET, scene, start)[0].job.steps for start in starts)
        for name in ("guided", "pretrained")
    )
    assert guided < alone


@pytest.mark.parametrize("name", ["pretrained", "guided"])
def test_it_keeps_out_of_a_zone_that_only_the_map_shows(name):
    def add_the_zone(run):
        if not run.coverage.map.zones_revision:
            run.coverage.map.set_zones(zones_of(rug=rectangle(2, 0, 3, 2.5)))

    _, path = run_job(
        load_driver(name), "twin", QUIET | {"task.max_steps": 300}, box_scene(3, 2.5), (1, 1, 0), each=add_the_zone
    )
    assert 1.75 < path[:, 0].max() < 2 - 0.17 + 0.02


def test_any_policy_with_a_known_critic_can_guide():
    assert load_driver(f"guided:{BEST}").network.can_guide and BEST.stat().st_size < 5_000_000
    with pytest.raises(UserError, match="cannot be searched with"):
        load_driver(f"guided:{PRETRAINED}")
