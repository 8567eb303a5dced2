"""Whole jobs with rooms, zones and a dock, in the twin and in PyBullet."""

from contextlib import closing

import numpy as np
import pytest
from flat import FLAT, KITCHEN, PLACES
from helpers import config_with, rectangle

from sweeper_rl.drivers.catalogue import fitted, load_driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate.evaluation import Evaluation, run_episode, stage, start_job
from sweeper_rl.maps.zones import Zones
from sweeper_rl.mission.status import Request, State
from sweeper_rl.worlds.scenario import Scenario


def job(out, policy="planner", world="twin", changes=None, start=PLACES.dock.pose, **options):
    driver = load_driver(policy)
    config = fitted(config_with(changes or {}), driver.network)
    site = home_site(config, FLAT, PLACES.dock.pose, zones=Zones.of(PLACES, FLAT))
    return Evaluation(config, driver, out, world, "households", site, start, places=PLACES, **options)


def table(out, name):
    return np.genfromtxt(out / "episode_000" / name, delimiter=",", names=True, dtype=None, encoding="utf-8")


@pytest.mark.parametrize(
    ("policy", "world", "pose"),
    [
        ("planner", "twin", "true"),
        ("pretrained", "twin", "true"),
        pytest.param("guided", "bullet", "coarse", marks=pytest.mark.slow),
    ],
)
def test_chosen_rooms_are_cleaned_in_order_and_the_robot_docks(tmp_path, policy, world, pose):
    result = run_episode(job(tmp_path, policy, world, pose=pose, rooms=(KITCHEN, "hall")), 0)
    assert result["docked"] and result["from_dock_m"] < 0.03 and result["intrusion_m"] <= 0.02
    assert [room["coverage"] > 0.93 for room in result["rooms"].values()] == [True, True]
    swept_at = table(tmp_path, "path.csv")["x"][table(tmp_path, "states.csv")["motors"] > 0]
    assert swept_at[1] > 2.6 and swept_at[-1] < 2.4
    assert not ((swept_at > 2.4) & (swept_at < 2.6)).any()


def test_a_small_battery_is_recharged_in_time(tmp_path):
    result = run_episode(job(tmp_path, changes={"robot.battery_minutes": 2}), 0)
    assert result["finished"] and result["docked"] and result["recharges"] >= 1 and result["lowest_battery"] > 0.1
    states = table(tmp_path, "states.csv")
    assert not states["motors"][np.isin(states["state"], ["returning", "charging"])].any()


def test_a_driver_that_knows_no_zones_stays_out_of_them(tmp_path):
    result = run_episode(job(tmp_path, "random", start=(3.9, 0.4, 0.0), rooms=(KITCHEN,)), 0)
    assert result["intrusion_m"] <= 0.02


def test_it_waits_by_a_blocked_dock_says_why_and_docks_once_that_is_free(tmp_path):
    box = Scenario.model_validate({"obstacles": {"box": {"polygon": rectangle(0.1, 0.8, 0.6, 1.2), "until": 70}}})
    spec, waits = job(tmp_path, world="bullet", start=(2.5, 1.5, 3.0), scenario=box), []
    with closing(start_job(spec, stage(spec, 0))) as run:
        run.advance()
        run.job.request(Request.DOCK)
        while not run.ending:
            x, _, _, contact = run.advance()[-1]
            assert not contact
            if run.job.status.state is State.PAUSED:
                waits.append((run.job.status.reason, x))
        assert run.is_on_contacts
    reason, x = waits[-1]
    assert "something stands in front of it" in reason and x < 2
