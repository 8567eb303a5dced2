"""Changing a key on the node that owns it."""

import difflib
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from sweeper_rl.config.load import keys
from sweeper_rl.config.parameters import ROOMS
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.ros.control.connection import MONITOR, POLICY, Connection

LARGEST_INTEGER = 2**63 - 1  # that a ROS parameter holds


def set_key(stack: Connection, key: str, text: str) -> Any:
    """Returns the value that the node holds afterwards."""
    if not text.isprintable():
        raise UserError(f"{text!r} holds characters that cannot be printed; type the value again")
    owner = MONITOR if key.startswith("reward.") else POLICY
    offered = [name for name in stack.parameter_names(owner) if "." in name]
    if key not in offered:
        raise _unsettable(key, offered)
    stack.require_one(owner)

    value = _converted(text, like=_get(stack, owner, key))
    _set(stack, owner, Parameter(key, value=value))
    if key == "policy.path":  # the parameter alone would leave the old driver at the wheel
        loaded = stack.call_once(owner, "load", Trigger, Trigger.Request())
        if not loaded.success:
            raise UserError(loaded.message)
    return _get(stack, owner, key)


def choose_rooms(stack: Connection, names: list[str]) -> None:
    """For the next job. None is the whole home."""
    stack.require_one(POLICY)
    _set(stack, POLICY, Parameter(ROOMS, Parameter.Type.STRING_ARRAY, names))


def _set(stack: Connection, owner: str, parameter: Parameter) -> None:
    request = SetParameters.Request(parameters=[parameter.to_parameter_msg()])
    (result,) = stack.call(owner, "set_parameters", SetParameters, request).results
    if not result.successful:
        raise UserError(result.reason)


def _get(stack: Connection, owner: str, key: str) -> Any:
    (value,) = stack.call(owner, "get_parameters", GetParameters, GetParameters.Request(names=[key])).values
    return parameter_value_to_python(value)


def _converted(text: str, like: Any) -> Any:
    """In the type of the present value. What does not fit stays text, which the node refuses in its own words."""
    if isinstance(like, bool):
        with suppress(ValidationError):
            return TypeAdapter(bool).validate_python(text)
    elif isinstance(like, int):
        with suppress(ValueError):
            number = int(text) if text.isdigit() else float(text)  # such as 2e6
            if abs(number) <= LARGEST_INTEGER and number == int(number):
                return int(number)
    elif isinstance(like, float):
        with suppress(ValueError):
            return float(text)
    return text


def _unsettable(key: str, offered: list[str]) -> UserError:
    config_keys = list(keys(Config()))
    if key in config_keys:
        return UserError(f"{key} is fixed while a stack runs; write it in a file, and start again with config:=FILE")
    known = offered + config_keys
    close = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    suggestion = f"did you mean {close[0]}?" if close else "`sweeper config` lists the keys"
    return UserError(f"unknown key {key}; {suggestion}")
