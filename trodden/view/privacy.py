"""Keeps people's whereabouts from other machines, and from other sites in the user's browser."""

import re
import socket

from aiohttp import web
from aiohttp.typedefs import Handler

from trodden.runtime.errors import TroddenError

LOOPBACK = "127.0.0.1"
OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")  # a tunnel may use any port
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise TroddenError(
            f"cannot serve on port {port}: {cause}; choose another with --port"
        ) from None


@web.middleware
async def refuse_strangers(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A foreign Host is a name that was pointed at loopback, and a foreign Origin another site."""
    host = request.headers.get("Host", "").lower()
    is_own_origin = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
    # Images and scripts are fetched with no Origin. Another site may only link to the page.
    is_own_site = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not (OWN_HOST.fullmatch(host) and is_own_origin and (is_own_site or request.path == "/")):
        raise web.HTTPForbidden(text="Open the viewer as localhost, through SSH if need be.\n")
    return await handler(request)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
