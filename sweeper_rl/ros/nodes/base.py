"""What the nodes share: plain parameters, steady timers, Trigger services and diagnostics."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import TypeAdapter, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import Trigger

from sweeper_rl.config.load import load_config
from sweeper_rl.config.parameters import is_key
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError, explained
from sweeper_rl.ros.io.parameters import plain

Value = TypeVar("Value", str, bool, int, float)


class SweeperNode(Node):  # type: ignore[misc]
    finished = False  # set it to end the process

    def prepare(self) -> None:
        """Compile and load whatever would block a callback later."""

    def shut_down(self) -> None:
        """The last chance to publish."""

    def option(self, name: str, default: Value, description: str) -> Value:
        """A parameter that is read once, at start-up. `2` will do for a float."""
        descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        value = self.declare_parameter(name, default, descriptor).value
        try:
            return TypeAdapter(type(default)).validate_python(value)
        except ValidationError:
            raise UserError(
                f"{name} should be of type {type(default).__name__}, but is {value!r}; correct it"
            ) from None

    def text_option(self, name: str, default: str, description: str) -> str:
        """The same, for text that ROS may have read as a number or a truth value, such as `8080` or `off`."""
        descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        return str(self.declare_parameter(name, default, descriptor).value)

    def read_config(self) -> Config:
        """Any key may also be given as a parameter at start-up."""
        overrides = plain(self._parameter_overrides.values())
        given = {name.lower(): value for name, value in overrides.items() if is_key(name)}
        config = self.option("config", "", "a preset or a config file")
        robot = self.option("robot", "", "a robot profile or file")
        return load_config(config, robot, given)

    def warn_of_strays(self) -> None:
        """ROS itself says nothing of a parameter, or of a node's name in a file, that is misspelt."""
        strays = [name for name in self._parameter_overrides if not (self.has_parameter(name) or is_key(name))]
        if strays:
            self.get_logger().warning(f"not parameters of this node, and so left out: {', '.join(strays)}")
        if "--params-file" in sys.argv and not self._parameter_overrides:
            self.get_logger().warning(f"the parameter file has nothing for {self.get_fully_qualified_name()}")

    def every(self, seconds: float, callback: Callable[[], object]) -> None:
        """On the steady clock, which runs even when simulated time does not."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """A Trigger service. The action returns its reply, or raises UserError to refuse."""

        def serve(_request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                with explained():
                    response.message = action()
                response.success = True
            except UserError as error:
                response.message = str(error)
            return response

        self.create_service(Trigger, f"~/{name}", serve)

    def diagnose(self, status: Callable[[], tuple[str, Mapping[str, Any]]], part: str = "") -> None:
        """Publish a state and its figures every second. A `part` of the node has only faults for figures."""
        publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        name = self.get_fully_qualified_name().lstrip("/")
        if part:
            name += f": {part}"

        def publish() -> None:
            state, figures = status()
            values = [KeyValue(key=key, value=_as_text(figure)) for key, figure in figures.items()]
            level = DiagnosticStatus.WARN if part and values else DiagnosticStatus.OK
            array = DiagnosticArray(status=[DiagnosticStatus(level=level, name=name, message=state, values=values)])
            array.header.stamp = self.get_clock().now().to_msg()
            publisher.publish(array)

        self.every(1.0, publish)


def _as_text(figure: object) -> str:
    return f"{figure:.6g}" if isinstance(figure, float) else str(figure)
