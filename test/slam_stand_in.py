"""What a test needs of slam_toolbox, as its source has it. The maps are drawn from a scene, not from scans."""

import math

import numpy as np
from helpers import scan_of
from nav_msgs.msg import OccupancyGrid
from tf2_msgs.msg import TFMessage

from sweeper_rl.core.geometry import compose, invert, moved
from sweeper_rl.maps.live_map import FREE, OCCUPIED, UNKNOWN, LiveMap
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.transforms import planar

PIXEL = 0.05


def map_of(scans):
    """From (pose, points). As in slam_toolbox, the grid just holds the returns, so its origin moves by any amount."""
    ends = [moved(pose, points) for pose, points in scans]
    low, high = np.concatenate(ends).min(axis=0), np.concatenate(ends).max(axis=0)
    pixels = np.full(((high - low) // PIXEL + 2).astype(int)[::-1], UNKNOWN, np.int8)
    live = LiveMap(pixels, PIXEL, tuple((low - PIXEL / 2).tolist()))
    for (pose, _), returns in zip(scans, ends, strict=True):
        pixels[live.grid.holding(np.linspace(pose[:2], returns, 120).reshape(-1, 2))] = FREE
    pixels[live.grid.holding(np.concatenate(ends))] = OCCUPIED
    return live


class SlamStandIn:
    """It follows a `StandIn` base. Change `frame` to close a loop: TF jumps at once, and the map a second later."""

    def __init__(self, ros, base, scene):
        self.frame = invert(base.pose)  # the true one, in the map's
        self._node, self._base, self._scene = ros.node, base, scene
        self._scans = []
        self._maps = ros.node.create_publisher(OccupancyGrid, "map", messages.LATCHED)
        self._tf = ros.node.create_publisher(TFMessage, "/tf", 10)
        self._correction = (0.0, 0.0, 0.0)
        ros.node.create_timer(0.05, self._send_tf)
        ros.node.create_timer(1.0, self._send_map)

    def _send_tf(self):
        pose = self._base.pose
        if not self._scans or math.dist(pose[:2], self._scans[-1][0][:2]) > 0.2:
            self._scans.append((pose, scan_of(self._scene, pose)))
            self._correction = compose(pose, invert(self._base.odometry))
        link = planar(self._node.get_clock().now().to_msg(), "map", "odom", compose(self.frame, self._correction))
        self._tf.publish(TFMessage(transforms=[link]))

    def _send_map(self):
        if self._scans and self._maps.get_subscription_count():
            live = map_of([(compose(self.frame, pose), points) for pose, points in self._scans])
            self._maps.publish(messages.live_map_message(live, self._node.get_clock().now().to_msg()))
