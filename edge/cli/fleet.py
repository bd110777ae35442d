"""`fanwatch fleet`: every fan on a broker, worst first."""

import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from edge.cli import options
from edge.cli.output import print_json
from edge.errors import ConfigError

if TYPE_CHECKING:
    from edge.config import Config
    from edge.fleet.fleet import Fleet
    from edge.fleet.memory import Memory

LONGEST_URL_FILE = 2**16

app = Typer()


@app.command()
def fleet(
    broker: Annotated[
        str | None, Option(metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS.")
    ] = None,
    config_file: Annotated[
        Path | None,
        Option("--config", metavar="FILE", help="Take the broker and login from its [mqtt] table."),
    ] = None,
    root: Annotated[
        str | None, Option(metavar="TOPIC_ROOT", help="Topic root and Sparkplug group. Default: fanwatch.")
    ] = None,
    expect: Annotated[
        str | None, Option(metavar="A,B", help="Fans to list even if nothing comes from them.")
    ] = None,
    web: Annotated[
        int | None, Option(metavar="PORT", min=0, max=65535, help="Serve the list as a live page.")
    ] = None,
    forget: Annotated[
        str | None,
        Option(metavar="NAME", help="Remove a fan that no longer exists from the list and the broker."),
    ] = None,
    notify: Annotated[
        list[str] | None,
        Option(
            metavar="URL",
            help="Keep running, and send alarms and silent fans to this Apprise URL. It may be given again.",
        ),
    ] = None,
    notify_file: Annotated[
        Path | None, Option(metavar="FILE", help="More such URLs, one on each line. Keep passwords there.")
    ] = None,
    repeat: Annotated[
        int,
        Option(metavar="MINUTES", min=1, max=1440, help="Repeat unacknowledged high priority this often."),
    ] = 15,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for the known fans and unsent messages.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List every fan on a broker, worst first. A fan stays listed until --forget."""
    from edge.config import load_config, override
    from edge.config.times import use_zone
    from edge.fleet.fleet import Fleet
    from edge.fleet.memory import Memory, memory_file

    urls = [*(notify or ()), *(_urls_in(notify_file) if notify_file else ())]
    if notify_file and not urls and web is None:
        raise ConfigError(f"{notify_file}: should hold Apprise URLs, one on each line")
    keeps_running = web is not None or bool(urls)
    if sum((as_json, keeps_running, forget is not None)) > 1:
        raise ConfigError("give only one of --json, --forget, and --web or --notify")
    mqtt = {"url": broker, "topic_root": root, "group": None if "/" in (root or "") else root}
    # Every broker speaks MQTT 3.1.1, and some speak nothing newer.
    config = override(load_config(config_file), mqtt=mqtt | {"protocol": None if config_file else "3.1.1"})
    if not (settings := config.mqtt).url:
        raise ConfigError("give the broker: --broker mqtt://HOST:PORT, or --config with mqtt.url")
    use_zone(config.timezone)
    fans = Fleet(settings.topic_root, settings.group, filter(None, options.split_channels(expect) or ()))
    with closing(Memory(memory_file(config, state), fans)) as memory:
        if forget is not None:
            _forget(override(config, name=forget), memory)
        elif keeps_running:
            _watch(config, fans, memory, web, urls, 60 * repeat)
        else:
            _list(config, fans, memory, as_json)


def _urls_in(file: Path) -> list[str]:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            lines = [line.strip() for line in stream.read(LONGEST_URL_FILE + 1).splitlines()]
            is_too_long = bool(stream.read(1))
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
    if is_too_long:
        raise ConfigError(f"{file}: should hold a few Apprise URLs, one on each line")
    return [line for line in lines if line and not line.startswith("#")]


def _list(config: "Config", fans: "Fleet", memory: "Memory", as_json: bool) -> None:
    from edge.fleet.listener import read_once
    from edge.fleet.table import as_text

    rows = read_once(config.mqtt, fans)
    memory.sync(time.monotonic())
    if not rows:
        raise ConfigError(
            f"no fan publishes under {fans.root}/ or in the Sparkplug group {fans.group}; "
            "check --root (a replay uses fanwatch-replay), and that this account may read the topics"
        )
    if as_json:
        for row in rows:
            print_json(row.model_dump())
    else:
        print(as_text(rows))
    if fans.caution:
        print(fans.caution, file=sys.stderr)


def _forget(config: "Config", memory: "Memory") -> None:
    from edge.uplink.retained import forget
    from edge.uplink.topics import Topics

    root, known = Topics(config, "live").root, memory.forget(config.name)
    is_sparkplug = known is not None and known.dialect == "sparkplug"
    # Sparkplug retains nothing, so the broker need not be asked.
    if not is_sparkplug and (forget(config.mqtt, root) or not config.mqtt.read_back):
        print(f"Removed what the broker kept under {root}/.")
    elif known:
        print(f"Removed {config.name} from the list.")
    else:
        raise ConfigError(
            f"nothing was found under {root}/ or in {memory.path.parent}; "
            "check the name, --root, --state and the broker's ACL"
        )


def _watch(
    config: "Config", fans: "Fleet", memory: "Memory", port: int | None, urls: list[str], repeat_s: float
) -> None:
    from edge.daemon import notify
    from edge.daemon.signals import stop_on_signal
    from edge.fleet.watch import Watch

    with stop_on_signal() as stop, ExitStack() as stack:
        notifier = None
        if urls:
            from edge.fleet.notifier import Notifier, services

            notifier = stack.enter_context(closing(Notifier(services(urls), memory, repeat_s)))
            names = ", ".join(service.name for service in notifier.services)
            print(f"Sending messages to address {names}", file=sys.stderr)
        else:
            print("No messages are sent, because no address is given", file=sys.stderr)
        watch = Watch(fans, memory, notifier)
        if port is not None:
            from edge.fleet.page import FleetPage

            page = stack.enter_context(closing(FleetPage(watch, config.web.address, port, config.web.hosts)))
            print(f"The fleet's page is at {page.url}", file=sys.stderr)
        systemd = notify.SystemdNotifier()
        systemd.send("READY=1")
        watch.follow(config.mqtt, stop, systemd.progress)
