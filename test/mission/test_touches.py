"""What the bumper and the cliff sensors find, a step at a time, as the live nodes get it."""

from helpers import Onlooker, box_scene, frame_at

from sweeper_rl.mission.touches import Hidden

HERE = 1.0, 2.0, 0.0


def felt_after(*steps):
    robot = Onlooker(box_scene(), HERE)
    for number, readings in enumerate(steps, 1):
        frames = frame_at(HERE, number / 10)
        frames["ranges"] = 1.0
        for name, value in readings.items():
            frames[name] = value
        robot.coverage.update(frames, None)
    return [touch.of for touch in robot.coverage.surroundings.touches.all]


def test_a_bump_is_marked_even_if_the_base_has_stopped_when_it_reports_it():
    assert felt_after({"speed": 0.3}, {"bumper": True}) == [Hidden.LOW_THING]


def test_a_kick_at_a_robot_that_stands_marks_nothing():
    assert felt_after({"speed": 0.3}, *[{}] * 5, {"bumper": True}) == []


def test_a_cliff_is_a_drop_only_if_the_robot_drove_there_and_was_not_carried_off():
    assert felt_after({"speed": 0.3}, {"cliff": True}) == [Hidden.DROP]
    assert felt_after({"speed": 0.3}, *[{}] * 20, {"cliff": True}) == []
    assert felt_after({"speed": 0.3}, {"cliff": True}, {"x": 3.0, "from_x": 3.0}) == []
