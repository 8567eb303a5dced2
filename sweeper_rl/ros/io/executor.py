"""A cheap way to serve one node. rclpy's own executor spends more on each message than most of our callbacks do.

It builds a wait set anew for every wake-up, and wraps every callback in a task. Here, messages and timers go straight
to their callbacks. rclpy still serves what is rare: services, replies, actions and warnings about QoS.
"""

import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from rclpy.action import ActionClient
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.timer import Timer

from sweeper_rl.ros.io.messages import NEWEST

QOS_EVENTS_EVERY = 1.0  # s
ACTIONS_EVERY = 0.05  # s


class Newest:
    """A topic that wakes nobody. Its newest message is read when it is needed, however often the driver sends one."""

    def __init__(self, node: Node, message_class: Any, topic: str) -> None:
        group = _NeverServed()
        self._subscription = node.create_subscription(
            message_class, topic, lambda _: None, NEWEST, callback_group=group
        )

    def take(self) -> Any:
        """None if nothing has come since the last time."""
        taken = _take(self._subscription)
        return taken[0] if taken else None


class _NeverServed(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, _entity: object) -> bool:
        return False


class _Entities(NamedTuple):
    """In the order in which a wait set is told their numbers."""

    subscriptions: list[Any]
    guards: list[Any]
    timers: list[Any]
    clients: list[Any]
    services: list[Any]

    @classmethod
    def of(cls, node: Node) -> "_Entities":
        subscriptions = [x for x in node.subscriptions if x.callback_group.can_execute(x)]
        return cls(subscriptions, list(node.guards), list(node.timers), list(node.clients), list(node.services))


class LeanExecutor:
    """It keeps rclpy's order: due timers, then one message for each subscription, oldest subscription first.

    Callbacks are plain functions, not coroutines, and only the spinning thread may add to the node.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._rare = _RareWork(context=node.context)
        self._rare.add_node(node)
        self._rare_served_at = time.monotonic()
        has_actions = any(isinstance(waitable, ActionClient) for waitable in node.waitables)
        self._rare_every = ACTIONS_EVERY if has_actions else QOS_EVENTS_EVERY
        self._sizes: list[int] = []
        self._wait_set: Any = None

    def spin_once(self, timeout: float) -> None:
        """Wait for up to `timeout` seconds, and serve everything that is ready."""
        entities = _Entities.of(self._node)
        ready = self._wait(entities, timeout)
        for timer in ready.timers:
            if _claim(timer):
                timer.callback()
        for subscription in ready.subscriptions:
            if taken := _take(subscription):
                message, info = taken
                arguments = (message, info) if _wants_info(subscription.callback) else (message,)
                subscription.callback(*arguments)
        for guard in ready.guards:
            guard.callback()
        if ready.clients or ready.services or time.monotonic() - self._rare_served_at > self._rare_every:
            self._rare.serve_what_is_ready()
            self._rare_served_at = time.monotonic()

    def shutdown(self) -> None:
        self._wait_set = None
        self._rare.shutdown()

    def _wait(self, entities: _Entities, timeout: float) -> _Entities:
        """Returns those that are ready."""
        sizes = [len(kind) for kind in entities]
        if sizes != self._sizes:
            self._sizes = sizes
            self._wait_set = rclpy_implementation.WaitSet(*sizes, 0, self._node.context.handle)
        waits = self._wait_set
        waits.clear_entities()
        adders = waits.add_subscription, waits.add_guard_condition, waits.add_timer, waits.add_client, waits.add_service
        for add, kind in zip(adders, entities, strict=True):
            for entity in kind:
                add(entity.handle)
        waits.wait(round(timeout * 1e9))

        def ready(name: str, kind: list[Any]) -> list[Any]:
            addresses = waits.get_ready_entities(name)
            return [entity for entity in kind if entity.handle.pointer in addresses] if addresses else []

        return _Entities(*map(ready, ("subscription", "guard_condition", "timer", "client", "service"), entities))


class _RareWork(SingleThreadedExecutor):  # type: ignore[misc]
    def can_execute(self, entity: object) -> bool:
        return not isinstance(entity, Subscription | Timer) and super().can_execute(entity)

    def serve_what_is_ready(self) -> None:
        with suppress(TimeoutException):  # which ends one round
            while True:
                task, _, _ = self.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()  # raises what the callback raised


def _claim(timer: Timer) -> bool:
    """Start the timer's next period. False if an earlier callback has cancelled or destroyed it."""
    with suppress(InvalidHandle), timer.handle:
        if timer.handle.is_timer_ready():
            timer.handle.call_timer()
            return True
    return False


def _take(subscription: Subscription) -> Any:
    """The oldest message and its info. None if there is none, or an earlier callback has ended the subscription."""
    with suppress(InvalidHandle), subscription.handle:
        return subscription.handle.take_message(subscription.msg_type, subscription.raw)
    return None


@lru_cache
def _wants_info(callback: Callable[..., object]) -> bool:
    """By rclpy's own rule: a callback gets the message alone if it can."""
    try:
        inspect.signature(callback).bind("message")
    except TypeError:
        return True
    return False
