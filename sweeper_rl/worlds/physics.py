"""One PyBullet client: a floor, a scene's walls and the URDF robot, moved by its wheel motors alone."""

import math
import struct
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.drive import TICK
from sweeper_rl.core.types import Array, Bools, Floats, Pose
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.body import TOUCH
from sweeper_rl.worlds.chatter import without_chatter
from sweeper_rl.worlds.urdf import describe, joint_origins

with without_chatter():
    import pybullet

GRAVITY = 9.81
WALL_HEIGHT = 0.35  # m
STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
WALL_COLOUR = [0.55, 0.55, 0.6, 1]
BODY_FRICTION = 0.1
FLOOR, WALL, ROBOT, LOW = 4, 8, 16, 32  # collision groups; the lidar sees only WALL

# Places in the tuples that pybullet returns.
JOINT_LINK_NAME = 12
JOINT_ANGLE = 0
DYNAMICS_CENTRE_OF_MASS = 3
CONTACT_DISTANCE, CONTACT_FORCE = 8, 9
HIT_BODY, HIT_SHARE = 0, 2


class _Client:
    """pybullet's functions, bound to one connection. Unbound, they would all talk to client 0."""

    def __init__(self, gui: bool) -> None:
        with without_chatter() if gui else nullcontext():  # only the window has anything to say
            self.id = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        # Only once, as the next connection gets the same id. A copy that is dropped unclosed gives its own back too.
        self._disconnect = weakref.finalize(self, _disconnect, self.id, gui)

    def close(self) -> None:
        self._disconnect()

    def __getattr__(self, name: str) -> Any:
        bound = partial(getattr(pybullet, name), physicsClientId=self.id)
        setattr(self, name, bound)
        return bound


def _disconnect(client: int, gui: bool) -> None:
    if pybullet.isConnected(client):  # the user may have shut the window
        with without_chatter() if gui else nullcontext():
            pybullet.disconnect(client)


class _Motion(NamedTuple):
    """The robot's state inside PyBullet."""

    centre: tuple[float, ...]
    orientation: tuple[float, ...]
    velocity: tuple[float, ...]
    spin: tuple[float, ...]
    wheels: list[tuple[float, float]]  # angle and speed


class _Snapshot(NamedTuple):
    robot: Robot
    urdf: str
    scene: Scene | None  # None before the first episode
    motion: _Motion | None


@contextmanager
def mesh_file(walls: Floats, two_sided: bool, bottom: float, top: float = WALL_HEIGHT) -> Iterator[str]:
    """pybullet never frees vertices that it is handed. It reads the file again when a body takes the shape."""
    corners = np.empty((len(walls), 4, 3))
    corners[..., :2] = walls[:, [0, 1, 1, 0]]
    corners[..., 2] = bottom, bottom, top, top
    front, back = [0, 1, 2, 0, 2, 3], [2, 1, 0, 3, 2, 0]  # two triangles each
    triangles = corners[:, front + back if two_sided else front].reshape(-1, 3, 3)
    across = np.cross(*np.diff(triangles, axis=1).swapaxes(0, 1))
    facets = np.zeros(len(triangles), STL_FACET)
    facets["normal"] = across / np.linalg.norm(across, axis=1, keepdims=True)
    facets["corners"] = triangles
    with tempfile.NamedTemporaryFile(suffix=".stl") as file:
        Path(file.name).write_bytes(struct.pack("<80xI", len(facets)) + facets.tobytes())
        yield file.name


class Physics:
    def __init__(self, robot: Robot, gui: bool = False, own_urdf: str = "") -> None:
        self._connect(robot, describe(robot, own_urdf), gui)

    def _connect(self, robot: Robot, urdf: str, gui: bool) -> None:
        self.client = _Client(gui)
        self.urdf = urdf
        self._robot = robot
        self._gui = gui
        self._laser_height = joint_origins(self.urdf)["laser"][2]
        self._scene: Scene | None = None

    def __getstate__(self) -> _Snapshot:
        """For `copy.deepcopy` and pickle, which would otherwise copy the client's id and so share its world."""
        return _Snapshot(self._robot, self.urdf, self._scene, self._motion() if self._scene else None)

    def __setstate__(self, snapshot: _Snapshot) -> None:
        self._connect(snapshot.robot, snapshot.urdf, gui=False)  # a process can have only one window
        if snapshot.scene and snapshot.motion:
            x, y, _ = snapshot.motion.centre
            self.build(snapshot.scene, (x, y, pybullet.getEulerFromQuaternion(snapshot.motion.orientation)[2]))
            self._set_motion(snapshot.motion)

    def _motion(self) -> _Motion:
        centre, orientation = self.client.getBasePositionAndOrientation(self.body)
        velocity, spin = self.client.getBaseVelocity(self.body)
        wheels = [state[:2] for state in self.client.getJointStates(self.body, self._wheels)]
        return _Motion(centre, orientation, velocity, spin, wheels)

    def _set_motion(self, motion: _Motion) -> None:
        self.client.resetBasePositionAndOrientation(self.body, motion.centre, motion.orientation)
        self.client.resetBaseVelocity(self.body, motion.velocity, motion.spin)
        for wheel, (angle, speed) in zip(self._wheels, motion.wheels, strict=True):
            self.client.resetJointState(self.body, wheel, angle, speed)

    def build(self, scene: Scene, start: Pose) -> None:
        """Rebuild everything: a restored state would keep motor targets and contacts from the last episode."""
        client = self.client
        self._scene = scene
        client.resetSimulation()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=TICK, numSubSteps=2, deterministicOverlappingPairs=1, enableFileCaching=0
        )
        left, right, bottom, top = scene.extent
        middle = self._middle = (left + right) / 2, (bottom + top) / 2, 0
        plane = client.createCollisionShape(pybullet.GEOM_PLANE)
        self._floor = self._add_fixed(plane, FLOOR, [0.9, 0.88, 0.82, 1])
        self._walls = scene.walls - middle[:2]  # a mesh has 32 bits, and a map may lie far out
        self._scenery: int | None = None
        self.props: list[int] = []  # a scenario's bodies and the teammates', for `photograph`
        with mesh_file(self._walls, self._gui, -0.2) as path:
            concave = pybullet.GEOM_FORCE_CONCAVE_TRIMESH
            shape = client.createCollisionShape(pybullet.GEOM_MESH, fileName=path, flags=concave)
            opacity = 1 if self._gui else 0  # `photograph` draws walls of its own
            self._add_fixed(shape, WALL, [*WALL_COLOUR[:3], opacity])
        self._add_robot(start)
        self._markers: list[int] = []
        if self._gui:
            client.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)
            client.resetDebugVisualizerCamera(0.8 * max(right - left, top - bottom), 0, -70, middle)
        self._settle()

    def join(self, team: Sequence["Physics"], start: Pose) -> None:
        """Put this robot into the simulation that the first of its team has built."""
        host = team[0]
        if self.client is not host.client:
            self.client.close()
        self.client, self._floor = host.client, host._floor
        self._add_robot(start)
        for other in team:
            self.client.setCollisionFilterPair(self.body, other.body, -1, -1, True)
        host.props.append(self.body)
        self._settle()

    def paint(self, colour: tuple[int, int, int]) -> None:
        self.client.changeVisualShape(self.body, -1, rgbaColor=[*np.divide(colour, 255), 1])

    def _settle(self) -> None:
        """Onto the wheels."""
        for _ in range(10):
            self.tick(0.0, 0.0)

    def _add_fixed(self, shape: int, group: int, colour: list[float]) -> int:
        body = int(self.client.createMultiBody(0, shape, basePosition=self._middle))
        self.client.changeDynamics(body, -1, lateralFriction=1.0)  # a contact's friction is the product of both
        self.client.setCollisionFilterGroupMask(body, -1, group, -1)
        self.client.changeVisualShape(body, -1, rgbaColor=colour)
        return body

    def _add_robot(self, start: Pose) -> None:
        client = self.client
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sweeper.urdf")
            path.write_text(self.urdf)
            flags = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER
            heading = pybullet.getQuaternionFromEuler((0, 0, start[2]))
            self.body = client.loadURDF(str(path), (*start[:2], 0), heading, flags=flags)
        links = {
            client.getJointInfo(self.body, k)[JOINT_LINK_NAME].decode(): k
            for k in range(client.getNumJoints(self.body))
        }
        self._wheels = [links["left_wheel"], links["right_wheel"]]
        self._from_centre = [-offset for offset in client.getDynamicsInfo(self.body, -1)[DYNAMICS_CENTRE_OF_MASS]]
        client.changeDynamics(self.body, -1, lateralFriction=BODY_FRICTION, linearDamping=0, angularDamping=0)
        client.changeDynamics(self.body, -1, maxJointVelocity=1000)
        client.setCollisionFilterGroupMask(self.body, -1, ROBOT, WALL | LOW)
        for link in links.values():
            friction = self._robot.friction if link in self._wheels else 0.0
            client.changeDynamics(self.body, link, lateralFriction=friction)
            client.setCollisionFilterGroupMask(self.body, link, ROBOT, FLOOR)
        # A user's caster is part of the body here, and would drag. Groups let a pair meet if either side's mask does.
        client.setCollisionFilterPair(self.body, self._floor, -1, -1, False)

    def tick(self, left: float, right: float) -> bool:
        """Run the motors at these rim speeds for one TICK. Returns whether the body touches something."""
        self.run_motors(left, right)
        self.advance()
        return self.is_touching()

    def run_motors(self, left: float, right: float) -> None:
        radius, torque = self._robot.wheel_radius, self._robot.motor_torque
        self.client.setJointMotorControlArray(
            self.body,
            self._wheels,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=(left / radius, right / radius),
            forces=(torque, torque),
        )

    def advance(self) -> None:
        """By one TICK, with every robot that has joined."""
        self.client.stepSimulation()

    def is_touching(self) -> bool:
        contacts = self.client.getContactPoints(self.body, linkIndexA=-1)
        return any(contact[CONTACT_DISTANCE] < TOUCH or contact[CONTACT_FORCE] > 0 for contact in contacts)

    def pose(self) -> Pose:
        """Of the axle's midpoint. PyBullet reports the centre of mass."""
        centre, orientation = self.client.getBasePositionAndOrientation(self.body)
        (x, y, _), _ = pybullet.multiplyTransforms(centre, orientation, self._from_centre, (0, 0, 0, 1))
        return x, y, pybullet.getEulerFromQuaternion(orientation)[2]

    def put_down(self, pose: Pose) -> None:
        """At rest, with the wheels' angles as they are."""
        heading = pybullet.getQuaternionFromEuler((0, 0, pose[2]))
        to_centre = [-offset for offset in self._from_centre]
        centre, _ = pybullet.multiplyTransforms((*pose[:2], 0), heading, to_centre, (0, 0, 0, 1))
        wheels = [(angle, 0.0) for angle in self.wheel_angles().tolist()]
        self._set_motion(_Motion(centre, heading, (0, 0, 0), (0, 0, 0), wheels))

    def wheel_angles(self) -> Floats:
        return np.array([state[JOINT_ANGLE] for state in self.client.getJointStates(self.body, self._wheels)])

    def cast(self, x: float, y: float, ends: Floats) -> Floats:
        """The share of the way to each [ray, xy] end at which a wall is met, at the lidar's height; inf for none."""
        targets = np.column_stack([ends, np.full(len(ends), self._laser_height)]).tolist()
        starts = [(x, y, self._laser_height)] * len(targets)
        hits = self.client.rayTestBatch(starts, targets, collisionFilterMask=WALL)
        return np.array([hit[HIT_SHARE] if hit[HIT_BODY] >= 0 else math.inf for hit in hits])

    def photograph(self, eye: Floats, target: Floats, degrees: float, side: int) -> tuple[Array, Bools, Floats]:
        """With no display: [row, column, rgb], where that shows the robot or a wall, and the camera's 4 x 4 matrix."""
        if self._scenery is None:  # seen from both sides, and not below the floor
            with mesh_file(self._walls, True, 0.0) as path:
                shape = self.client.createVisualShape(pybullet.GEOM_MESH, fileName=path, rgbaColor=WALL_COLOUR)
                self._scenery = self.client.createMultiBody(0, -1, shape, self._middle)
        view = pybullet.computeViewMatrix(eye.tolist(), target.tolist(), (0, 0, 1))
        lens = pybullet.computeProjectionMatrixFOV(degrees, 1, 0.1, 50)
        *_, colours, _, bodies = self.client.getCameraImage(side, side, view, lens, renderer=pybullet.ER_TINY_RENDERER)
        solid = np.isin(np.reshape(bodies, (side, side)), [self.body, self._scenery, *self.props])
        matrix = (np.reshape(view, (4, 4)) @ np.reshape(lens, (4, 4))).T
        return np.reshape(colours, (side, side, 4))[..., :3].astype(np.uint8), solid, matrix

    def show_litter(self, pieces: Floats) -> None:
        """Litter is too light to push the robot, so it exists here only to be seen."""
        if self._gui and len(pieces) != len(self._markers):
            for marker in self._markers:
                self.client.removeBody(marker)
            ball = self.client.createVisualShape(pybullet.GEOM_SPHERE, radius=0.02, rgbaColor=(0.85, 0.2, 0.2, 1))
            self._markers = [self.client.createMultiBody(0, -1, ball, (x, y, 0.02)) for x, y in pieces]

    def close(self) -> None:
        self._scene = None
        self.client.close()
