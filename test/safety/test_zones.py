import numpy as np
import pytest
from helpers import QUIET, rectangle, started, zones_of

from sweeper_rl.core.frames import pose_of
from sweeper_rl.safety.gate import STOP, Command, Gate, Source

CLEAR = np.zeros((0, 2))


@pytest.mark.parametrize("source", [Source.POLICY, Source.TELEOP])
@pytest.mark.parametrize("turn", [0.0, 0.15])
def test_the_gate_stops_a_command_at_full_speed_at_the_zones_edge(source, turn):
    env = started("bullet", QUIET | {"policy.hold": 1})
    gate = Gate(env.config, timeout=0, armed=True)
    gate.use_places(zones_of(rug=rectangle(2.5, 0, 4, 4)), None)
    for step in range(60):
        frame, now = env.world.frames[0, -1], 0.1 * step
        gate.locate(pose_of(frame), (float(frame["speed"]), float(frame["turn"])))
        gate.see(CLEAR, CLEAR, now)
        gate.ask(source, Command(0.5, turn), now)
        env.drive(np.array([gate.true_output(now) or STOP]))
    assert -0.05 < env.world.truth[0, -1, 0] + env.config.robot.radius - 2.5 < 0.01
