import numpy as np
import pytest
from helpers import QUIET, drive, started

from sweeper_rl.config.schema import Reward, Robot
from sweeper_rl.task.events import JOB
from sweeper_rl.task.rewards import TERMS
from sweeper_rl.task.score import measures

SURE = QUIET | {"robot.pickup_probability": 1}


def named(amounts):
    return dict(zip(TERMS, amounts.tolist(), strict=True))


def test_every_weight_has_its_term():
    assert list(TERMS) == list(Reward.model_fields)
    assert all(term.__doc__ for term in TERMS.values())


def test_a_straight_lane_over_one_piece():
    env = started(changes=SURE, litter=[(2, 2), (3.8, 0.2)])
    paid = named(drive(env, 0.5, 0, 10))
    lane = env.world.truth[0, -1, 0] - 1 + 0.06
    assert paid["new_cell"] == pytest.approx(lane * 0.3 / 0.01, rel=0.02)
    assert paid["edge"] < -lane / 0.1
    assert paid["streak"] in (5, 6)
    exact = {"sweep": 1, "remove": 1, "progress": 0.5, "time": 30, "revisit": 0, "collision": 0, "complete": 0}
    assert {name: paid[name] for name in exact} == exact


def test_a_piece_pays_again_only_after_its_cooldown():
    env = started(changes={"robot.pickup_probability": 0, "task.sweep_cooldown": 2}, litter=[(1.05, 2)])
    paid = named(drive(env, 0, 0, 40))  # 12 s
    assert (paid["detect"], paid["sweep"], paid["remove"]) == (2, 6, 0)


def test_only_the_second_lap_is_a_revisit_and_circling_is_loitering():
    env = started(start=(2, 1.5, 0))
    first, _, third = (named(drive(env, 0.4, 1, 20)) for _ in range(3))
    assert first["revisit"] == first["loiter"] == 0
    assert third["revisit"] > 30 and third["loiter"] == 30 and third["new_cell"] < 1


def test_progress_as_a_running_total_pays_for_standing():
    env = started(changes=SURE | {"task.progress_as_total": True}, litter=[(1.05, 2), (3, 3)])
    assert named(drive(env, 0, 0, 10))["progress"] == 15


def test_the_score_by_hand():
    job = np.zeros(1, JOB)
    job[["floor", "swept", "steps", "contacts", "removed", "litter_total", "path"]] = (
        64_000,
        57_600,
        1200,
        24,
        8,
        10,
        50,
    )
    expected = 1000 * (0.3 * 0.8 + 0.3 * 0.9 + 0.9 * (0.15 * 0.5 + 0.1 * 0.6 + 0.15 * 0.8))
    assert measures(job, Robot())["score"][0] == pytest.approx(expected)
