"""Finding a running stack's nodes, and calling their services."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from sweeper_rl.errors import UserError

POLICY = "policy"
MONITOR = "reward_monitor"
GATE = "safety_gate"
CALIBRATOR = "calibrator"
NODES = POLICY, MONITOR, GATE, CALIBRATOR

DISCOVERY = 7.0  # s; a missed greeting between two nodes is repeated only every 3 s
PATIENCE = 20.0  # s for an answer; a node that is loading a policy is slow to give one
LISTEN_FOR_NAMESAKES = 1.0  # s
REPEAT_EVERY = 0.25  # s
LAST_REPLY = 3.0  # s
POLL = 0.01  # s


class NoAnswer(Exception):
    """A request may or may not have been carried out. The message is one line."""


class RepeatsUnanswered(NoAnswer):
    """The request does no harm twice, so it may be tried on another connection."""


class Connection:
    """A node of our own in the stack's namespace. The stack's nodes go by their plain names, such as `policy`."""

    def __init__(self, node: Node, executor: SingleThreadedExecutor) -> None:
        self.node = node
        self._executor = executor
        self._opened_at = time.monotonic()
        self._clients: dict[str, Any] = {}  # kept, since each new one has to be discovered

    def wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """Handle messages until the condition holds (True), or the time is up (False)."""
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(timeout_sec=POLL)
        return True

    def full_name(self, name: str) -> str:
        return f"{self.node.get_namespace().rstrip('/')}/{name}"

    def running(self) -> list[str]:
        """The stack's nodes that have been found so far. A name is there twice if two stacks share the namespace."""
        here = self.node.get_namespace()
        found = self.node.get_node_names_and_namespaces()
        return sorted(name for name, namespace in found if namespace == here and name in NODES)

    def find_stack(self) -> None:
        if not self.wait(self.running, DISCOVERY):
            raise self._no_stack()

    def require_one(self, name: str) -> None:
        """A request goes to every node of that name, so arming a simulation could arm a real robot too."""
        still_to_listen = self._opened_at + LISTEN_FOR_NAMESAKES - time.monotonic()
        if self.wait(lambda: self.running().count(name) > 1, still_to_listen):
            raise UserError(
                f"several nodes are named {self.full_name(name)}; give each stack its own ROS_DOMAIN_ID or namespace"
            )

    def call(self, name: str, service: str, kind: Any, request: Any) -> Any:
        """Repeat a request until it is answered, so it must be one that does no harm twice.

        Fast DDS drops the reply to a client that the server has not discovered yet. It also makes the server wait
        for a client that has gone, so we stay until the last repeat is answered too.
        """
        client = self._client(kind, f"{name}/{service}")
        if not self.wait(client.service_is_ready, DISCOVERY):
            raise self._not_offered(name, service) if name in self.running() else self._missing(name)
        sent: list[Any] = []
        deadline = time.monotonic() + PATIENCE / 2  # the other half is the second connection's
        while time.monotonic() < deadline:
            sent.append(client.call_async(request))
            if self.wait(lambda: any(future.done() for future in sent), REPEAT_EVERY):
                self.wait(sent[-1].done, LAST_REPLY)
                return next(future.result() for future in sent if future.done())
        raise RepeatsUnanswered(self._no_answer(name))

    def call_once(self, name: str, service: str, kind: Any, request: Any) -> Any:
        """For a request that must not be repeated: a second `release` could undo someone's emergency stop.

        A harmless question goes first. Its client is the newer one, so a server that can answer it knows of both.
        It also keeps the request from waiting at a node that is still starting, and moving the robot much later.
        """
        client = self._client(kind, f"{name}/{service}")
        self.parameter_names(name)
        self.require_one(name)
        if not self.wait(client.service_is_ready, DISCOVERY / 2):
            raise self._not_offered(name, service)
        future = client.call_async(request)
        if not self.wait(future.done, PATIENCE):
            raise NoAnswer(self._no_answer(name))
        return future.result()

    def parameter_names(self, name: str) -> list[str]:
        return list(self.call(name, "list_parameters", ListParameters, ListParameters.Request()).result.names)

    def _client(self, kind: Any, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        return self._clients[service]

    def _missing(self, name: str) -> UserError:
        if not self.running():
            return self._no_stack()
        return UserError(f"this stack has no {name} node, only {', '.join(self.running())}; start one that has")

    def _no_stack(self) -> UserError:
        domain = os.environ.get("ROS_DOMAIN_ID") or "0"
        reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") or "SUBNET"
        elsewhere = {namespace for name, namespace in self.node.get_node_names_and_namespaces() if name == GATE}
        if elsewhere:
            remedy = f"there is one at --namespace {' and '.join(sorted(elsewhere))}"
        else:
            remedy = "start one with `sweeper up`, or give this shell the stack's values"
        return UserError(
            f"no stack was found with ROS_DOMAIN_ID={domain}, namespace {self.node.get_namespace()} and "
            f"ROS_AUTOMATIC_DISCOVERY_RANGE={reach}; {remedy}"
        )

    def _not_offered(self, name: str, service: str) -> UserError:
        return UserError(f"this stack does not offer {self.full_name(name)}/{service}; upgrade its sweeper_rl")

    def _no_answer(self, name: str) -> str:
        return f"{self.full_name(name)} did not answer in {PATIENCE:g} s; see its log, and try again"


def talk_to(namespace: str, talk: Callable[[Connection], None]) -> None:
    """A connection whose port in shared memory has been reset finds the nodes, but never hears their replies.

    So `talk` gets a second one if its repeats go unanswered. The first stays open, so that the second has another port.
    """
    with connected(namespace) as first:
        try:
            talk(first)
        except RepeatsUnanswered:
            with connected(namespace) as second:
                if not second.wait(second.running, DISCOVERY):
                    raise
                talk(second)


@contextmanager
def connected(namespace: str) -> Iterator[Connection]:
    _greet_this_machine()
    context = rclpy.Context()
    try:
        context.init(args=[], initialize_logging=False)
        node = rclpy.create_node(
            f"sweeper_ctl_{os.getpid()}",
            namespace=namespace,
            context=context,
            enable_rosout=False,
            start_parameter_services=False,
        )
    except RuntimeError as error:
        raise UserError(f"ROS cannot start: {error}; check ROS_DOMAIN_ID and the other ROS_ variables") from None
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield Connection(node, executor)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def _greet_this_machine() -> None:
    """A simulation runs with the range LOCALHOST, and so does not hear a plain shell's greeting to the subnet."""
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "") in ("", "SUBNET"):
        peers = [os.environ.get("ROS_STATIC_PEERS"), "127.0.0.1"]
        os.environ["ROS_STATIC_PEERS"] = ";".join(filter(None, peers))
