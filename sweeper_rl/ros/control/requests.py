"""The dashboard's calls to the other nodes. They are awaited in its event loop, while the node's thread spins."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import SetBool, Trigger

from sweeper_rl.config.parameters import ROOMS
from sweeper_rl.dashboard.stack import Command, Conflict, NoAnswer
from sweeper_rl.errors import UserError
from sweeper_rl.ros.control.connection import GATE, MONITOR, PATIENCE, POLICY

POLL = 0.005  # s
TRIGGERS = {
    Command.START: f"{POLICY}/start_cleaning",
    Command.PAUSE: f"{POLICY}/pause_cleaning",
    Command.STOP: f"{POLICY}/stop_cleaning",
    Command.DOCK: f"{POLICY}/return_to_dock",
    Command.ESTOP: f"{GATE}/emergency_stop",
    Command.RELEASE: f"{GATE}/release",
}
MAY_MOVE = Command.START, Command.DOCK, Command.ARM, Command.RELEASE


class Requests:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._triggers = {command: node.create_client(Trigger, name) for command, name in TRIGGERS.items()}
        self._arm = node.create_client(SetBool, f"{GATE}/arm")
        self._getter = node.create_client(GetParameters, f"{POLICY}/get_parameters")
        self._setters = {
            name: node.create_client(SetParametersAtomically, f"{name}/set_parameters_atomically")
            for name in (POLICY, MONITOR)
        }

    async def command(self, command: Command) -> str:
        if command in MAY_MOVE:
            self._require_one_stack()
        if command in (Command.ARM, Command.DISARM):
            response = await _call(self._arm, SetBool.Request(data=command is Command.ARM))
        else:
            response = await _call(self._triggers[command], Trigger.Request())
        if not response.success:
            raise Conflict(response.message)
        return str(response.message)

    async def chosen_rooms(self) -> object:
        (value,) = (await _call(self._getter, GetParameters.Request(names=[ROOMS]))).values
        return parameter_value_to_python(value)

    async def choose_rooms(self, rooms: object) -> None:
        kind = Parameter.Type.STRING_ARRAY if rooms == [] else None
        await self._set(POLICY, [Parameter(ROOMS, kind, rooms)])

    async def set_weights(self, weights: Mapping[str, float]) -> None:
        await self._set(MONITOR, [Parameter(f"reward.{name}", value=weight) for name, weight in weights.items()])

    async def _set(self, node: str, parameters: list[Parameter]) -> None:
        request = SetParametersAtomically.Request(parameters=[x.to_parameter_msg() for x in parameters])
        result = (await _call(self._setters[node], request)).result
        if not result.successful:
            raise UserError(result.reason)

    def _require_one_stack(self) -> None:
        """A request goes to every node of that name, so starting a simulation could start a real robot too."""
        found = self._node.get_node_names_and_namespaces()
        if any(found.count((name, self._node.get_namespace())) > 1 for name in (POLICY, GATE)):
            raise Conflict("several stacks share this namespace; give each its own ROS_DOMAIN_ID or namespace")


async def _call(client: Any, request: Any) -> Any:
    owner = client.srv_name.partition("/")[0]
    if not client.service_is_ready():
        raise NoAnswer(f"the node {owner} is not running; wait for the stack to start, or see its log")
    future, deadline = client.call_async(request), time.monotonic() + PATIENCE
    while not future.done():
        if time.monotonic() > deadline:
            client.remove_pending_request(future)
            raise NoAnswer(f"the node {owner} did not answer in {PATIENCE:g} s; see its log")
        await asyncio.sleep(POLL)
    return future.result()
