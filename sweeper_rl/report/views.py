"""What a video shows of a simulated robot or team: the plan from above, or PyBullet's camera behind the first robot."""

import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from sweeper_rl.core.colours import TEAM, WALL
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Floats
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.evaluate.picture import CONTACT, MISSED, MOVER, SMOOTHING, START, Plan
from sweeper_rl.maps.floor import CELL, cell_mask
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.scenario import Scenario

SIDE = 480  # pixels
BEHIND, HEIGHT, FIELD = 1.3, 1.7, 60.0  # the camera: m, m and degrees


class Above:
    def __init__(
        self, env: SimEnv, scenario: Scenario, shown: Site, dock: Dock | None, side: int = SMOOTHING * SIDE
    ) -> None:
        """`shown` has the floor that counts."""
        self._env, self._plan = env, Plan.of(shown, side)
        self._scenario, self._dock = scenario, dock
        self._metre = self._plan.zoom / CELL  # in pixels
        self._poses = env.world.truth[:, -1].copy()
        self._colours = TEAM if len(self._poses) > 1 else (START,)  # of the bodies
        self._trail = Image.new("RGBA", self._plan.image(np.zeros(1, bool)).size)

    def follow(self, paths: Floats) -> None:
        """Add [robot, step, (x, y, yaw, contact)] to the paths."""
        for before, poses, colour in zip(self._poses, paths, TEAM, strict=False):
            if not self._env.world.situations["carried"].any():
                line = self._plan.pixels(np.vstack([before, poses]))
                ImageDraw.Draw(self._trail).line(line.ravel().tolist(), colour, width=SMOOTHING)
            self._plan.dots(self._trail, poses[poses[:, 3] > 0], CONTACT, 3 * SMOOTHING)
        self._poses = paths[:, -1].copy()

    def _floor(self) -> Image.Image:
        task, body = self._env.task, self._env.world.bodies[0]
        image = self._plan.image(cell_mask(task.tiles(task.grids.bits, 0)))
        image.paste(self._trail, mask=self._trail)
        self._plan.places(image, self._env.sites[0].zones, self._dock)
        situation = self._env.world.situations[0, -1]
        self._plan.props(image, self._scenario, int(situation["present"]))
        for mover, place in zip(self._scenario.movers.values(), situation["places"], strict=False):
            self._plan.dots(image, place[None], MOVER, mover.radius * self._metre)
        self._plan.dots(image, body["litter"][: body["litter_left"]], MISSED, 0.035 * self._metre)
        return image

    def draw(self) -> Image.Image:
        image, robot = self._floor(), self._env.config.robot
        roller = np.array([(robot.brush_offset, side * robot.brush_width / 2) for side in (-1, 1)])
        for (x, y, yaw, _), colour in zip(self._poses, self._colours, strict=False):
            self._plan.dots(image, np.array([(x, y)]), colour, robot.radius * self._metre)
            ends = self._plan.pixels(moved((x, y, yaw), roller)).ravel().tolist()
            ImageDraw.Draw(image).line(ends, "white", width=math.ceil(robot.brush_depth * self._metre))
        return ImageOps.pad(image.reduce(SMOOTHING), (SIDE, SIDE), color=WALL)


class Camera(Above):
    """PyBullet draws the robot and the walls. Its floor has no dirt, so the plan is projected onto it."""

    def __init__(self, env: SimEnv, scenario: Scenario, shown: Site, dock: Dock | None) -> None:
        super().__init__(env, scenario, shown, dock, round(2 * max(cell_mask(env.sites[0].floor.bits).shape)))
        self._heading = float(self._poses[0, 2])

    def draw(self) -> Image.Image:
        world: Any = self._env.world
        self._heading += 0.05 * math.remainder(self._poses[0, 2] - self._heading, math.tau)  # or every turn would jolt
        target = np.array([*self._poses[0, :2], 0.0])
        eye = target + np.array([-BEHIND * math.cos(self._heading), -BEHIND * math.sin(self._heading), HEIGHT])
        picture, solid, lens = world.physics[0].photograph(eye, target, FIELD, SIDE)
        origin, unit = self._plan.pixels(np.array([(0.0, 0.0), (1.0, 1.0)]))
        to_plan = np.array([[unit[0] - origin[0], 0, origin[0]], [0, unit[1] - origin[1], origin[1]], [0, 0, 1]])
        to_screen = np.array([[SIDE / 2, 0, SIDE / 2], [0, -SIDE / 2, SIDE / 2], [0, 0, 1]])
        mapping = to_plan @ np.linalg.inv(to_screen @ lens[np.ix_((0, 1, 3), (0, 1, 3))])
        terms = (mapping / mapping[2, 2]).ravel()[:8].tolist()
        image = self._floor().transform(
            (SIDE, SIDE), Image.Transform.PERSPECTIVE, terms, Image.Resampling.BILINEAR, fillcolor=WALL
        )
        image.paste(Image.fromarray(picture), mask=Image.fromarray(solid))
        return image


VIEWS = {"above": Above, "camera": Camera}
