import os

# Before Numba or ROS loads, and inherited by every process that a test starts.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_OPT"] = "1"  # compiles sooner, and with those checks runs as fast
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = os.path.join(os.path.dirname(__file__), "fastdds.xml")
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # tests share the cores

import pytest
import yaml
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def ros(tmp_path):
    from helpers import TINY
    from ros_harness import Ros

    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY | {"train.eval_episodes": 1}))
    harness = Ros(tmp_path)
    yield harness
    print(harness.log)  # which pytest shows only if the test has failed
    harness.close()
