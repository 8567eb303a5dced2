"""Config sections as ROS parameters, checked by the same schema as files and flags."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from sweeper_rl.config.load import changed, keys
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError


class ConfigParameters:
    """Types are dynamic: ROS would refuse `1` for a float, and its command line sends `3e-4` as text."""

    def __init__(
        self,
        node: Node,
        config: Config,
        sections: Sequence[str],
        on_change: Callable[[dict[str, Any]], None],
        check: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`check` may refuse a change to a name by raising UserError."""
        self.config = config
        self._node = node
        self._on_change = on_change
        self._check = check
        values = keys(config)
        prefixes = tuple(f"{section}." for section in sections)
        self._names = [name for name in values if name.startswith(prefixes)]
        for name in self._names:
            section, field = name.split(".")
            descriptor = ParameterDescriptor(
                description=getattr(self.config, section).meaning(field), dynamic_typing=True
            )
            node.declare_parameter(name, values[name], descriptor, ignore_override=True)
        self._accepted = node.create_guard_condition(self.apply)
        node.add_on_set_parameters_callback(self._validate)

    def _validate(self, parameters: list[Parameter]) -> SetParametersResult:
        """Changes nothing, since another callback may still refuse."""
        ours = plain(parameter for parameter in parameters if parameter.name in self._names)
        before = keys(self.config)
        try:
            after = keys(changed(self.config, ours))
            for name in ours:
                if after[name] != before[name]:
                    self._check(name)
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._accepted.trigger()
        return SetParametersResult(successful=True)

    def apply(self) -> None:
        """Take up what was stored, and store it again in its proper type."""
        stored = plain(self._node.get_parameters(self._names))
        before = keys(self.config)
        self.config = changed(self.config, stored)
        after = keys(self.config)
        mistyped = [name for name in stored if type(stored[name]) is not type(after[name])]
        if mistyped:
            self._node.set_parameters([Parameter(name, value=after[name]) for name in mistyped])
        changes = {name: after[name] for name in stored if after[name] != before[name]}
        if changes:
            self._on_change(changes)


def plain(parameters: Iterable[Parameter]) -> dict[str, Any]:
    """Values by name, with lists in place of rclpy's arrays."""
    return {x.name: list(x.value) if isinstance(x.value, array) else x.value for x in parameters}
