import numpy as np
import pytest
from helpers import drive, started

from sweeper_rl.ros.job.latency import Latency


def test_waiting_and_thinking_count_but_a_clock_offset_does_not():
    latency = Latency()
    assert max(latency.expected(stamp, now=stamp + 500) for stamp in np.arange(1, 2, 0.1)) < 1e-9
    assert latency.expected(1.6, now=502) == 0  # the base's clock stepped back
    for _ in range(50):
        latency.note_decision(0.04)
    assert latency.expected(1.7, now=502.2) == pytest.approx(0.1 + 0.04 + 0.01, abs=1e-3)


def test_a_late_computer_steers_by_where_the_robot_will_be():
    env = started()
    drive(env, 0.5, 0, 3)
    env.task.latency = 0.1
    drive(env, 0.5, 0, 1)
    ahead = env.task.foreseen(env.world.frames)["x"][0, -1] - env.world.frames["x"][0, -1]
    assert ahead == pytest.approx(0.05, abs=0.002)
