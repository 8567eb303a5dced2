"""A team in PyBullet: all its robots are bodies in one simulation."""

from collections.abc import Sequence

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.colours import TEAM
from sweeper_rl.core.drive import TICKS
from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.body import accept, halt
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.company import agree, share_litter
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.situation import unfold


class BulletTeam(BulletWorld):
    """Reset its robots in order. The first one's reset builds the home."""

    def __init__(self, config: Config, sites: Sequence[Site], robots: int, hold: int, gui: bool = False) -> None:
        super().__init__(config, sites, robots, hold, gui)
        self._slots = range(robots)

    def _build(self, slot: int, episode: Episode) -> None:
        if slot:
            self.physics[slot].join(self.physics[:slot], episode.start)
        else:
            super()._build(slot, episode)
            self.bodies["x"] = np.inf  # the others are not there yet
        self.physics[slot].paint(TEAM[slot])

    def _add_props(self, slot: int, site: int) -> None:
        if not slot:
            super()._add_props(slot, site)

    def step(self, commands: Floats, active: Bools) -> None:
        """The team is active if its first robot is."""
        if not active[0]:
            return
        for k in range(self.frames.shape[1]):
            for slot in self._slots:
                accept(self.bodies[slot], self._robot, float(commands[slot, 0]), float(commands[slot, 1]))
                if self.situations["fell"][slot, -1]:
                    halt(self.bodies[slot])
            self._drive_together(k)
            if self._prop_bodies:
                self._unfold(k)
            for slot, frame in enumerate(self.frames[:, k]):
                self.truth[slot, k] = frame["x"], frame["y"], frame["yaw"], frame["bumper"]
        for slot in self._slots:
            self._sense(slot, self.frames[slot, -1])

    def _drive_together(self, k: int) -> None:
        touched, saw_no_floor = np.zeros((2, len(self._slots)), bool)
        for tick in range(TICKS):
            for slot in self._slots:
                self._run_motors(slot, tick)
            self.physics[0].advance()
            touched |= [physics.is_touching() for physics in self.physics]
            saw_no_floor |= [self._sees_no_floor(slot) for slot in self._slots]
        for slot in self._slots:
            self._end_step(slot, self.frames[slot, k], touched[slot], saw_no_floor[slot])
            share_litter(self.bodies, slot)

    def _unfold(self, k: int) -> None:
        situations = self.situations[:, -1]
        for slot in self._slots:
            unfold(situations[slot], self.bodies[slot], self.frames[slot, k], self._robot, self.props)
        agree(situations, self.props, int(self.bodies["site"][0]))
        self._prop_bodies[0].arrange(situations[0])
        self.situations[:, k] = situations

    def _cast(self, slot: int, x: float, y: float, ends: Floats) -> Floats:
        """A teammate shows with its whole width, as if its body reached up to the lidar's height."""
        shares = super()._cast(slot, x, y, ends)
        others = np.delete(self.bodies[["x", "y"]], slot)
        centres = np.column_stack([others["x"] - x, others["y"] - y])
        centres = centres[np.hypot(*centres.T) < self.config.robot.lidar_range + self.config.robot.radius]
        rays = ends - (x, y)
        lengths = np.maximum(np.hypot(*rays.T), 1e-9)
        along = centres @ rays.T / lengths  # [teammate, ray]
        half_chords = along**2 - (centres**2).sum(axis=1, keepdims=True) + self.config.robot.radius**2
        hits = (along - np.sqrt(np.abs(half_chords))) / lengths
        hits[(half_chords < 0) | (hits < 0) | (hits > 1)] = np.inf
        return np.asarray(np.minimum(shares, hits.min(axis=0, initial=np.inf)))
