import numpy as np
import pytest
from helpers import started


@pytest.mark.parametrize("world", ["twin", "bullet"])
@pytest.mark.parametrize("brake", [True, False])
def test_the_brake_stops_short_of_a_wall(world, brake):
    env = started(world, {"policy.brake": brake}, start=(2.5, 2, 0.3))
    for _ in range(15):
        env.step(np.array([[1.0, 0.0]]))
    assert (env.jobs["contacts"][0] == 0) == brake
    assert env.world.truth[0, -1, 0] > 4 - 0.17 - 0.03
