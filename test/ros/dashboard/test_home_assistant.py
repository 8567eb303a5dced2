"""A live stack and a real broker, with the test in Home Assistant's place."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest
from flat import KITCHEN, save_flat
from helpers import SWEEPER
from paho.mqtt import client as mqtt
from ros_harness import nodes_of

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")]
PASSWORD = "s3cret word"


class Home:
    """A broker that keeps nothing over a restart, and a client that hears all."""

    def __init__(self, ros):
        self._ros, self.heard = ros, {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        subprocess.run(["mosquitto_passwd", "-b", "-c", ros.folder / "users", "robot", PASSWORD], check=True)
        lines = f"listener {self.port} 127.0.0.1", "password_file users", f"user {getpass.getuser()}", ""
        (ros.folder / "broker.conf").write_text("\n".join(lines))
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self.client.username_pw_set("robot", PASSWORD)
        self.client.reconnect_delay_set(1, 1)
        self.client.on_connect = lambda client, *_: client.subscribe("#")
        self.client.on_message = lambda _client, _data, message: self.heard.update({message.topic: message.payload})
        self.client.connect_async("127.0.0.1", self.port)
        self.client.loop_start()
        ros.closing.append(self)

    def start_broker(self):
        self.heard.clear()
        return self._ros.start(MOSQUITTO, "-c", "broker.conf")

    def entity(self, kind, key):
        def announced():
            return [
                x for topic, x in list(self.heard.items()) if f"/{kind}/" in topic and topic.endswith(f"/{key}/config")
            ]

        return json.loads(self._ros.until(announced)[0])

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def test_the_vacuum_is_found_obeys_and_outlives_restarts(ros):
    home = Home(ros)
    ros.environment |= {"SWEEPER_MQTT_USERNAME": "robot", "SWEEPER_MQTT_PASSWORD": PASSWORD}
    arguments = *save_flat(ros.folder), "policy:=planner", "autostart:=false", f"mqtt:=127.0.0.1:{home.port}"
    stack = ros.start(*SWEEPER, "up", "run_sim", *arguments)
    ros.until(lambda: "cannot be reached" in ros.log and ros.status("policy")["state"] == "docked")
    broker = home.start_broker()
    vacuum = home.entity("vacuum", "vacuum")

    def until_it_says(key, words):
        def state_that_says_so():
            state = json.loads(home.heard.get(vacuum["state_topic"], "{}"))
            return state if words in (state.get(key) or "") else None  # null until the policy node is heard

        return ros.until(state_that_says_so)

    def until_it_is(availability):
        ros.until(lambda: home.heard.get(vacuum["availability_topic"]) == availability)

    state = until_it_says("state", "docked")
    assert state["segments"] == {"1": "hall", "2": "study", "3": KITCHEN} and 80 <= state["battery"] <= 100
    assert ros.until(lambda: home.heard.get(home.entity("image", "map")["image_topic"])).startswith(b"\x89PNG")

    home.client.publish(vacuum["command_topic"], "start", retain=True)
    assert until_it_says("reason", "retained")["state"] == "docked"
    home.client.publish(vacuum["clean_segments_command_topic"], '["3", "1"]')
    until_it_says("reason", f"on the way to {KITCHEN}")
    home.client.publish(vacuum["command_topic"], "pause")
    until_it_says("state", "paused")

    home.heard.clear()
    home.client.publish("homeassistant/status", "online")
    assert home.entity("sensor", "battery")["device_class"] == "battery"
    broker.kill()
    broker.wait()
    home.start_broker()
    assert home.entity("vacuum", "vacuum") == vacuum
    until_it_is(b"online")
    home.client.publish(vacuum["command_topic"], "return_to_base")
    until_it_says("state", "docked")

    home.client.publish(vacuum["command_topic"], "start", retain=True)
    os.kill(nodes_of(stack)["dashboard"], signal.SIGKILL)
    until_it_is(b"offline")
    ros.start_node("dashboard", "web:=off", f"mqtt:=127.0.0.1:{home.port}")
    until_it_is(b"online")
    home.client.publish(vacuum["command_topic"], "dance")
    assert until_it_says("reason", "no command 'dance'")["state"] == "docked"
    stack.terminate()
    until_it_is(b"offline")
    assert PASSWORD not in ros.log
