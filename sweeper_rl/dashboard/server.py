"""The web server. Pages ask it for what they need, so one that stalls or vanishes leaves nothing waiting."""

import socket
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from sweeper_rl.dashboard.api import Api
from sweeper_rl.dashboard.guard import HEADERS, require_allowed
from sweeper_rl.dashboard.stack import Conflict, NoAnswer, Stack
from sweeper_rl.errors import UserError

PAGE = Path(__file__).with_name("page")
MOST_BYTES = 64_000  # of a request's body


async def serve(stack: Stack, listening: socket.socket, token: str) -> web.AppRunner:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            require_allowed(request, token)
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            return _refusal(413, f"the body is over {MOST_BYTES:,} bytes; send less")
        except web.HTTPClientError as error:
            headers = {name: error.headers[name] for name in ("Allow", "WWW-Authenticate") if name in error.headers}
            return _refusal(error.status, error.text or error.reason, headers)
        except UserError as error:
            return _refusal(409 if isinstance(error, Conflict) else 400, str(error))
        except NoAnswer as error:
            return _refusal(503, str(error))
        except OSError as error:
            return _refusal(500, f"{error.filename or 'the disk'}: {error.strerror}; check permissions and free space")

    application = web.Application(middlewares=[guarded], client_max_size=MOST_BYTES)
    application.add_routes([web.get("/", _page), web.get(r"/page/{name:\w+\.\w+}", _page), *Api(stack).routes()])
    application.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    await web.SockSite(runner, listening).start()
    return runner


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / request.match_info.get("name", "index.html"))


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": cause}, status=status, headers=headers)
