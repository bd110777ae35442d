"""A web server with safe headers, for the fan's page and the fleet's."""

import ipaddress
import re
from collections.abc import Collection

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MOST_CONNECTIONS = 500
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def web_server(app: ASGIApp, hosts: Collection[str]) -> uvicorn.Server:
    """It answers to `localhost`, to IP addresses and to `hosts`, which are in lower case."""
    config = uvicorn.Config(
        _check_host(app, hosts),
        headers=list(HEADERS.items()),
        limit_concurrency=MOST_CONNECTIONS,
        log_level="error",
        lifespan="off",
        ws="none",
        server_header=False,
        proxy_headers=False,
    )
    return uvicorn.Server(config)


def _check_host(app: ASGIApp, hosts: Collection[str]) -> ASGIApp:
    """Refuse an unknown host name.

    Another site can point its own name at this computer, but it cannot use this computer's IP address as its
    name.
    """

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        host = re.sub(r":\d+$", "", Headers(scope=scope).get("host", "")).strip("[]").lower()
        try:
            known = host in ("localhost", *hosts) or bool(ipaddress.ip_address(host))
        except ValueError:
            known = False
        refusal = PlainTextResponse("This host name is not in the configuration's web.hosts.\n", 421)
        await (app if known else refusal)(scope, receive, send)

    return checked
