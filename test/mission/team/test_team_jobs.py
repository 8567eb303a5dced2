"""Whole teams in the simulators."""

import json
from contextlib import closing

import numpy as np
import pytest
from flat import FLAT, KITCHEN, PLACES
from helpers import box_scene, config_with, rectangle
from scipy.spatial.distance import pdist

from sweeper_rl.cli.main import main
from sweeper_rl.drivers.catalogue import fitted_to, load_driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate.evaluation import Evaluation, conclude, run_to_the_end, stage, start_simulation
from sweeper_rl.evaluate.meetings import Doorway, meet
from sweeper_rl.evaluate.simulated_team import SimulatedTeam
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places_fit import fitted_zones
from sweeper_rl.mission.status import State
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario

pytestmark = pytest.mark.slow
TWO_ROOMS = box_scene(8, 4, [(3.9, 0, 4.1, 1.6), (3.9, 2.4, 4.1, 4)])


def team_job(scene, robots, policy="pretrained", changes=None, meanwhile=lambda run: None, zones=None, **settings):
    driver = load_driver(policy)
    config = fitted_to(config_with(changes or {}), driver)
    site = home_site(config, scene, **({"zones": zones} if zones else {}))
    spec = Evaluation(config, driver, None, site=site, robots=robots, **{"world": "twin"} | settings)
    staged = stage(spec, 0)
    with closing(start_simulation(spec, staged)) as run:
        paths = run_to_the_end(run, lambda: meanwhile(run))
    return run, conclude(spec, staged, run, paths, None)


def in_the_flat(robots, **settings):
    zones = fitted_zones(PLACES, FLAT, config_with().robot)
    return team_job(FLAT, robots, zones=zones, places=PLACES, start=PLACES.dock.pose, **settings)


def now(run):
    return run.env.world.bodies["t"][0]


@pytest.mark.parametrize("policy", ["team", "planner", "guided"])
def test_two_robots_take_little_more_than_half_the_time(policy):
    (_, alone), (_, pair) = (team_job(TWO_ROOMS, robots, policy) for robots in (1, 2))
    assert pair["finished"] and pair["coverage"] > 0.95 and pair["robot_contacts"] == 0
    assert pair["steps"] < 0.63 * alone["steps"]
    assert max(robot["bytes_per_second"] for robot in pair["team"]) < 3000


@pytest.mark.parametrize(("robots", "seed"), [(2, 0), (2, 3), (2, 5), (3, 1), (4, 2)])
@pytest.mark.parametrize("policy", ["team", "planner"])
def test_robots_that_meet_at_a_doorway_all_get_through(policy, robots, seed):
    rng, driver = np.random.default_rng(seed), load_driver(policy)
    doorway = Doorway.draw(rng)
    meeting = meet(fitted_to(config_with(), driver), driver, doorway, doorway.starts(robots, rng), seed=seed)
    assert meeting.seconds < 20 * robots
    assert min(pdist(places).min() for places in meeting.paths[..., :2].swapaxes(0, 1)) > 0.36


def test_a_robot_that_is_cornered_in_a_dead_end_is_let_out():
    config, dead_end = config_with({"team.split": False}), box_scene(5, 3, [(3, 0, 5, 1.25), (3, 1.75, 5, 3)])
    site = home_site(config, dead_end)
    starts = (3.3, 1.5, 0.0), (4.6, 1.5, 3.14)
    episodes = [Episode(0, start, np.zeros((0, 2)), 0) for start in starts]
    with closing(SimulatedTeam(config, load_driver("planner"), site, episodes, "twin")) as team:
        columns = np.broadcast_to(np.arange(site.floor.bits.shape[1]), site.floor.bits.shape)
        team.robots[0].coverage.use_share((columns > 48) * ~np.uint64(0))
        team.robots[1].coverage.use_share((columns < 15) * ~np.uint64(0))
        paths = np.concatenate([team.advance() for _ in range(150)], axis=1)
    assert paths[1, :, 0].min() < 2 and paths[0, :, 0].max() > 4.5 and not paths[..., 3].any()


def test_the_others_finish_for_one_that_is_killed():
    run, result = team_job(TWO_ROOMS, 3, world="bullet", meanwhile=lambda run: now(run) > 30 and run.kill(0))
    assert run.endings[0] == "killed" and result["coverage"] > 0.94 and result["robot_contacts"] == 0


def test_without_a_network_they_clean_on_and_catch_up_later():
    gaps = []

    def cut(run):
        run.reaches = lambda *_: not 10 < now(run) < 70
        gaps.append(run.env.jobs["swept"][0] / run.env.jobs["floor"][0] - min(x.tally.share for x in run.robots))

    _, result = team_job(TWO_ROOMS, 3, world="bullet", meanwhile=cut)
    assert result["coverage"] > 0.95 and result["robot_contacts"] == 0
    assert gaps[round(69 / 0.3)] > 0.15 and gaps[round(78 / 0.3)] < 0.03


def test_they_take_turns_to_charge_and_one_ends_on_the_dock():
    run, result = in_the_flat(2, changes={"robot.battery_minutes": 10}, scenario=Scenario(battery=0.29))
    assert result["finished"] and result["lowest_battery"] > 0.05 and result["robot_contacts"] == 0
    assert all(robot.timeline.steps_in(State.CHARGING) for robot in run.robots)
    assert [robot["docked"] for robot in result["team"]] in ([True, False], [False, True])


def test_a_team_cleans_only_the_chosen_rooms_and_keeps_out_of_zones():
    _, result = in_the_flat(3, rooms=(KITCHEN, "study"), world="bullet", pose="coarse")
    assert result["coverage"] > 0.93 and result["team"][0]["docked"] and result["intrusion_m"] <= 0.02
    assert result["robot_contacts"] == 0


def test_a_team_shares_a_door_and_a_pet():
    door, cat = {"polygon": rectangle(3.9, 1.6, 4.1, 2.4), "until": 40}, {"radius": 0.12, "path": [[5, 1], [7, 3]]}
    scenario = Scenario.model_validate({"obstacles": {"door": door}, "movers": {"cat": cat}})
    _, result = team_job(TWO_ROOMS, 2, world="bullet", start=(1.0, 1.0, 0.0), scenario=scenario)
    assert result["coverage"] > 0.93 and result["robot_contacts"] == 0


def test_eval_saves_a_path_for_each_robot_and_the_litter_is_shared(tmp_path):
    assert main(["eval", "--policy", "team", "--robots", "3", "--episodes", "1", "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    paths = [np.loadtxt(file, delimiter=",", skiprows=1) for file in sorted(tmp_path.glob("*/path*.csv"))]
    assert [len(path) for path in paths] == [summary["steps"] + 1] * 3
    assert pdist([path[0, 1:3] for path in paths]).max() < 2
    assert (summary["robots"], summary["litter"], summary["finished"]) == (3, 1, 1) and 0.3 < summary["pace90"] < 0.8


@pytest.mark.parametrize(("robots", "words"), [("6", "of the 6 robots fit"), ("9", "1 to 8"), ("0", "1 to 8")])
def test_more_robots_than_fit_are_refused(tmp_path, capsys, robots, words):
    save_map(box_scene(1.2, 1.2), tmp_path / "m.yaml")
    arguments = "--map", str(tmp_path / "m.yaml"), "--robots", robots, "--out", str(tmp_path / "out")
    assert main(["eval", "--policy", "planner", *arguments]) == 2
    assert words in capsys.readouterr().err and not (tmp_path / "out").exists()
