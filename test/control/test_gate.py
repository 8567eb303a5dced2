import math

from sweeper_rl.config.schema import Robot
from sweeper_rl.control.gate import STOP, Gate


def test_commands_are_clamped_and_checked():
    gate = Gate(Robot(), 0.3, armed=True)
    assert gate.from_policy((9, -9), 0) == (0.5, -math.pi / 3)
    assert gate.from_policy((-1, 0.5), 0) == (0, 0.5)
    assert gate.from_policy((0.1, math.nan), 0) == gate.from_policy((math.inf, 0), 0) == STOP


def test_silence_brings_zeros_and_then_quiet():
    gate = Gate(Robot(), 0.3, armed=True)
    gate.from_policy((0.2, 0), 0)
    assert [gate.tick(now) for now in (0.2, 0.35, 0.6, 2)] == [None, STOP, STOP, None]


def test_nothing_passes_while_disarmed_and_teleop_wins():
    gate = Gate(Robot(), 0.3, armed=False)
    assert gate.from_policy((0.2, 0), 0) is None
    gate.arm(True, 0)
    assert gate.from_teleop((0.1, 0), 1) == (0.1, 0)
    assert [gate.from_policy((0.2, 0), now) for now in (1.5, 2.5)] == [None, (0.2, 0)]
    assert gate.arm(False, 2.6) == STOP
