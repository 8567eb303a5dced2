"""Corners that a mover could shut the robot into."""

import numpy as np
from helpers import box_scene

from sweeper_rl.maps.layers import Detour, Disc, LayeredMap
from sweeper_rl.mission.movers import Turn
from sweeper_rl.mission.traps import Traps

WITH_A_NOOK = box_scene(3.2, 2.6, [(2.4, 0, 2.5, 0.8)])
SOUTH = 0.0, -1.0
IN_THE_NOOK, IN_THE_OPEN = Turn(Disc(2.85, 0.35, 0.2), SOUTH), Turn(Disc(1.2, 1.2, 0.2), SOUTH)
FAR_OFF = 0.5, 2.0


def after(turn, robot_at):
    layers = LayeredMap(WITH_A_NOOK, 0.17)
    traps = Traps(layers, 0.17)
    traps.note([turn], robot_at)
    return traps, layers


def test_a_nook_in_which_someone_turns_is_avoided_and_nothing_else():
    _, layers = after(IN_THE_NOOK, FAR_OFF)
    x, y, _ = np.array(layers.detours[Detour.TRAP]).T
    assert x.min() > 2.5 and y.min() < 0.3 and y.max() < 0.9


def test_a_turn_on_open_floor_is_no_trap():
    _, layers = after(IN_THE_OPEN, FAR_OFF)
    assert not layers.avoided


def test_a_robot_that_is_in_the_nook_may_leave_it_first():
    traps, layers = after(IN_THE_NOOK, (2.85, 0.4))
    assert not layers.avoided
    traps.note([], FAR_OFF)
    assert layers.avoided


def test_a_trap_that_is_risked_stays_open():
    traps, layers = after(IN_THE_NOOK, FAR_OFF)
    assert not traps.risk(lambda places: places[:, 0] < 1) and layers.avoided
    assert traps.risk()
    traps.note([IN_THE_NOOK], FAR_OFF)
    assert not layers.avoided
