"""A cliff, as the gate treats it."""

import numpy as np
import pytest
from helpers import config_with

from sweeper_rl.errors import UserError
from sweeper_rl.safety.edge import Edge
from sweeper_rl.safety.gate import AT_AN_EDGE, STOP, Gate, Source

CLEAR = np.zeros((0, 2))


class Base:
    """It has driven half a metre along x, and does as the gate says."""

    def __init__(self):
        self.gate = Gate(config_with(), timeout=0.4, armed=True)
        self.x = self.now = 0.0
        self.ask(0.25, seconds=2)

    def ask(self, speed, turn=0.0, seconds=0.1, cliff=False):
        for _ in range(round(seconds / 0.1)):
            self.now += 0.1
            self.gate.way_back.follow((self.x, 0.0, 0.0))
            self.gate.see(CLEAR, CLEAR, self.now)
            self.gate.sense_cliff(cliff, self.now)
            self.gate.ask(Source.POLICY, (speed, turn), self.now)
            command = self.gate.output(self.now) or STOP
            self.x += 0.1 * command.speed
        return command


def test_at_an_edge_only_backing_off_and_turning_pass_and_then_the_robot_drives_on():
    base = Base()
    assert base.ask(0.3, 0.5, cliff=True) == STOP and base.gate.state == AT_AN_EDGE
    assert base.ask(0, 0.5, cliff=True) == (0, 0.5)
    assert base.ask(-0.5, seconds=2, cliff=True) == (-0.1, 0)
    assert base.ask(0.3) == (0.3, 0)


def test_a_cliff_under_a_robot_that_stands_disarms_at_once():
    base = Base()
    base.ask(0, seconds=2)
    assert base.ask(-0.1, cliff=True) == STOP and base.gate.state == "fault: a cliff"
    with pytest.raises(UserError, match="a cliff"):
        base.gate.arm(True)
    assert base.ask(0.3) == STOP and base.gate.state == "disarmed after a cliff"


@pytest.mark.parametrize(("command", "borne"), [((0.3, 0), 1.0), ((0, 0.5), 8.0)], ids=["pushes on", "stays"])
def test_a_robot_that_does_not_get_off_an_edge_is_disarmed(command, borne):
    base = Base()
    base.ask(*command, seconds=borne - 0.1, cliff=True)
    assert base.gate.armed
    base.ask(*command, seconds=0.5, cliff=True)
    assert not base.gate.armed


def test_a_slow_simulation_has_longer_to_get_off():
    edge = Edge(slowness=3)
    edge.note(0.3, 0, now=0)
    edge.sense(True, now=4)
    assert not edge.is_a_fault(now=27) and edge.is_a_fault(now=29)


@pytest.mark.parametrize("seed", range(10))
def test_whatever_is_asked_nothing_goes_forward_over_a_cliff(seed):
    rng, base = np.random.default_rng(seed), Base()
    for _ in range(200):
        cliff, speed = rng.random() < 0.4, rng.uniform(-0.5, 0.5)
        command = base.ask(speed, rng.uniform(-1, 1), cliff=cliff)
        assert -0.1 <= command.speed <= (0 if cliff else 0.5)
        assert cliff or speed < 0 or command.speed == pytest.approx(speed) or not base.gate.armed
