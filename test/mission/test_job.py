"""The job's state machine, with no ROS and no physics."""

import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import box_scene, config_with

from sweeper_rl.core.frames import FRAME
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.job import Job
from sweeper_rl.mission.status import Ending, Readings, Request, State
from sweeper_rl.safety.gate import NO_GATE, STOP, TURNING_ONLY, GateState, GateStatus

CONFIG = config_with()
LIMIT = 60
SITE = replace(home_site(CONFIG, box_scene(2, 2)), max_steps=LIMIT)
OPEN, DISARMED, CLIFF = (GateStatus.of(text) for text in ("passing policy", "disarmed", "fault: a cliff"))
FAULTS = {
    "gate": [DISARMED, CLIFF, NO_GATE, GateStatus.of("stopped: the scan is stale"), GateStatus.of("passing teleop")],
    "doubts": [1, 10],
    "battery": [0.1],
    "has_scan": [False],
    "has_pose": [False],
    "has_odometry": [False],
}


class Onward:
    """A driver that always wants to move, and counts its jobs and decisions."""

    network, wants_recovery, jobs, decisions = None, False, 0, 0

    def begin(self, situation):
        self.jobs += 1

    def act(self, frame):
        self.decisions += 1
        return np.array([1.0, 0.2])

    def forget_plan(self):
        pass


class Robot:
    """It stands on one spot, and does what a node would do for the job."""

    def __init__(self):
        self.frames = np.zeros((1, 1), FRAME)
        self.frames["ranges"] = np.inf
        self.frames["x"] = self.frames["y"] = self.frames["from_x"] = self.frames["from_y"] = 1
        self.faults, self.following = {}, STOP
        self.new_floor()
        self.job = Job(CONFIG.safety, self.new_floor)
        self.job.use(Onward())
        self.update()

    def new_floor(self):
        self.coverage = Coverage(CONFIG, SITE, self.frames[0, 0])

    def sweep_everything(self):
        self.coverage.restore(np.zeros_like(self.coverage.untouched))

    def update(self, steps=0):
        for stepped in [True] * steps or [False]:
            if stepped:
                self.coverage.update(self.frames, None)
            readings = Readings(self.coverage, OPEN, self.frames if stepped else None)._replace(**self.faults)
            self.following = self.job.update(readings) or self.following  # as a base that holds its last command

    def request(self, request):
        reply = self.job.request(request)
        self.update()
        return reply


@pytest.mark.parametrize("seed", range(30))
def test_whatever_happens_it_moves_only_when_asked_and_able_and_says_so(seed):
    draw, robot, asked, states = random.Random(seed), Robot(), False, set()
    for _ in range(300):
        event = draw.choices(["step", "request", "fault", "mend", "finish", "new map"], [40, 10, 5, 10, 1, 0.5])[0]
        if event == "request":
            request = draw.choice([Request.START, *Request])
            before = robot.job.status
            try:
                robot.request(request)
                asked = request in (Request.START, Request.START_WHEN_READY)
            except UserError:
                assert robot.job.status == before and (robot.faults or request in (Request.PAUSE, Request.DOCK))
        elif event == "fault":
            name = draw.choice(list(FAULTS))
            robot.faults[name] = draw.choice(FAULTS[name])
        elif event == "mend":
            robot.faults.clear()
        elif event == "finish":
            robot.sweep_everything()
        elif event == "new map":
            robot.new_floor()
        robot.update(steps=int(event == "step"))

        status = robot.job.status
        if status.ending or "battery" in robot.faults:
            asked = False  # only another request may move it again
        may_move = asked and not robot.faults
        assert (status.state is State.CLEANING) == may_move
        assert may_move or robot.following == STOP
        assert robot.following != STOP or not (may_move and event == "step")
        assert robot.job.steps <= LIMIT
        states.add(status.state)
    assert {State.CLEANING, State.PAUSED, State.IDLE} <= states


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ({"gate": CLIFF}, "a cliff"),
        ({"gate": NO_GATE}, "safety gate"),
        ({"gate": DISARMED, "has_scan": False}, "a usable scan"),
        ({"gate": DISARMED, "coverage": None}, "a map and a pose"),
        ({"battery": 0.1}, "battery is low"),
        ({"doubts": 1}, "lost"),
    ],
)
def test_a_job_that_cannot_run_is_refused_with_the_reason(faults, words):
    robot = Robot()
    robot.faults = faults
    robot.update()
    with pytest.raises(UserError, match=words):
        robot.request(Request.START)
    robot.faults = {}
    robot.update(steps=1)
    assert robot.job.status.state is State.IDLE and robot.following == STOP


def test_each_decision_is_held_for_three_steps():
    robot = Robot()
    robot.request(Request.START)
    robot.update(steps=10)
    assert robot.job.driver.decisions == 4


def test_a_disarmed_gate_is_waited_for():
    robot = Robot()
    robot.faults = {"gate": DISARMED}
    robot.update()
    assert robot.request(Request.START) == "waiting for the gate, which says: disarmed"
    robot.faults = {}
    robot.update(steps=1)
    assert robot.following.speed > 0


def test_stops_by_the_gate_and_pauses_neither_renew_the_time_nor_use_it_up_nor_rebuild_the_driver():
    robot = Robot()
    robot.request(Request.START)
    for _ in range(5):
        robot.update(steps=11)
        robot.faults = {"gate": DISARMED}
        robot.update(steps=LIMIT)
        robot.faults = {}
        robot.request(Request.PAUSE)
        robot.request(Request.START)
    robot.update(steps=10)
    assert robot.job.status.state is State.CLEANING
    robot.update(steps=1)
    assert robot.job.status.ending is Ending.OUT_OF_TIME and robot.job.driver.jobs == 1


def test_after_a_finished_job_the_next_begins_on_unswept_floor():
    robot = Robot()
    robot.request(Request.START)
    robot.sweep_everything()
    robot.update(steps=1)
    assert robot.job.status.reason.startswith("finished: 100.0% swept")
    robot.request(Request.START)
    robot.update(steps=1)
    assert robot.job.status.state is State.CLEANING and robot.coverage.tally.share < 0.1


def test_a_robot_that_was_carried_before_it_drove_starts_once_it_has_its_pose():
    robot = Robot()
    robot.request(Request.START)
    robot.faults = {"doubts": 50}
    robot.update(steps=1)
    assert robot.job.status.state is State.LOCATING
    robot.faults = {}
    robot.update(steps=1)
    assert robot.following.speed > 0


def test_a_paused_job_says_how_things_stand_now():
    robot, reasons = Robot(), []
    robot.request(Request.START)
    for robot.faults in ({"battery": 0.1}, {"battery": 0.12}, {}, {"gate": CLIFF}):
        robot.update()
        reasons.append(robot.job.status.reason)
    assert "at 12%" in reasons[1] and "was low" in reasons[2] and "a cliff" in reasons[3]
    assert robot.job.status.state is State.ERROR


def test_stopping_and_starting_keeps_the_swept_floor_and_tries_the_rest_again():
    robot = Robot()
    robot.request(Request.START)
    robot.update(steps=1)
    robot.coverage.map.close_way(np.flatnonzero(robot.coverage.floor.room))
    robot.coverage.task.abandon(0, int(robot.coverage.task.routes["target"][0]))
    robot.coverage.task.grids.work[:] = -1
    robot.update(steps=2)
    swept = robot.coverage.tally.swept
    assert robot.job.status.ending is Ending.NOTHING_REACHABLE
    robot.request(Request.STOP)
    robot.request(Request.START)
    robot.update(steps=5)
    assert robot.job.status.state is State.CLEANING and robot.coverage.tally.swept == swept > 0


def test_it_turns_on_the_spot_until_the_gate_trusts_the_lidar_again():
    robot = Robot()
    robot.request(Request.START)
    robot.faults = {"gate": GateStatus.of(TURNING_ONLY)}
    robot.update(steps=1)
    assert robot.following == (0, CONFIG.robot.max_turn)


def test_the_gates_words_are_understood():
    words = ["idle", "disarmed after a cliff", "waiting: listening", "stopped: no scan yet", "fault: a cliff"]
    states = [GateState.OPEN, GateState.DISARMED, GateState.WAITING, GateState.STOPPED, GateState.FAULT]
    assert [GateStatus.of(text).state for text in words] == states
