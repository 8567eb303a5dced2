"""Runs the page and the link to Home Assistant, in a thread beside the node's."""

import asyncio
import socket
import threading

from sweeper_rl.dashboard.address import Address, listening_socket, web_token
from sweeper_rl.dashboard.home_assistant import HomeAssistant
from sweeper_rl.dashboard.server import serve
from sweeper_rl.dashboard.stack import Stack

GRACE = 3.0  # s


class Service:
    def __init__(self, stack: Stack, web: Address | None, broker: Address | None) -> None:
        self._stack, self._broker = stack, broker
        self._socket = listening_socket(web) if web else None
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._run()], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(GRACE)

    async def _run(self) -> None:
        server = await serve(self._stack, self._socket, web_token()) if self._socket else None
        if self._socket:
            print(f"The live page is at {_url(self._socket)}", flush=True)
        link = asyncio.create_task(HomeAssistant(self._stack, self._broker).run()) if self._broker else None
        await self._stopping.wait()
        if link:
            link.cancel()
            await asyncio.wait([link])
        if server:
            await server.cleanup()


def _url(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    return f"http://{Address(socket.gethostname() if host in ('0.0.0.0', '::') else host, port)}"
