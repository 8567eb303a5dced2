"""The actions that are one service call. Each returns the node's own reply, and raises UserError with its refusal."""

from collections.abc import Callable
from typing import Any

from std_srvs.srv import SetBool, Trigger

from sweeper_rl.errors import UserError
from sweeper_rl.ros.control.connection import GATE, POLICY, Connection, NoAnswer


def arm(stack: Connection) -> str:
    return _reply(stack.call_once(GATE, "arm", SetBool, SetBool.Request(data=True)))


def disarm(stack: Connection) -> str:
    return _halt(stack, GATE, "arm", SetBool, SetBool.Request(data=False))


def start(stack: Connection) -> str:
    return _reply(stack.call_once(POLICY, "start_cleaning", Trigger, Trigger.Request()))


def pause(stack: Connection) -> str:
    """Sent once, since the node may refuse to pause a job that the first request has paused."""
    return _reply(stack.call_once(POLICY, "pause_cleaning", Trigger, Trigger.Request()))


def stop(stack: Connection) -> str:
    return _halt(stack, POLICY, "stop_cleaning", Trigger, Trigger.Request())


def dock(stack: Connection) -> str:
    return _reply(stack.call_once(POLICY, "return_to_dock", Trigger, Trigger.Request()))


def estop(stack: Connection) -> str:
    try:
        return _halt(stack, GATE, "emergency_stop", Trigger, Trigger.Request())
    except (NoAnswer, UserError) as error:
        raise type(error)(f"THE STOP IS NOT CONFIRMED, so stop the robot by hand: {error}") from None


def release(stack: Connection) -> str:
    return _reply(stack.call_once(GATE, "release", Trigger, Trigger.Request()))


def _halt(stack: Connection, name: str, service: str, kind: Any, request: Any) -> str:
    """A request to stand still goes out at once, and again until it is answered."""
    reply = _reply(stack.call(name, service, kind, request))
    try:
        stack.require_one(name)  # or the reply could be another robot's
    except UserError:
        stack.call(name, service, kind, request)  # for the one that was found too late to get the first
        raise
    return reply


def _reply(response: Any) -> str:
    if not response.success:
        raise UserError(response.message or "the node refused, and gave no reason; see its log")
    return str(response.message)


ACTIONS: dict[str, Callable[[Connection], str]] = {
    action.__name__: action for action in (arm, disarm, start, pause, stop, dock, estop, release)
}
