"""The page's address for commands. GET says what is on offer, and POST does one."""

import asyncio
import re

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from edge.alarms.lifecycle import RefusedError
from edge.commands import LONGEST_COMMAND, Command, RemoteCommands
from edge.config.history import Web
from edge.config.kinds import KINDS
from edge.errors import FanwatchError
from edge.status import worst_first
from edge.store.maintenance import TITLES, WORK
from edge.web.alarms import AlarmHistory
from edge.web.live import Live
from edge.web.views import without_folder
from edge.wording import capitalised, kind_in_words

LONGEST_NAME = 64
MOST_AT_ONCE = 4
"""Each command waits in a thread, and the views need the other threads."""


def command_routes(live: Live) -> list[Route]:
    config = live.setup.config
    web, commands = config.web, RemoteCommands(live.setup.folder, config, "web")
    under_way = asyncio.Semaphore(MOST_AT_ONCE)

    def refusal(error: Exception, status: int) -> Response:
        reason = str(error) if isinstance(error, RefusedError) else without_folder(live, error)
        return JSONResponse({"accepted": False, "reason": reason}, status)

    async def offer(request: Request) -> Response:
        try:
            return JSONResponse({"by": _operator(request, web), "actions": commands.allowed} | _choices(live))
        except RefusedError as error:
            return JSONResponse({"actions": [], "reason": str(error) if web.commands else None})

    async def take(request: Request) -> Response:
        try:
            by = _operator(request, web)
            _refuse_other_sites(request, web)
        except RefusedError as error:
            return refusal(error, 403)
        try:
            command = Command.read(await _body(request))
            if under_way.locked():
                raise RefusedError(f"{MOST_AT_ONCE} commands are under way already; try again")
            commands.admit(command.action)
            async with under_way:
                await asyncio.to_thread(commands.perform, command, by)
        except (FanwatchError, ClientDisconnect) as error:
            return refusal(error, 400)
        return JSONResponse({"accepted": True, "reason": None})

    return [Route("/commands", offer), Route("/commands", take, methods=["POST"])]


def _operator(request: Request, web: Web) -> str:
    """Who is asking. Only the proxy may say so, as any client can write a header or a `by`."""
    if why := web.why_no_commands:
        raise RefusedError(why)
    if web.proxies and not (request.client and request.client.host in web.proxies):
        raise RefusedError("commands are taken only through the proxy in web.proxies")
    if not web.user_header:
        return "page"
    # HTTP's headers are read as Latin-1, but proxies pass a name on in UTF-8.
    names = request.headers.getlist(web.user_header)
    name = names[0].encode("latin-1").decode(errors="replace") if len(names) == 1 else ""
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise RefusedError(f"the proxy gave no name of 1 to {LONGEST_NAME} characters in {web.user_header}")
    return f"{name} (page)"


def _refuse_other_sites(request: Request, web: Web) -> None:
    """A browser adds the operator's login to any site's request, so the request must be this page's own.

    Another site can send JSON only after a CORS preflight, which is never granted. Besides, a browser says
    where a request comes from: in `Sec-Fetch-Site` or, over plain HTTP, only in `Origin`.
    """
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        own = site == "same-origin"
    else:
        origin = headers.get("origin", "").lower().partition("://")[2]
        named = re.sub(r":\d+$", "", origin) in map(str.lower, web.hosts)
        own = "origin" not in headers or origin == headers["host"].lower() or named
    if not own:
        raise RefusedError("the command came from another site; if that is your proxy, add it to web.hosts")
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise RefusedError("a command must be sent as application/json")


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LONGEST_COMMAND:
            raise RefusedError(f"it is longer than {LONGEST_COMMAND} bytes")
    return body


def _choices(live: Live) -> dict[str, object]:
    """What the form offers. The alarms that are not normal come first, the worst at the top."""
    update = live.update
    events = worst_first(update.alarms, update.health.coverage) if update else []
    alarms: dict[str, object] = {}
    for event in events:
        alarm = AlarmHistory([event])
        alarms[event.kind] = {"name": alarm.name, "state": alarm.state, "id": event.id, "waits": alarm.waits}
    normal = {kind: {"name": capitalised(kind_in_words(kind))} for kind in KINDS if kind not in alarms}
    return {
        "alarms": alarms | normal,
        "channels": live.setup.channels,
        "work": {kind: TITLES[kind] for kind in (*WORK, "note")},
        "out_of_service": bool(update and update.health.status == "out_of_service"),
    }
