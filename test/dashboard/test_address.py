import socket

import pytest

from sweeper_rl.dashboard.address import TOKEN
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.plan import plan


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("web", "70000", "up to 65535"),
        ("web", "on", "web:=8080"),
        ("web", "0.0.0.0:0", "needs a token"),
        ("mqtt", "me:secret@localhost:1883", "SWEEPER_MQTT_PASSWORD"),
        ("mqtt", "me:secret", "HOST:PORT"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(name, value, cause, monkeypatch):
    monkeypatch.delenv(TOKEN, raising=False)
    with pytest.raises(UserError, match=cause) as refusal:
        plan("train_sim" if name == "web" else "run_sim", {name: value})
    assert "secret" not in str(refusal.value)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UserError, match=f"port {port} is in use"):
            plan("train_sim", {"web": str(port)})
