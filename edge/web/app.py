"""The page's addresses. Only a POST to `/commands` changes anything about the fan or its alarms."""

import asyncio
import hashlib
import socket
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import PurePath
from threading import Thread

from plotly.offline import get_plotlyjs
from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from edge.config.times import stamp, use_zone
from edge.errors import FanwatchError
from edge.web import downloads, views
from edge.web.alarms import abnormal_alarms
from edge.web.choice import Choice
from edge.web.commands import command_routes
from edge.web.glance import banner, glance, tab_title
from edge.web.held import hold_frame
from edge.web.live import Live
from edge.web.markup import markup
from edge.web.messages import Setup
from edge.web.metrics import Metrics
from edge.web.report import static_text
from edge.web.serving import web_server
from edge.web.view_cache import ViewCache
from edge.web.views.request import ViewRequest
from edge.web.wording import ROLES

MOST_CHOICES = 100
_FILES = ("style.css", "page.css", "page.js", "address.js", "patch.js", "figures.js", "commands.js")
_LIBRARIES = ("idiomorph.min.js", "plotly.js")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def serve(listener: socket.socket, setup: Setup) -> Live:
    use_zone(setup.config.timezone)
    live = Live(setup)
    Thread(target=web_server(application(live), setup.hosts).run, args=([listener],), daemon=True).start()
    return live


def application(live: Live) -> Starlette:
    setup, one_at_a_time, drawn = live.setup, asyncio.Lock(), ViewCache()

    def slow(endpoint: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
        """Run plots and downloads in one thread.

        This limits their memory, and they cannot delay the banner.
        """

        async def queued(request: Request) -> Response:
            async with one_at_a_time:
                return await asyncio.to_thread(endpoint, request)

        return queued

    async def static(request: Request) -> Response:
        name = request.scope["path"][1:] or "page.html"
        return _unless_cached(request, *_static(name), _MEDIA_TYPES[PurePath(name).suffix])

    async def now(request: Request) -> Response:
        update = live.update
        alarms = abnormal_alarms(update) if update else []
        return JSONResponse(
            {
                "name": setup.name,
                "title": tab_title(setup, alarms),
                "role": ROLES.get(setup.role),
                "stale": live.silence,
                "time": update and stamp(update.snapshot.utc_s),
                "banner": markup(banner(update)) if update else "",
                "glance": markup(glance(setup, update, alarms)) if update else "",
            }
        )

    def view(request: Request) -> Response:
        if (update := live.update) is None:
            return Response("", media_type="text/html")
        choice = _choice(request)
        chosen = views.chosen_view(choice)
        # A view must not contradict the banner for as long as it is cached.
        alarms = tuple(alarm.id for alarm in update.alarms)
        key = choice, alarms, chosen.plots_forecast and update.health.forecast
        html = drawn.get(key, chosen.redrawn_every_s, lambda: markup(views.draw(live, update, choice)))
        return _unless_cached(request, *_tagged(html), "text/html")

    def hold(request: Request) -> Response:
        # A page of another site cannot set this header without a permission that is never given.
        if "x-requested-with" not in request.headers:
            return PlainTextResponse("Only this page's own Hold button can save a frame.\n", 403)
        if (held_s := _choice(request).time("hold")) is not None:
            hold_frame(live, held_s)
        return Response(None, 204)

    def download(make: Callable[..., Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            if live.update is None:
                return PlainTextResponse("The monitor has not reported yet.\n", 503)
            choice = _choice(request)
            return make(
                ViewRequest(live, live.update, live.frame, choice, choice.time("hold")), **request.path_params
            )

        return endpoint

    async def healthz(request: Request) -> Response:
        why = live.not_watching
        return PlainTextResponse(f"{why or 'ok'}\n", 503 if why else 200)

    async def metrics(request: Request) -> Response:
        collector = Metrics(live, released_names=request.query_params.get("units") != "base")
        return Response(generate_latest(collector), media_type="text/plain; version=0.0.4")

    def refused(request: Request, error: Exception) -> Response:
        return PlainTextResponse(f"{views.without_folder(live, error)}\n", 404)

    routes = [Route(f"/{name}", static) for name in ("", *_FILES, *_LIBRARIES)]
    routes += [Route("/now", now), Route("/healthz", healthz), Route("/metrics", metrics)]
    routes += command_routes(live)
    heavy = {
        "/view": view,
        "/report.html": download(downloads.alarm_report),
        "/period.html": download(downloads.period_report),
        "/captures/{name}": download(downloads.capture),
        "/trends.csv": download(downloads.trends_csv),
    }
    routes += [Route(path, slow(endpoint)) for path, endpoint in heavy.items()]
    routes.append(Route("/hold", slow(hold), methods=["POST"]))
    return Starlette(routes=routes, exception_handlers={FanwatchError: refused})


def _choice(request: Request) -> Choice:
    return Choice(tuple(request.query_params.multi_items()[:MOST_CHOICES]))


@cache
def _static(name: str) -> tuple[bytes, str]:
    return _tagged(get_plotlyjs() if name == "plotly.js" else static_text(name))


def _tagged(text: str) -> tuple[bytes, str]:
    body = text.encode(errors="replace")
    return body, f'"{hashlib.blake2s(body, digest_size=12).hexdigest()}"'


def _unless_cached(request: Request, body: bytes, etag: str, media_type: str) -> Response:
    if etag in request.headers.get("if-none-match", ""):
        return Response(None, 304, {"ETag": etag})
    return Response(body, 200, {"ETag": etag}, media_type)
