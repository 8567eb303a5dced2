"""The link to Home Assistant's MQTT broker. It keeps trying, and the robot never waits for it."""

import asyncio
import json
import logging
import os
import re
import time
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.subscribeoptions import SubscribeOptions
from pydantic import TypeAdapter, ValidationError

from sweeper_rl.dashboard.address import MQTT_PASSWORD, MQTT_USER, Address
from sweeper_rl.dashboard.discovery import OFFLINE, ONLINE, PREFIX, Topics, discovery, vacuum_state
from sweeper_rl.dashboard.drawing import draw_picture
from sweeper_rl.dashboard.segments import numbered_rooms
from sweeper_rl.dashboard.stack import Command, NoAnswer, Stack, start_in
from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home

KEEP_ALIVE = 10  # s; the broker gives a silent robot up after one and a half of these
LOOK_EVERY = 0.25  # s
PICTURE_EVERY = 5.0  # s
REFUSAL_LASTS = 15.0  # s
MOST_BYTES = 10_000  # of a command
HALTS = {"pause": Command.PAUSE, "stop": Command.STOP}
ITS_STATUS = f"{PREFIX}/status"

log = logging.getLogger(__name__)


class HomeAssistant:
    """Methods named `_on` run in paho's thread, and the others in the event loop."""

    def __init__(self, stack: Stack, broker: Address) -> None:
        self._stack, self._broker = stack, broker
        self._topics = Topics(re.sub(r"[^a-z0-9]+", "_", f"sweeper_{stack.name}".lower()).strip("_"))
        self._loop = asyncio.get_running_loop()
        self._sent: dict[str, str | bytes] = {}
        self._rooms: dict[str, str] = {}
        self._numbered = -1  # the layout's revision
        self._drawn: object = None  # what the last picture was of
        self._drawn_at = self._refused_at = -float("inf")
        self._refusal = self._trouble = ""
        self._in_order = asyncio.Lock()

        client = self._client = mqtt.Client(CallbackAPIVersion.VERSION2, self._topics.robot, protocol=mqtt.MQTTv5)
        client.username_pw_set(os.environ.get(MQTT_USER) or None, os.environ.get(MQTT_PASSWORD) or None)
        client.will_set(self._topics.availability, OFFLINE, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._note_trouble("cannot be reached")

    async def run(self) -> None:
        """Until it is cancelled. A clean start has the broker keep no command for a robot that is away."""
        self._client.connect_async(*self._broker, keepalive=KEEP_ALIVE, clean_start=True)
        self._client.loop_start()
        try:
            while True:
                if self._client.is_connected():
                    await self._tell()
                await asyncio.sleep(LOOK_EVERY)
        finally:
            self._client.publish(self._topics.availability, OFFLINE, retain=True)
            self._client.disconnect()
            await asyncio.sleep(0.1)  # for paho's thread to send those

    async def _tell(self) -> None:
        layout = self._stack.layout
        if layout.revision != self._numbered:
            path = ros_home() / "sweeper_rl" / f"segments-{self._topics.robot}.json"
            self._rooms, self._numbered = await asyncio.to_thread(numbered_rooms, layout.places, path), layout.revision
        for topic, settings in discovery(self._topics, self._stack.name).items():
            self._publish(topic, json.dumps(settings))
        report, now = self._stack.report(), time.monotonic()
        refusal = self._refusal if now < self._refused_at + REFUSAL_LASTS else ""
        self._publish(self._topics.state, json.dumps(vacuum_state(report, self._rooms, refusal)))
        self._publish(self._topics.availability, ONLINE if report.state else OFFLINE)

        path_now = self._stack.trail.latest
        shown = layout.revision, path_now.revision, len(path_now.points), report.state
        if self._topics.map not in self._sent or (shown != self._drawn and now > self._drawn_at + PICTURE_EVERY):
            self._drawn, self._drawn_at = shown, now
            if picture := await asyncio.to_thread(draw_picture, self._stack, report.pose):
                self._publish(self._topics.map, picture)

    def _publish(self, topic: str, payload: str | bytes) -> None:
        if self._sent.get(topic) != payload:
            self._sent[topic] = payload
            self._client.publish(topic, payload, retain=True)

    def _on_connect(self, client: mqtt.Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            return self._note_trouble(f"says `{reason}`; check {MQTT_USER} and {MQTT_PASSWORD}")
        self._trouble = ""
        print(f"Connected to the MQTT broker at {self._broker}, as {self._topics.robot}", flush=True)
        options = SubscribeOptions(retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        client.subscribe(
            [(topic, options) for topic in (self._topics.command, self._topics.clean_segments, ITS_STATUS)]
        )
        self._loop.call_soon_threadsafe(self._sent.clear)

    def _note_trouble(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            log.warning("The MQTT broker at %s %s. The robot works without it, and keeps trying", self._broker, trouble)

    def _on_message(self, _client: mqtt.Client, _data: Any, message: mqtt.MQTTMessage) -> None:
        text = message.payload[:MOST_BYTES].decode(errors="replace").strip()
        if message.topic == ITS_STATUS:
            self._loop.call_soon_threadsafe(self._sent.clear)
        else:
            asyncio.run_coroutine_threadsafe(self._obey(message.topic, text, message.retain), self._loop)

    async def _obey(self, topic: str, text: str, is_retained: bool) -> None:
        if not text:  # which clears a retained message
            return
        async with self._in_order:
            try:
                await self._carry_out(topic, text, is_retained)
                self._refusal = ""
            except (UserError, NoAnswer) as error:
                self._refusal, self._refused_at = f"refused: {error}", time.monotonic()
                log.warning("A command from MQTT was %s", self._refusal)

    async def _carry_out(self, topic: str, text: str, is_retained: bool) -> None:
        stack = self._stack
        if topic == self._topics.command and text in HALTS:
            await stack.command(HALTS[text])
        elif is_retained:
            raise UserError("a retained command never moves the robot; send it without `retain`")
        elif topic == self._topics.clean_segments:
            await start_in(stack, self._rooms_numbered(text))
        elif text == "start":
            await (stack.command(Command.START) if stack.report().has_job else start_in(stack, []))
        elif text == "return_to_base":
            await stack.command(Command.DOCK)
        else:
            raise UserError(f"there is no command {text!r:.40}; use start, pause, stop or return_to_base")

    def _rooms_numbered(self, text: str) -> list[str]:
        try:
            numbers = [str(number) for number in TypeAdapter(list[int]).validate_json(text)]
        except ValidationError:
            numbers = []
        if not (numbers and self._rooms.keys() >= set(numbers)):
            raise UserError(f"{text!r:.40} is no list of rooms; choose from {json.dumps(list(self._rooms))}")
        return [self._rooms[number] for number in numbers]
