"""When to leave for the dock, and how long to stay there."""

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP

SETTLES_IN = 3.0  # s; a battery that is read by its voltage sags with every start
MEASURED_AFTER = 60.0, 0.04  # s of driving and share of a charge, from which the drain is believed
DETOURS = 2.0  # times the time that the way home would take at top speed
DOCKING_SECONDS = 40.0  # with a miss or two
SLOW_PACE = 0.35  # of a cluttered home


class Battery:
    """An old battery is weaker than the robot file says, so the drain is measured too."""

    def __init__(self, config: Config, charge: float) -> None:
        self._config = config
        self.charge = charge
        self._drain = 1 / (60 * config.robot.battery_minutes)  # share of a charge in a second
        self._since_charge, self._seconds = charge, 0.0

    def note(self, charge: float, steps: int, is_driving: bool) -> None:
        self.charge += (charge - self.charge) * min(steps * STEP / SETTLES_IN, 1.0)
        if not is_driving:
            self._since_charge, self._seconds = self.charge, 0.0
            return
        self._seconds += steps * STEP
        used = self._since_charge - self.charge
        seconds, share = MEASURED_AFTER
        if self._seconds >= seconds and used >= share:
            self._drain = max(used / self._seconds, 1 / (60 * self._config.robot.battery_minutes))

    def needed_to_return(self, metres: float) -> float:
        """With the reserve."""
        seconds = DETOURS * metres / self._config.robot.max_speed + DOCKING_SECONDS
        return self._config.safety.low_battery + self._drain * seconds

    def needed_to_finish(self, area: float, furthest: float) -> float:
        """From the dock and back, for this many m², which lie up to `furthest` metres away."""
        robot = self._config.robot
        seconds = area / (robot.brush_width * robot.max_speed * SLOW_PACE)
        return self.needed_to_return(2 * furthest) + self._drain * seconds
