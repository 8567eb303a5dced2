"""The robots of a team as the page shows them, each with its own colour and path."""

from collections.abc import Mapping, Sequence
from typing import Any

from sweeper_rl.core.colours import TEAM
from sweeper_rl.dashboard.trail import Trail
from sweeper_rl.mission.team.messages import Beacon

SILENT = "not heard"  # for the state of a teammate that has dropped out


class TeamView:
    """One thread writes to it, and replaces each attribute whole."""

    def __init__(self) -> None:
        self.trails: dict[str, Trail] = {}  # of the teammates, by name
        self._last_beacons: dict[str, Beacon] = {}
        self.described: dict[str, Any] | None = None  # None for a robot that is in no team

    def clear(self) -> None:
        for trail in self.trails.values():
            trail.clear()

    def show(self, own_name: str, beacons: Sequence[Beacon], ignored: Mapping[str, str]) -> None:
        """One that has dropped out stays where it was last heard."""
        heard = {beacon.name: beacon for beacon in beacons}
        self._last_beacons |= heard
        self.trails = {name: self.trails.get(name) or Trail() for name in self._last_beacons}
        for beacon in beacons:
            self.trails[beacon.name].add(*beacon.pose[:2], is_sweeping=beacon.state == "cleaning")
        names = sorted({own_name, *self._last_beacons})
        colours = {name: "#{:02x}{:02x}{:02x}".format(*TEAM[k % len(TEAM)]) for k, name in enumerate(names)}
        teammates = [
            {
                "name": name,
                "colour": colours[name],
                "pose": beacon.pose,
                "state": beacon.state if name in heard else SILENT,
                "path_revision": self.trails[name].latest.revision,
                "path_points": len(self.trails[name].latest.points),
            }
            for name, beacon in sorted(self._last_beacons.items())
        ]
        self.described = {"name": own_name, "colour": colours[own_name], "teammates": teammates, "ignored": ignored}
