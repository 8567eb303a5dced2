"""The suite `lived_in`, and what an evaluation with a scenario reports."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from helpers import box_scene, config_with, rectangle

from sweeper_rl.cli.main import main
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate.evaluation import Evaluation, stage
from sweeper_rl.evaluate.true_home import TrueHome
from sweeper_rl.maps.floor import CELL, find_reach
from sweeper_rl.maps.mapfile import load_map, save_map
from sweeper_rl.maps.polygons import is_free, with_walls
from sweeper_rl.worlds.mapped_furniture import take_piece
from sweeper_rl.worlds.props import SITUATION
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import load_scenario, save_scenario
from sweeper_rl.worlds.scenario_fit import ScenarioFit

CONFIG = config_with()
ROBOT = CONFIG.robot
DIVIDING_WALL = (4, 0, 4.1, 1.5), (4, 2.3, 4.1, 4)
TWO_ROOMS = home_site(CONFIG, box_scene(8, 4, [*DIVIDING_WALL, (1, 1, 1.6, 1.5)]))


def staged(suite, index):
    return stage(Evaluation(CONFIG, Driver, Path(), suite=suite, site=TWO_ROOMS), index)


def sides(polygon):
    return np.linalg.norm(np.diff(polygon[:3], axis=0), axis=1)


@pytest.mark.parametrize("index", range(4))
def test_a_drawn_scenario_keeps_the_rules_of_the_suite(index):
    site, episode, scenario, _ = staged("lived_in", index)
    assert episode.start == staged("homes", index).episode.start
    ScenarioFit(scenario, site.scene, ROBOT).require(episode.start)
    *things, door = scenario.obstacles.values()
    assert [thing.low for thing in things] == [False] * 3 + [True] * 2
    for thing in things:
        least, most = (0.15, 0.4) if thing.low else (0.3, 1.0)
        assert least - 0.002 < sides(thing.polygon).min() <= sides(thing.polygon).max() < most + 0.002
    assert shapely.Polygon(scenario.drops["drop"]).area == pytest.approx(1, abs=0.01)
    assert len(scenario.movers) == 2
    assert door.until == pytest.approx(site.floor.ideal_seconds(ROBOT) / 3, abs=1)

    furnished = with_walls(scenario.true_map or site.scene, scenario.lasting_polygons())
    area = find_reach(furnished, ROBOT, episode.start[:2]).area
    covered = sum(shapely.Polygon(polygon).area for polygon in scenario.lasting_polygons())
    assert area + covered > 0.9 * site.floor.area
    assert find_reach(with_walls(furnished, [door.polygon]), ROBOT, episode.start[:2]).area < area - 2


def test_furniture_is_taken_off_a_map_and_a_thick_wall_is_not():
    wall = (4, 0, 4.4, 4)
    piece = take_piece(box_scene(8, 4, [wall, (1, 1, 1.6, 1.5)]), (0.3, 1.0), np.random.default_rng(0))
    assert sorted(piece.sides) == pytest.approx([0.5, 0.6], abs=0.03)
    assert (piece.scene.free == box_scene(8, 4, [wall]).free).all()
    assert all(take_piece(piece.scene, (0.3, 1.0), np.random.default_rng(seed)) is None for seed in range(5))


def test_only_a_touch_that_the_robot_drives_into_counts_against_it():
    scenario = Scenario(movers={"cat": {"radius": 0.13, "path": [[2, 2]]}})
    home = TrueHome(TWO_ROOMS, Episode(0, (3.0, 3.0, 0.0), np.zeros((0, 2)), 0), CONFIG, CONFIG, scenario)
    robot_x = [1.65, 1.7, 1.7, 1.6, 1.6, 1.6]
    situations = np.zeros(len(robot_x), SITUATION)
    situations["places"][:, 0, 0] = 2, 2, 2, 2, 1.9, 2  # at last it steps up to a robot that stands
    home.note(situations[None])
    assert home.figures(np.array([[(x, 0, 0, 0) for x in robot_x]]))["ran_into_movers"] == 1


def test_an_eval_folder_holds_the_scene_as_it_is_at_the_end(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(box_scene(4, 3), Path("map.yaml"))
    scenario = Scenario(
        true_map=box_scene(5, 3),
        obstacles={
            "opens": {"polygon": rectangle(2, -1, 2.05, 4), "until": 2},
            "shuts": {"polygon": rectangle(4.5, -1, 4.55, 4), "from": 2},
            "shoes": {"polygon": rectangle(3, 1, 3.3, 1.3), "low": True},
        },
        drops={"stairs": rectangle(0, 2.5, 1, 3)},
        movers={"cat": {"radius": 0.1, "speed": 0.5, "path": [[3.8, 0.5], [3.8, 2.5]]}},
        carry={"at": 3, "to": [2.7, 2, 0]},
    )
    save_scenario(scenario, Path("today.yaml"))
    line = "eval --policy random --world twin --suite rooms --map map.yaml --start 1 1 0 --task.max_steps 60 --out e"
    assert main([*line.split(), "--scenario", "today.yaml"]) == 0

    folder = Path("e/episode_000")
    places = {(2.02, 1): True, (4.2, 1): True, (4.52, 1): False, (3.1, 1.1): False, (0.5, 2.8): False}
    assert is_free(load_map(folder / "map.yaml"), np.array(list(places))).tolist() == list(places.values())
    assert load_scenario(folder / "scenario.yaml").obstacles == scenario.obstacles
    path, movers = (np.genfromtxt(folder / name, delimiter=",", names=True) for name in ("path.csv", "movers.csv"))
    assert path[path["carried"] == 1].tolist() == [(3.0, 2.7, 2, 0, 0, 1)]
    assert movers[10].tolist() == (1.0, 0, 3.8, 1.0, 0.1)
    assert len(movers) == len(path)

    (figures,) = json.loads(Path("e/summary.json").read_text())["episodes"]
    assert (figures["falls"], figures["docked"], figures["recharges"]) == (0, False, 0)
    assert figures["area_m2"] == pytest.approx(find_reach(load_map(folder / "map.yaml"), ROBOT, (1, 1)).area)
    driven = np.hypot(np.diff(path["x"]), np.diff(path["y"]))[path["carried"][1:] == 0].sum()
    swept = figures["coverage"] * figures["area_m2"]
    assert CELL < swept < (driven + 0.5) * ROBOT.brush_width, "nothing is swept on the way through the air"
