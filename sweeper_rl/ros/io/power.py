"""How full the battery is and whether it charges, as each base tells that."""

import math

from rclpy.node import Node
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Float32

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.executor import Newest
from sweeper_rl.ros.io.vendor_types import vendor_type

IS_CHARGING = {
    BatteryState.POWER_SUPPLY_STATUS_CHARGING: True,
    BatteryState.POWER_SUPPLY_STATUS_FULL: True,
    BatteryState.POWER_SUPPLY_STATUS_DISCHARGING: False,
    BatteryState.POWER_SUPPLY_STATUS_NOT_CHARGING: False,
}
ROOMBA_ON_THE_DOCK = 1, 2, 3, 4  # of its charging states; 0 is none, and 5 a fault
CONTACTS = {  # by `base.docking`: the topic, its type, and how to read it
    "create3": ("dock_status", "irobot_create_msgs/msg/DockStatus", lambda x: bool(x.is_docked)),
    "roomba": ("battery/charging_state", "create_msgs/msg/ChargingState", lambda x: x.state in ROOMBA_ON_THE_DOCK),
}


class Power:
    def __init__(self, node: Node, base: Base) -> None:
        self.charge: float | None = None  # from 0 to 1
        self.is_charging: bool | None = None  # None if the base does not say
        self._base = base
        self._batteries = Newest(node, BatteryState, base.battery_topic)
        self._ratios = Newest(node, Float32, "battery/charge_ratio") if base.docking == "roomba" else None
        self._contacts: Newest | None = None
        if base.docking in CONTACTS:
            topic, type_name, self._read_contacts = CONTACTS[base.docking]
            if message_class := vendor_type(type_name):
                self._contacts = Newest(node, message_class, topic)

    def read(self) -> None:
        """Take what has come since the last time."""
        if battery := self._batteries.take():
            share = messages.read_charge(battery, self._base.battery_full)
            self.charge = self.charge if share is None else share
            if not self._contacts:
                self.is_charging = IS_CHARGING.get(battery.power_supply_status)
        if self._ratios and (ratio := self._ratios.take()) and math.isfinite(ratio.data):
            self.charge = min(max(ratio.data, 0.0), 1.0)
        if self._contacts and (contacts := self._contacts.take()):
            self.is_charging = self._read_contacts(contacts)
