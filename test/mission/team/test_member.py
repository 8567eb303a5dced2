"""Members that talk to each other, on robots that stand still."""

import json

import numpy as np
import pytest
from helpers import box_scene, config_with, frame_at, rectangle

from sweeper_rl.drivers.simple import RandomDriver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.maps.floor import cell_mask
from sweeper_rl.maps.places_file import checked_places
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.status import Readings, Request
from sweeper_rl.mission.team.member import Member
from sweeper_rl.mission.team.messages import packed
from sweeper_rl.safety.gate import GateStatus

CONFIG = config_with()
HOME = home_site(CONFIG, box_scene(4, 2))
PLACES = checked_places({"rooms": {"hall": rectangle(0, 0, 2, 2)}})


class Standing:
    def __init__(self, name, x, site=HOME, rooms=()):
        self.member, self.pose, self.now = Member(name, CONFIG), (x, 1.0, 0.0), 0.0
        self.coverage = Coverage(CONFIG, site, frame_at(self.pose)[0, 0])
        self.job = Job(CONFIG.safety, places=PLACES)
        self.job.use(RandomDriver())
        self.job.update(Readings(self.coverage, GateStatus.of("idle")))
        self.job.request(Request.START, rooms)

    def sweep_rows(self, rows):
        self.coverage.untouched[rows] = 0
        self.coverage.restore(self.coverage.untouched)

    def speak(self):
        self.now += 0.5
        frame = frame_at(self.pose, self.now)[0, 0]
        self.member.look(self.job, self.coverage, frame)
        return self.member.speak(self.job, frame)

    @property
    def team(self):
        return [mate.name for mate in self.member.teammates]


def talk(robots, seconds, carry=lambda texts: texts):
    for _ in range(2 * seconds):
        texts = [text for robot in robots for text in robot.speak()]
        for robot in robots:
            for text in carry(texts):
                robot.member.hear(text)


def test_the_floor_is_split_and_the_tally_stays_that_of_the_whole():
    left, right = robots = Standing("a", 1), Standing("b", 3)
    talk(robots, 4)
    assert (left.team, right.team) == (["b"], ["a"])
    own, others = (robot.coverage.task.tiles(robot.coverage.task.grids.bits, 0) for robot in robots)
    assert not (own & others).any() and np.array_equal(own | others, HOME.floor.bits)
    assert np.nonzero(own)[1].mean() < np.nonzero(others)[1].mean() and left.coverage.tally.swept == 0
    right.sweep_rows(slice(0, 8))
    talk(robots, 2)
    assert left.coverage.tally.swept == right.coverage.tally.swept == cell_mask(HOME.floor.bits[:8]).sum()


def test_all_agree_after_lost_repeated_and_shuffled_messages():
    robots, rng = [Standing(name, x) for name, x in zip("abc", (1, 2, 3), strict=True)], np.random.default_rng(0)
    for row in range(2, 14):
        robots[row % 3].sweep_rows(row)
        talk(robots, 1, lambda texts: rng.choice(texts, len(texts)).tolist())
    talk(robots, 8)
    assert {robot.coverage.tally.swept for robot in robots} == {cell_mask(HOME.floor.bits[:14]).sum()}


def test_a_robot_that_was_cut_off_takes_the_whole_floor_and_later_learns_a_dead_ones_work():
    first, second, third = robots = [Standing(name, x) for name, x in zip("abc", (1, 2, 3), strict=True)]
    talk(robots, 4)
    second.sweep_rows(slice(0, 8))
    talk([first, second], 10)
    talk([third], 10)
    assert (third.team, third.coverage.share, third.coverage.tally.swept) == ([], None, 0)
    talk([first, third], 10)
    assert third.team == ["a"] and third.coverage.share
    assert third.coverage.tally.swept == second.coverage.tally.swept > 0


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("c", {"site": home_site(CONFIG, box_scene(4, 2, [(2, 0, 2.1, 0.3)]))}, "another map"),
        ("c", {"rooms": ["hall"]}, "another job, in hall"),
        ("b", {}, "that name already"),
        ("a", {}, "that name already"),
    ],
)
def test_a_stranger_is_named_and_marks_no_floor(name, changes, reason):
    first, second = Standing("a", 1), Standing("b", 3)
    talk([first, second], 2)
    stranger, its_friend = Standing(name, 2, **changes), Standing("z", 0.5, **changes)
    talk([stranger, its_friend], 2)
    stranger.sweep_rows(slice(None))
    for _ in range(3):
        talk([first, second], 1)
        talk([stranger, its_friend], 1, lambda texts: [first.member.hear(x) or x for x in texts if '"z"' not in x[:30]])
        talk([stranger, its_friend], 1)
    assert its_friend.coverage.tally.share == 1
    assert reason in first.member.ignored[name] and first.team == ["b"] and first.coverage.tally.swept == 0


def test_a_job_that_was_over_before_this_one_began_marks_no_floor():
    yesterday, its_friend = Standing("b", 3), Standing("z", 0.5)
    talk([yesterday, its_friend], 2)
    yesterday.sweep_rows(slice(None))
    for robot in (yesterday, its_friend):
        robot.job.request(Request.STOP)
    today = Standing("a", 1)
    talk([today, yesterday, its_friend], 6)
    assert (today.team, today.coverage.tally.swept) == ([], 0)


def test_a_robot_that_starts_anew_joins_the_job_under_way_and_a_whole_team_gets_a_new_floor():
    def anew(robot):
        again = Standing(robot.member.name, robot.pose[0])
        again.member, again.now = robot.member, robot.now
        again.member.begin_anew()
        return again

    first, second = robots = Standing("a", 1), Standing("b", 3)
    second.sweep_rows(slice(0, 12))
    talk(robots, 3)
    talk([first := anew(first), second], 6)
    assert first.coverage.tally.swept == second.coverage.tally.swept > 0
    second.job.request(Request.STOP)
    talk([first := anew(first), second], 6)
    talk([first, anew(second)], 6)
    assert (first.team, first.coverage.tally.swept) == (["b"], 0)


@pytest.mark.parametrize(
    "damage",
    [
        {"tiles": packed(np.array([10**6]), "<u4"), "untouched": packed(np.zeros(1), "<u8")},
        {"tiles": packed(np.array([200, 1]), "<u4"), "untouched": packed(np.zeros(1), "<u8")},
        {"tiles": "AAAA"},
        {"untouched": "%"},
        {"version": 2},
        {"until": -1},
    ],
)
def test_a_damaged_message_is_reported_and_marks_no_floor(damage):
    first, second = robots = Standing("a", 1), Standing("b", 3)
    talk(robots, 3)
    second.sweep_rows(slice(None))
    page = next(x for x in map(json.loads, second.speak() + second.speak()) if x["kind"] == "swept")
    first.member.hear(json.dumps(page | damage))
    assert "damaged" in next(iter(first.member.ignored.values())) and first.coverage.tally.swept == 0
    first.member.hear(json.dumps(page))
    assert first.coverage.tally.share == 1
