import math

import numpy as np
import pytest
from helpers import config_with

from sweeper_rl.core.drive import to_true
from sweeper_rl.errors import UserError
from sweeper_rl.safety.gate import STOP, Gate, Source

CLEAR = np.zeros((0, 2))


def gate_with(armed=True, **robot):
    config = config_with({f"robot.{name}": value for name, value in robot.items()})
    return Gate(config, config.safety.timeout, armed)


def passed(gate, command, now, source="policy", points=CLEAR, unmapped=CLEAR):
    gate.see(np.array(points, float), np.array(unmapped, float), now)
    gate.ask(Source(source), command, now)
    return gate.output(now)


def test_commands_are_clamped_and_checked():
    gate = gate_with()
    assert passed(gate, (9, -9), 0) == (0.5, -math.pi / 3)
    assert passed(gate, (-1, 0.5), 0) == (0, 0.5)
    assert passed(gate, (0.1, math.nan), 0) == passed(gate, (math.inf, 0), 0) == STOP
    assert passed(gate_with(max_wheel_speed=0.3), (0.5, 1), 0) == pytest.approx((0.3 - 0.115, 1))


def test_a_fitted_base_is_sent_what_makes_it_move_as_asked():
    scales = {"left_scale": 0.9, "right_scale": 1.1, "track_scale": 1.2}
    robot = config_with({f"robot.{name}": value for name, value in scales.items()}).robot
    assert to_true(robot) @ passed(gate_with(**scales), (0.3, 0.2), 0) == pytest.approx((0.3, 0.2))


@pytest.mark.parametrize("silent", ["policy", "scan"])
def test_silence_brings_zeros_within_half_a_second_and_then_quiet(silent):
    gate, sent = gate_with(), []
    passed(gate, (0.2, 0), 0)
    for now in (0.2, 0.45, 0.6, 2):
        gate.ask(Source.POLICY, (0.2, 0), now) if silent == "scan" else gate.see(CLEAR, CLEAR, now)
        sent.append(gate.output(now))
    assert sent[0] != STOP and sent[1:] == [STOP, STOP, None]


def test_a_blind_scan_stops_at_once_and_the_old_command_never_resumes():
    gate = gate_with()
    passed(gate, (0.2, 0), 0)
    gate.go_blind()
    assert gate.output(0.01) == STOP and "blind" in gate.state
    gate.see(CLEAR, CLEAR, 0.02)
    assert gate.output(0.02) == STOP


def test_nothing_passes_while_disarmed_and_teleop_wins():
    gate = gate_with(armed=False)
    assert passed(gate, (0.2, 0), 0) is None
    gate.arm(True)
    assert passed(gate, (0.1, 0), 1, "teleop") == (0.1, 0)
    assert [passed(gate, (0.2, 0), now) for now in (1.1, 1.5, 2.5)] == [None, STOP, (0.2, 0)]
    gate.arm(False)
    assert gate.output(2.6) == STOP


def test_a_fault_disarms_and_bars_arming_while_it_lasts():
    gate = gate_with()
    passed(gate, (0.2, 0), 0)
    gate.set_fault("wheel_drop", "a wheel drop")
    assert passed(gate, (0.2, 0), 0.1, "teleop") == STOP
    with pytest.raises(UserError, match="a wheel drop"):
        gate.arm(True)
    gate.set_fault("wheel_drop", "")
    assert passed(gate, (0.2, 0), 5) is None and gate.state == "disarmed after a wheel drop"
    gate.arm(True)
    assert passed(gate, (0.2, 0), 6) == (0.2, 0)


def test_it_slows_for_what_is_in_its_lane_and_not_on_the_map():
    def speed(x, y, mapped=False, source="policy"):
        return passed(gate_with(), (0.5, 0.3), 0, source, [(x, y)], CLEAR if mapped else [(x, y)])[0]

    assert 0.5 == speed(1, 0) > speed(0.6, 0) > speed(0.3, 0) > speed(0.2, 0) == 0
    assert speed(0.2, 0.3) == speed(-0.2, 0) == speed(0.3, 0, mapped=True) == 0.5
    assert speed(0.3, 0, mapped=True, source="teleop") == speed(0.3, 0)


def test_waiting_holds_the_robot_without_disarming():
    gate = gate_with()
    passed(gate, (0.2, 0), 0)
    gate.waiting_for = "cliff is silent"
    assert passed(gate, (0.2, 0), 0.1, "teleop") == STOP and gate.state == "waiting: cliff is silent"
    gate.waiting_for = ""
    assert passed(gate, (0.2, 0), 2) == (0.2, 0)


def test_a_pressed_bumper_allows_only_a_creep():
    gate = gate_with()
    gate.bumped = True
    assert passed(gate, (0.5, 0.3), 0) == passed(gate, (0.5, 0.3), 1, "teleop") == (0.05, 0.3)
