import pytest
import yaml
from helpers import TINY
from ros_harness import Ros


@pytest.fixture
def ros(tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY | {"train.eval_episodes": 1}))
    harness = Ros(tmp_path)
    yield harness
    harness.close()
