import numba
import pytest
from helpers import config_with

from sweeper_rl.core.kernel import core_count, use_threads
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate


@pytest.mark.skipif(core_count() == 1, reason="needs two cores")
def test_a_single_job_runs_on_one_thread_and_gives_the_others_back(tmp_path):
    threads_seen = set()

    class Watching(PlannerDriver):
        def act(self, frame):
            threads_seen.add(numba.get_num_threads())
            return super().act(frame)

    every_core = use_threads(0)
    evaluate(Evaluation(config_with({"task.max_steps": 30}), Watching(), tmp_path, world="twin"), episodes=1)
    assert threads_seen == {1}
    assert numba.get_num_threads() == every_core
