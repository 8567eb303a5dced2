"""Reading scenarios, and refusing those that cannot be."""

import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from helpers import box_scene, config_with, rectangle
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import find_reach
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.polygons import with_walls
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.props import distance_to
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.scenario_file import load_scenario, save_scenario
from sweeper_rl.worlds.scenario_fit import fitted_episode

CONFIG = config_with()
SITE = home_site(CONFIG, box_scene(blocks=[(3, 3, 3.5, 3.5)]))
EPISODE = Episode(0, (1.0, 2.0, 0.0), np.array([(0.5, 0.5), (2.5, 2.0)]), 0)
BOX = rectangle(2, 1.5, 2.8, 2.5)
ON_START = rectangle(0.5, 1.5, 1.5, 2.5)
WHOLE = f"""\
version: 1
true_map: today.yaml
obstacles:
  door: {{polygon: {BOX}, from: 10, until: 240}}
  shoes: {{polygon: {BOX}, low: true}}
drops: {{stairs: {BOX}}}
movers:
  cat: {{radius: 0.12, speed: 0.5, path: [[1, 1], [3, 1]], pause: 3}}
carry: {{at: 120, to: [1, 2, 0]}}
battery: 0.4
"""


def read(folder, text):
    save_map(box_scene(2, 3), folder / "today.yaml")
    (folder / "s.yaml").write_bytes(text.encode())
    return load_scenario(folder / "s.yaml")


def test_every_key_is_read_and_a_saved_scenario_loads_the_same(tmp_path):
    scenario = read(tmp_path, WHOLE)
    door, shoes = scenario.obstacles.values()
    assert (door.since, door.until, door.low, shoes.is_permanent, shoes.low) == (10, 240, False, True, True)
    assert scenario.movers["cat"].path == ((1, 1), (3, 1))
    assert (scenario.carry.to, scenario.battery) == ((1, 2, 0), 0.4)
    (tmp_path / "elsewhere").mkdir()
    save_scenario(scenario, tmp_path / "elsewhere" / "s.yaml")
    again = load_scenario(tmp_path / "elsewhere" / "s.yaml")
    assert again.model_dump(exclude="true_map") == scenario.model_dump(exclude="true_map")
    assert again.true_map.extent == pytest.approx((-0.05, 2.05, -0.05, 3.05))


def test_the_example_in_the_manual_is_sound(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs/scenarios.md").read_text(), re.DOTALL)
    save_map(box_scene(), tmp_path / "moved.yaml")
    assert fitted_episode(EPISODE, read(tmp_path, example[1]), SITE, CONFIG.robot, True).start == EPISODE.start


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    closed = [*BOX, BOX[0]]
    text = "\ufeffVersion: 1.0\r\ndrops:\r\nmovers: ~\r\nObstacles:\r\n"
    text += f"  Box: {{polygon: {closed}, low: Yes, until: .inf}}"
    (box,) = read(tmp_path, text).obstacles.values()
    assert box.low
    assert box.is_permanent


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("doors: {}", "unknown key doors; use one of: true_map, obstacles"),
        ("doors:", "unknown key doors"),
        (f"obstacles: {{box: {{poligon: {BOX}}}}}", "unknown key obstacles.box.poligon; use one of: polygon, from"),
        (f"obstacles: {{box: {{polygon: {BOX}, since: 3}}}}", "unknown key obstacles.box.since"),
        ("obstacles: {box: {polygon: [[0, 0], [1, 1], [1, 0], [0, 1]]}}", "obstacles.box: the polygon crosses itself"),
        ("drops: {stairs: [[0, 0], [1, 1], [1, 0], [0, 1]]}", "drops.stairs: the polygon crosses itself"),
        ("drops: {stairs: [[0, 0], [1, 1], [2, 2]]}", "drops.stairs: the polygon has no area"),
        ("drops: {stairs: [[0, 0], [1, 1]]}", "drops.stairs should be a list of three or more"),
        ("drops: {stairs: [[0, 0], [1, 1], [nan, 0]]}", "drops.stairs should be a list"),
        ("drops: {stairs: }", "drops.stairs should be a list"),
        (f"drops: {{stairs: {[[0, 0]] * 201}}}", "drops.stairs has over 200"),
        (f"obstacles: {{door: {{polygon: {BOX}, from: 9, until: 3}}}}", "obstacles.door: `until` should be later"),
        ("obstacles: [1]", "obstacles should hold `key: value`"),
        ("movers: {cat: {speed: 1}}", "movers.cat.path is missing"),
        ("movers: {cat: {path: [[1, 1]], speed: -1}}", "movers.cat.speed: should be greater"),
        ("movers: {cat: {path: [[3.2, 3.2]]}}", "movers.cat walks inside a wall"),
        ("movers: {cat: {path: [[2.5, 3.2], [3.8, 3.2]]}}", "movers.cat walks inside a wall"),
        ("movers: {cat: {path: [[1, 1], [90, 1]]}}", "movers.cat walks inside a wall"),
        (
            f"obstacles: {{box: {{polygon: {BOX}}}}}\nmovers: {{cat: {{path: [[2.4, 2]]}}}}",
            "cat walks inside obstacles.box",
        ),
        ("movers: {cat: {path: [[1.2, 2]]}}", "at its start, for movers.cat"),
        ("carry: {at: 1, to: [2.9, 3.2, 0]}", "carry.to, for a wall"),
        ("true_map: today.yaml\ncarry: {at: 1, to: [3, 1, 0]}", "carry.to, for a wall of true_map"),
        (f"drops: {{stairs: {BOX}}}\ncarry: {{at: 1, to: [2.4, 2, 0]}}", "carry.to, for drops.stairs"),
        ("carry: {at: 1, to: [1, 1]}", r"carry.to should be \[x, y, yaw\]"),
        (f"obstacles: {{box: {{polygon: {ON_START}}}}}", "at its start, for obstacles.box"),
        (f"drops: {{stairs: {ON_START}}}", "at its start, for drops.stairs"),
        ("battery: 40", "battery: should be less than or equal to 1"),
        ("true_map: gone.yaml", "true_map: cannot read map"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_refused_by_the_name_of_its_entry(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        fitted_episode(EPISODE, read(tmp_path, f"version: 1\n{text}"), SITE, CONFIG.robot, start_is_given=True)


@pytest.mark.parametrize(("text", "cause"), [("battery: 1", "no version"), ("version: 2", "upgrade")])
def test_the_version_is_checked(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)


def test_a_random_start_and_the_litter_keep_clear_of_what_stands_about():
    scenario = Scenario(drops={"stairs": ON_START}, obstacles={"box": {"polygon": BOX}})
    episode = fitted_episode(EPISODE, scenario, SITE, CONFIG.robot, start_is_given=False)
    assert episode.litter.tolist() == [[0.5, 0.5]]
    assert shapely.Point(episode.start[:2]).distance(shapely.MultiPolygon([[ON_START], [BOX]])) > CONFIG.robot.radius
    assert fitted_episode(EPISODE, Scenario(drops={"x": BOX}), SITE, CONFIG.robot, False).start == EPISODE.start


def test_a_door_that_is_thinner_than_a_cell_still_divides_the_floor():
    scene = with_walls(box_scene(), [rectangle(2.001, -1, 2.003, 5)])
    assert find_reach(scene, CONFIG.robot, (1, 2)).area < 8


POINTS = st.tuples(*[st.integers(-200, 200).map(lambda centimetres: centimetres / 100)] * 2)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(POINTS, min_size=3, max_size=5), POINTS)
def test_the_kernels_measure_a_polygon_as_shapely_does(corners, point):
    polygon = shapely.Polygon(corners)
    assume(polygon.is_valid)
    props = build_props([Scenario(drops={"shape": corners})])
    expected = min(polygon.distance(shapely.Point(point)), 1.0)
    assert distance_to(props.corners, props.drops[0, 0], *point, 1.0) == pytest.approx(expected, abs=1e-9)
