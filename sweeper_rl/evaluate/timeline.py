"""How a simulated job stood at each step."""

from pathlib import Path

import numpy as np

from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.mission.status import State


class Timeline:
    """Arrays are [step], one for each row of the path."""

    def __init__(self) -> None:
        self._states: list[State] = []
        self._sweeping: list[bool] = []
        self._charges: list[float] = []

    def note(self, steps: int, state: State, is_sweeping: bool, charge: float) -> None:
        self._states += [state] * steps
        self._sweeping += [is_sweeping] * steps
        self._charges += [charge] * steps

    @property
    def sweeping(self) -> Bools:
        return np.array(self._sweeping)

    @property
    def charges(self) -> Floats:
        return np.array(self._charges)

    def steps_in(self, state: State) -> int:
        return self._states.count(state)

    def save(self, path: Path) -> None:
        rows = zip(self._states, self._sweeping, self._charges, strict=True)
        lines = [
            f"{STEP * k:.1f},{state.value},{motors:d},{charge:.4f}" for k, (state, motors, charge) in enumerate(rows)
        ]
        path.write_text("\n".join(["t,state,motors,battery", *lines, ""]))
