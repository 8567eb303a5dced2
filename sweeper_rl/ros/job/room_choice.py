"""The parameter `job.rooms`: the next job's rooms."""

from contextlib import suppress

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from sweeper_rl.config.parameters import ROOMS
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places import Places
from sweeper_rl.ros.io.home import Home
from sweeper_rl.ros.io.parameters import plain


class RoomChoice:
    """It takes a list, or text with commas. ROS makes numbers of a list such as `[1, 2]`, so those will do too."""

    def __init__(self, node: Node, home: Home) -> None:
        self._node, self._home = node, home
        description = "the next job's rooms, in order; empty for the whole home"
        node.declare_parameter(ROOMS, [], ParameterDescriptor(description=description, dynamic_typing=True))
        node.set_parameters([Parameter(ROOMS, Parameter.Type.STRING_ARRAY, list(self.names()))])
        node.add_on_set_parameters_callback(self._validate)

    def names(self) -> tuple[str, ...]:
        """Raises UserError if one of them has since been taken out of the places file."""
        return self._names_in(self._value(), self._home.places)

    def follow_renames(self, before: Places) -> None:
        """A room that has gone stays chosen, so that the next start is refused and does not clean the whole home."""
        new_names = {corners: name for name, corners in self._home.places.rooms.items()}
        with suppress(UserError):
            chosen = self._names_in(self._value(), before)
            names = [new_names.get(before.rooms[name], name) for name in chosen]
            self._node.set_parameters([Parameter(ROOMS, Parameter.Type.STRING_ARRAY, names)])

    def _value(self) -> object:
        return plain([self._node.get_parameter(ROOMS)])[ROOMS]

    def _names_in(self, value: object, places: Places) -> tuple[str, ...]:
        if value is None:
            raise UserError(f"{ROOMS} cannot be unset; set it to [] for the whole home")
        return places.rooms_named(map(str, value)) if isinstance(value, list) else places.rooms_in(str(value))

    def _validate(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._names_in(plain(parameters).get(ROOMS, []), self._home.places)
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
