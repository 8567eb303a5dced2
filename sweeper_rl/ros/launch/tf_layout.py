"""Where a robot in a namespace keeps its TF. Our nodes find that out as they run; AMCL and RViz have to be told."""

import logging
import time
from enum import Enum
from typing import NamedTuple

from sweeper_rl.config.schema import Base
from sweeper_rl.core.mounts import unprefixed
from sweeper_rl.errors import UserError

PATIENCE = 7.0  # s; a missed greeting between two nodes is repeated only every 3 s
ENOUGH_MESSAGES = 5  # of odometry; by then the driver's TF publisher is known too


class TfChoice(Enum):
    AUTO = "auto"
    NAMESPACED = "namespaced"
    GLOBAL = "global"


class TfLayout(NamedTuple):
    namespaced: bool  # on NAMESPACE/tf, as a TurtleBot 4's is; otherwise on /tf
    odom: str
    base: str


def plain_layout(base: Base, namespace: str = "") -> TfLayout:
    return TfLayout(bool(namespace), "odom", base.frame)


def read_tf_choice(text: str) -> TfChoice:
    try:
        return TfChoice(text.lower())
    except ValueError:
        raise UserError(f"tf should be auto, namespaced or global, but is {text!r}; correct it") from None


def find_layout(choice: TfChoice, base: Base, namespace: str) -> TfLayout:
    if not namespace or choice is TfChoice.NAMESPACED:
        return plain_layout(base, namespace)
    if choice is TfChoice.GLOBAL:
        return _with_odom(f"{namespace.lstrip('/')}/odom", base, namespaced=False)
    heard = _listen(base, namespace)
    if heard:
        return heard
    logging.warning(
        f"no odometry was heard in {namespace}, so its TF is taken to be on {namespace}/tf; "
        "if it is on /tf, start the drivers first, or give tf:=global"
    )
    return plain_layout(base, namespace)


def _with_odom(odom: str, base: Base, namespaced: bool) -> TfLayout:
    """A driver gives its base frame the same prefix as its odometry frame."""
    prefix = odom.removesuffix(unprefixed(odom))
    return TfLayout(namespaced, odom, prefix + unprefixed(base.frame) if prefix else base.frame)


def _listen(base: Base, namespace: str) -> TfLayout | None:
    import rclpy
    from nav_msgs.msg import Odometry
    from rclpy.executors import SingleThreadedExecutor

    from sweeper_rl.ros.io.messages import SENSOR

    heard: list[Odometry] = []
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node("sweeper_up", namespace=namespace, context=context, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    try:
        node.create_subscription(Odometry, base.odom_topic, heard.append, SENSOR)
        executor.add_node(node)
        until = time.monotonic() + PATIENCE
        while len(heard) < ENOUGH_MESSAGES and time.monotonic() < until:
            executor.spin_once(timeout_sec=0.05)
        if not heard:
            return None
        namespaced = node.count_publishers(f"{namespace}/tf") > 0
        return _with_odom(heard[-1].header.frame_id.lstrip("/"), base, namespaced)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
