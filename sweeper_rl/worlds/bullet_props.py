"""A scenario's obstacles and movers as bodies in PyBullet."""

import numpy as np

from sweeper_rl.core.types import Floats, Record
from sweeper_rl.worlds.chatter import without_chatter
from sweeper_rl.worlds.physics import LOW, WALL, WALL_HEIGHT, Physics, mesh_file
from sweeper_rl.worlds.props import Props

with without_chatter():
    import pybullet

LOW_HEIGHT = 0.05  # m, to the eye
AWAY = -50.0  # m: the height at which an obstacle waits while it is not there
UPRIGHT = 0, 0, 0, 1
TALL_COLOUR = 0.55, 0.38, 0.24, 1
LOW_COLOUR = 0.9, 0.78, 0.1, 1
MOVER_COLOUR = 0.0, 0.6, 0.55, 1


class PropBodies:
    """They have no mass, so the robot cannot push them. A drop needs no body: a fall ends the robot's motion."""

    def __init__(self, physics: Physics, props: Props, site: int) -> None:
        self._physics = physics
        header = props.headers[site]
        self._shapes = props.obstacles[site, : header["obstacles"]]
        self._obstacles = [self._add_obstacle(shape, props.corners_of(shape)) for shape in self._shapes]
        self._movers = [self._add_mover(radius) for radius in props.movers["radius"][site, : header["movers"]]]
        self._present: int | None = None

    def arrange(self, situation: Record) -> None:
        move = self._physics.client.resetBasePositionAndOrientation
        for body, (x, y) in zip(self._movers, situation["places"].tolist(), strict=False):
            move(body, (x, y, WALL_HEIGHT / 2), UPRIGHT)
        if self._present != situation["present"]:
            self._present = int(situation["present"])
            for k, (body, shape) in enumerate(zip(self._obstacles, self._shapes, strict=True)):
                move(body, (shape["x"], shape["y"], 0 if self._present >> k & 1 else AWAY), UPRIGHT)

    def _add_obstacle(self, shape: Record, corners: Floats) -> int:
        """A low one is as tall as a wall to the body, which would otherwise climb its rim. Rays ignore its group."""
        client = self._physics.client
        corners = corners - (shape["x"], shape["y"])
        sides = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
        sides = sides[(sides[:, 0] != sides[:, 1]).any(axis=1)]  # a corner may be given twice
        with (
            mesh_file(sides, False, -0.2) as felt,
            mesh_file(sides, True, 0.0, LOW_HEIGHT if shape["low"] else WALL_HEIGHT) as seen,
        ):
            concave = pybullet.GEOM_FORCE_CONCAVE_TRIMESH
            solid = client.createCollisionShape(pybullet.GEOM_MESH, fileName=felt, flags=concave)
            colour = LOW_COLOUR if shape["low"] else TALL_COLOUR
            look = client.createVisualShape(pybullet.GEOM_MESH, fileName=seen, rgbaColor=colour)
            return self._add(solid, look, LOW if shape["low"] else WALL)

    def _add_mover(self, radius: float) -> int:
        client = self._physics.client
        solid = client.createCollisionShape(pybullet.GEOM_CYLINDER, radius=radius, height=WALL_HEIGHT)
        look = client.createVisualShape(pybullet.GEOM_CYLINDER, radius, length=WALL_HEIGHT, rgbaColor=MOVER_COLOUR)
        return self._add(solid, look, WALL)

    def _add(self, solid: int, look: int, group: int) -> int:
        client = self._physics.client
        body = int(client.createMultiBody(0, solid, look, (0, 0, AWAY)))
        client.changeDynamics(body, -1, lateralFriction=1.0)
        client.setCollisionFilterGroupMask(body, -1, group, -1)
        self._physics.props.append(body)
        return body
