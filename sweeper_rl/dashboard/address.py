"""Where the page listens and where the broker is. Secrets come from the environment, and are never shown."""

import errno
import ipaddress
import os
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from sweeper_rl.errors import UserError

TOKEN = "SWEEPER_WEB_TOKEN"
MQTT_USER, MQTT_PASSWORD = "SWEEPER_MQTT_USERNAME", "SWEEPER_MQTT_PASSWORD"
SHORTEST_TOKEN = 16
MQTT_PORT = 1883
OFF = "", "off", "false"


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_web(text: str) -> Address | None:
    """From PORT, HOST:PORT or off. The port 0 is any free one."""
    if text.strip().lower() in OFF:
        return None
    address = _split(text if ":" in text else f"127.0.0.1:{text.strip()}", default_port=None)
    if not address:
        raise UserError("web should be a port up to 65535, HOST:PORT or off; write it as web:=8080")
    token = web_token()
    if not (token or is_loopback(address.host)):
        raise UserError(f"other machines could reach the page on {address}, so it needs a token; set {TOKEN}")
    if token and not (len(token) >= SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise UserError(f"{TOKEN} should be {SHORTEST_TOKEN} or more ASCII characters; try `openssl rand -hex 16`")
    return address


def read_mqtt(text: str) -> Address | None:
    if text.strip().lower() in OFF:
        return None
    if "@" in text:
        raise UserError(
            f"mqtt takes no user or password, as others can read arguments; set {MQTT_USER} and {MQTT_PASSWORD}"
        )
    address = _split(text.strip().removeprefix("mqtt://"), MQTT_PORT)
    if not (address and address.port):
        raise UserError("mqtt should be the broker's HOST:PORT, or off; write it as mqtt:=localhost:1883")
    if os.environ.get(MQTT_PASSWORD) and not os.environ.get(MQTT_USER):
        raise UserError(f"{MQTT_PASSWORD} is set, but {MQTT_USER} is not; set both")
    return address


def web_token() -> str:
    return os.environ.get(TOKEN, "").strip()


def listening_socket(address: Address) -> socket.socket:
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                f"the port {address.port} is in use; end what uses it, or give another with web:="
            ) from None
        raise UserError(f"the page cannot listen on {address}: {error.strerror}; correct web:=") from None


def _split(text: str, default_port: int | None) -> Address | None:
    try:
        parts = urlsplit(f"//{text.strip()}")
        port = default_port if parts.port is None else parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        return None
    if parts.hostname and port is not None and not (parts.path or parts.query or parts.username):
        return Address(parts.hostname, port)
    return None
