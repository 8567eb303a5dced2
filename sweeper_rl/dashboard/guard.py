"""Who may use the server: no other site's page, and beyond loopback only those with the token."""

import hmac
from urllib.parse import urlsplit

from aiohttp import web

from sweeper_rl.dashboard.address import is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def require_allowed(request: web.Request, token: str) -> None:
    """The page's own files hold nothing of the home, so they need no token, and a link from anywhere may open them."""
    # Another site can point its own name at 127.0.0.1. It cannot know a token.
    if not (token or is_loopback(_host_name(request))):
        raise web.HTTPForbidden(text="the page answers only to localhost; use that name, or give the stack a token")
    if request.method in ("GET", "HEAD") and not request.path.startswith("/api/"):
        return
    if _is_from_another_site(request):
        raise web.HTTPForbidden(text="another site's page may not use this server; open the robot's own page")
    given = request.headers.get("Authorization", "").encode(errors="replace")
    if token and not hmac.compare_digest(given, f"Bearer {token}".encode()):
        raise web.HTTPUnauthorized(
            text="the token is missing or wrong; send it as `Authorization: Bearer TOKEN`",
            headers={"WWW-Authenticate": "Bearer"},
        )


def _host_name(request: web.Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(request: web.Request) -> bool:
    """Browsers name the page that a request comes from. Programs such as curl name none."""
    if request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        return True
    source = request.headers.get("Origin", request.headers.get("Referer"))
    try:
        return source is not None and urlsplit(source).netloc != request.host
    except ValueError:
        return True
