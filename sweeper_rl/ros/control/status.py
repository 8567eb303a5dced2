"""How a running stack stands, from its latched topics and its diagnostics."""

import json
import math
from functools import partial
from typing import NamedTuple, TypedDict

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from sweeper_rl.ros.control.connection import CALIBRATOR, GATE, MONITOR, NODES, POLICY, Connection

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # io/messages.py would load Numba
TOPICS = "job_state", "gate_state"
WHOLE_STACKS = {POLICY, MONITOR, GATE}, {CALIBRATOR, GATE}
LISTEN = 5.0  # s, where a node is missing or silent; the others report every second

Figure = str | float | None


class LeftFloor(TypedDict):
    """A patch of floor that a job has left, with a place in it."""

    why: str
    area_m2: float
    x: float
    y: float


class Status(NamedTuple):
    """A field is None where no running node tells it."""

    state: str | None  # as on `job_state`
    reason: str | None
    coverage: float | None  # 0 to 1
    swept_m2: float | None  # with no map, this is all there is until the whole floor is known
    rooms: dict[str, float] | None  # the coverage of each chosen room
    battery: float | None  # 0 to 1
    put_off_m2: float | None  # behind a blockage now
    leftovers: list[LeftFloor] | None  # of a job that has ended, the largest first
    teammates: list[str] | None  # that are heard now
    ignored: dict[str, str] | None  # robots that cannot be teammates, and why
    gate: str | None  # as on `gate_state`
    armed: bool | None
    training: dict[str, Figure] | None
    nodes: list[str]
    silent: list[str]  # the nodes that run but do not report, as while they compile at a first start


class Diagnosis(NamedTuple):
    message: str | None
    figures: dict[str, str]


UNHEARD = Diagnosis(None, {})


class _Listener:
    def __init__(self, stack: Connection) -> None:
        self.latched: dict[str, str] = {}  # by topic
        self.diagnoses: dict[str, Diagnosis] = {}  # by node
        self._node = stack.node
        self._plain_names = {stack.full_name(name).lstrip("/"): name for name in NODES}
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)
        for topic in TOPICS:
            self._node.create_subscription(String, topic, partial(self._on_latched, topic), LATCHED)

    def has_heard_all(self) -> bool:
        published = [topic for topic in TOPICS if self._node.count_publishers(self._node.resolve_topic_name(topic))]
        is_whole = any(nodes <= self.diagnoses.keys() for nodes in WHOLE_STACKS)
        return is_whole and all(topic in self.latched for topic in published)

    def _on_latched(self, topic: str, message: String) -> None:
        self.latched[topic] = message.data

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            if status.name in self._plain_names:
                figures = {pair.key: pair.value for pair in status.values}
                self.diagnoses[self._plain_names[status.name]] = Diagnosis(status.message, figures)


def read_status(stack: Connection) -> Status:
    listener = _Listener(stack)
    stack.find_stack()
    stack.wait(listener.has_heard_all, LISTEN)
    nodes = stack.running()
    for name in nodes:
        stack.require_one(name)  # or the figures would be a mix of two robots'

    job = listener.diagnoses.get(POLICY) or listener.diagnoses.get(CALIBRATOR, UNHEARD)
    gate = listener.diagnoses.get(GATE, UNHEARD)
    coverage, swept = map(listener.diagnoses.get(MONITOR, UNHEARD).figures.get, ("coverage", "swept_m2"))
    armed = gate.figures.get("armed")
    put_off, leftovers = job.figures.get("put_off_m2"), job.figures.get("leftovers")
    return Status(
        state=listener.latched.get("job_state"),
        reason=job.message,
        coverage=None if coverage is None else _finite(float(coverage)),
        swept_m2=None if swept is None else float(swept),
        rooms=json.loads(job.figures["rooms"]) if "rooms" in job.figures else None,
        battery=float(job.figures["battery"]) if "battery" in job.figures else None,
        put_off_m2=None if put_off is None else float(put_off),
        leftovers=None if leftovers is None else json.loads(leftovers),
        teammates=json.loads(job.figures["teammates"]) if "teammates" in job.figures else None,
        ignored=json.loads(job.figures["ignored"]) if "ignored" in job.figures else None,
        gate=listener.latched.get("gate_state", gate.message),
        armed=None if armed is None else armed == "True",
        training=_training(job.figures),
        nodes=nodes,
        silent=[name for name in nodes if name not in listener.diagnoses],
    )


def _training(figures: dict[str, str]) -> dict[str, Figure] | None:
    """The policy node names a run only while it trains. A run or a phase may look like a number."""
    if "run" not in figures:
        return None
    return {name: text if name in ("run", "phase") else _figure(text) for name, text in figures.items()}


def _figure(text: str) -> Figure:
    try:
        return _finite(float(text))
    except ValueError:
        return text


def _finite(number: float) -> float | None:
    """JSON has no NaN, which is the score until an episode has ended."""
    return number if math.isfinite(number) else None
