"""Why a job that should run has to stand."""

from typing import NamedTuple

from sweeper_rl.mission.status import Readings, Search, State
from sweeper_rl.safety.gate import GateState

LOST = "the robot is lost, as its scan does not fit the map"


class Hold(NamedTuple):
    """Something that a running job waits for. It carries on by itself once that has come."""

    state: State  # that the job shows meanwhile
    waits_for: str
    refuses_start: bool = True


class Danger(NamedTuple):
    """Something that pauses the job until a person has seen to it."""

    now: str
    afterwards: str


def find_danger(readings: Readings, low_battery: float) -> Danger | None:
    if readings.zone:
        inside = f"the robot is inside the keep-out zone {readings.zone!r}; carry it out, or drive it out by teleop"
        return Danger(inside, afterwards="the robot was inside a keep-out zone; start the job again")
    if readings.battery < low_battery:
        low = f"the battery is low, at {readings.battery:.0%}; charge it"
        return Danger(low, afterwards="the battery was low; start the job again")
    return None


def find_holds(readings: Readings, has_driver: bool) -> list[Hold]:
    """The gravest first."""
    holds = []
    the_gate = f"the gate, which says: {readings.gate.text}"
    if readings.gate.state is GateState.FAULT:
        holds.append(Hold(State.ERROR, the_gate))
    if not has_driver:
        holds.append(Hold(State.PAUSED, "a policy"))
    if readings.search:
        holds.append(Hold(State.LOCATING, _search_waits_for(readings.search, readings), refuses_start=False))
    elif readings.doubts:
        holds.append(Hold(State.LOCATING, f"a better pose: {LOST}"))
    elif not (readings.coverage and readings.has_pose):
        holds.append(Hold(State.LOCATING, readings.missing))
    if not readings.has_odometry:
        holds.append(Hold(State.PAUSED, "odometry"))
    if readings.gate.state is GateState.ABSENT:
        holds.append(Hold(State.PAUSED, "the safety gate to be started"))
    if readings.gate.state is GateState.STOPPED:
        holds.append(Hold(State.PAUSED, the_gate))
    if readings.gate.state in (GateState.DISARMED, GateState.WAITING):
        holds.append(Hold(State.PAUSED, the_gate, refuses_start=False))
    if not readings.has_scan:
        holds.append(Hold(State.PAUSED, "a usable scan"))
    return holds


def _search_waits_for(search: Search, readings: Readings) -> str:
    if search.has_found:
        return "the localiser to take the pose that was found"
    if search.needs_another_view and readings.gate.state not in (GateState.OPEN, GateState.TURNING_ONLY):
        return f"its pose: the robot must drive a little to find itself, but the gate says: {readings.gate.text}"
    return f"a better pose: {LOST}; it is searching" if readings.doubts else "its pose: it is searching the map"
