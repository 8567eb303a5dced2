"""Between standard messages and plain values, and the QoS of each kind of topic."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseWithCovarianceStamped, Quaternion, Twist, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, PointCloud2, PointField
from std_msgs.msg import Float64MultiArray, Header, MultiArrayDimension
from transforms3d.euler import euler2quat

from sweeper_rl.core.stamped import read_pose
from sweeper_rl.core.types import Array, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import TILE, Floor
from sweeper_rl.maps.live_map import FREE, OCCUPIED, UNKNOWN, LiveMap
from sweeper_rl.maps.mapfile import upright_scene
from sweeper_rl.maps.scene import Scene

SENSOR = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)  # as a subscriber, it matches any driver
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
COMMAND = QoSProfile(depth=1)
MAP = "map"
ODOM = "odom"
FREE_UP_TO, OCCUPIED_FROM = 25, 65  # percent
FINEST, COARSEST = 0.01, 0.2  # m, of a live map
PLANAR_VARIANCES = [0, 7, 35]  # where x, y and yaw are on the diagonal of a flattened 6 x 6 covariance


def header(stamp: Time, frame: str) -> Header:
    return Header(stamp=stamp, frame_id=frame)


def quaternion(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> Quaternion:
    w, x, y, z = map(float, euler2quat(roll, pitch, yaw))  # transforms3d puts w first
    return Quaternion(x=x, y=y, z=z, w=w)


def pose_message(pose: Pose) -> PoseMessage:
    return PoseMessage(position=Point(x=float(pose[0]), y=float(pose[1])), orientation=quaternion(yaw=pose[2]))


def initial_pose(pose: Pose, deviation: float, stamp: Time) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped(header=header(stamp, MAP))
    message.pose.pose = pose_message(pose)
    message.pose.covariance[PLANAR_VARIANCES] = deviation**2
    return message


def twist(speed: float, turn: float) -> Twist:
    return Twist(linear=Vector3(x=float(speed)), angular=Vector3(z=float(turn)))


def read_charge(message: BatteryState, full: float) -> float | None:
    """From 0 to 1, or None if unmeasured. Some firmware sends all zeros at first."""
    if not math.isfinite(message.percentage) or message.percentage == message.voltage == 0:
        return None
    return float(min(max(message.percentage / full, 0.0), 1.0))


def _grid(values: Array, resolution: float, origin: tuple[float, float], stamp: Time, since: Time) -> OccupancyGrid:
    """`values` is [row, column]."""
    grid = OccupancyGrid(header=header(stamp, MAP))
    grid.info.map_load_time = since
    grid.info.resolution = resolution
    grid.info.origin = pose_message((*origin, 0.0))
    grid.info.height, grid.info.width = values.shape
    grid.data.frombytes(values.astype(np.int8).tobytes())
    return grid


def grid_cells(grid: OccupancyGrid) -> Array:
    return np.frombuffer(grid.data, np.int8).reshape(grid.info.height, grid.info.width)


def map_message(scene: Scene, stamp: Time) -> OccupancyGrid:
    return _grid(np.where(scene.free, 0, 100), scene.resolution, scene.origin, stamp, stamp)


def read_map(grid: OccupancyGrid) -> Scene:
    resolution = float(f"{grid.info.resolution:.6g}")  # it travelled as a float32
    return upright_scene(grid_cells(grid) == 0, resolution, read_pose(grid.info.origin))


def live_map_message(live: LiveMap, stamp: Time) -> OccupancyGrid:
    return _grid(live.pixels, live.resolution, live.origin, stamp, stamp)


def read_live_map(grid: OccupancyGrid) -> LiveMap:
    """Some mappers give probabilities, which count as Nav2's map saver counts them."""
    resolution, (x, y, yaw) = float(f"{grid.info.resolution:.6g}"), read_pose(grid.info.origin)
    if not (len(grid.data) == grid.info.height * grid.info.width and math.isfinite(x + y)):
        raise UserError("its size or origin makes no sense")
    if not FINEST <= resolution <= COARSEST:
        raise UserError(f"its resolution is {resolution:g} m; set the mapper to between {FINEST} and {COARSEST} m")
    if not abs(yaw) < 1e-6:
        raise UserError(f"its origin is turned by {yaw:g} rad, and a live map's may not be")
    cells = grid_cells(grid)
    pixels = np.full(cells.shape, UNKNOWN, np.int8)
    pixels[cells >= OCCUPIED_FROM] = OCCUPIED
    pixels[(cells >= 0) & (cells <= FREE_UP_TO)] = FREE
    live = LiveMap(pixels, resolution, (x, y))
    if not live.free.any():
        raise UserError("it shows no free floor yet")
    return live.trimmed()


def coverage_message(floor: Floor, left: Array, stamp: Time, job_began: Time) -> OccupancyGrid:
    """The share of each tile's floor that is swept, from 0 to 100; -1 where it has none."""
    swept = np.round(100 - 100.0 * left / np.maximum(floor.cells, 1))
    return _grid(np.where(floor.cells > 0, swept, -1), TILE, floor.origin, stamp, job_began)


def read_coverage(grid: OccupancyGrid, floor: Floor) -> Array | None:
    """Unswept cells per tile, exactly, as a tile has under 100. None if the grid is of another floor."""
    swept = grid_cells(grid)
    same_tiles = np.array_equal(swept >= 0, floor.cells > 0)
    same_origin = np.allclose(read_pose(grid.info.origin)[:2], floor.origin, atol=1e-3)
    if not (same_tiles and same_origin):
        return None
    return np.asarray(np.round((1 - swept / 100) * floor.cells))


def disc_cloud(discs: Array, cloud_header: Header) -> PointCloud2:
    """`discs` is [disc, (x, y, radius)]."""
    points = np.insert(discs, 2, 0, axis=1).astype("<f4")
    cloud = PointCloud2(header=cloud_header, height=1, width=len(points), point_step=16, row_step=points.nbytes)
    names = "x", "y", "z", "radius"
    cloud.fields = [PointField(name=x, offset=4 * k, datatype=PointField.FLOAT32, count=1) for k, x in enumerate(names)]
    cloud.data.frombytes(points.tobytes())
    return cloud


def read_disc_cloud(cloud: PointCloud2) -> Array:
    return np.delete(np.frombuffer(cloud.data, "<f4").reshape(-1, 4), 2, axis=1)


def named_numbers(values: Mapping[str, Any]) -> Float64MultiArray:
    """The names travel as the array's label, separated by commas."""
    message = Float64MultiArray(data=[float(value) for value in values.values()])
    message.layout.dim = [MultiArrayDimension(label=",".join(values), size=len(values), stride=len(values))]
    return message


def read_named_numbers(message: Float64MultiArray) -> dict[str, float]:
    return dict(zip(message.layout.dim[0].label.split(","), message.data, strict=True))
