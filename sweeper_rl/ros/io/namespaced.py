"""A node that speaks in another namespace, so that one simulator can be the drivers of several robots."""

from typing import Any

from rclpy.node import Node


class Namespaced:
    """It stands in for the node. Relative topics go into the namespace, and so does TF, as in Nav2's teams."""

    def __init__(self, node: Node, namespace: str) -> None:
        self._node, self._namespace = node, namespace

    def resolve_topic_name(self, topic: str) -> str:
        topic = topic.lstrip("/") if topic in ("/tf", "/tf_static") else topic
        return str(self._node.resolve_topic_name(topic if topic.startswith("/") else f"{self._namespace}/{topic}"))

    def create_publisher(self, kind: type, topic: str, qos: Any) -> Any:
        return self._node.create_publisher(kind, self.resolve_topic_name(topic), qos)

    def create_subscription(self, kind: type, topic: str, callback: Any, qos: Any) -> Any:
        return self._node.create_subscription(kind, self.resolve_topic_name(topic), callback, qos)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)
