"""The top of the page: the state of the fan and of its monitor. What is not known never looks healthy."""

from collections.abc import Sequence

from edge.alarms.urgency import URGENCIES
from edge.web.alarms import AlarmHistory, abnormal_alarms
from edge.web.messages import PageUpdate, Setup
from edge.web.parts import Abnormal, Cell, Link, Part, Section
from edge.wording import duration

ALARM_ZONES = ("C", "D")
ACT_AT_ONCE = ("stop_or_stall", "shutdown", "unwatched")
_PLACES = {"mqtt": "Broker", "opcua": "OPC UA", "config": "Configuration"}


def banner(update: PageUpdate) -> list[Section]:
    """The banner at the top. Alarms that it does not show in full are links."""
    if not (alarms := abnormal_alarms(update)):
        return []
    whole = in_banner(update)
    others = [
        Link(_brief(each), each.address, abnormal=each.latest.rank.calls)
        for each in alarms
        if each not in whole
    ]
    return [Section("", [*(each.summary(link=True) for each in whole), *([others] if others else [])])]


def in_banner(update: PageUpdate) -> list[AlarmHistory]:
    """The worst alarm, and each other that an operator must act on at once."""
    alarms, coverage = abnormal_alarms(update), update.health.coverage
    ranks = ((each, each.latest.rank.given(coverage)) for each in alarms[1:])
    urgent = (each for each, rank in ranks if rank.calls and URGENCIES[rank.urgency] in ACT_AT_ONCE)
    return [*alarms[:1], *urgent]


def tab_title(setup: Setup, alarms: Sequence[AlarmHistory]) -> str:
    """The browser tab's title.

    It changes with every new or worsened alarm, so a tab in the background shows them.
    """
    active = [each for each in alarms if each.latest.active]
    waiting = sum(each.waits for each in alarms)
    names = ", ".join(f"{each.name} ({each.severity})" if each.severity else each.name for each in active)
    return f"{f'({waiting}) ' if waiting else ''}{f'▲ {names} – ' if names else ''}{setup.name}"


def glance(setup: Setup, update: PageUpdate, alarms: Sequence[AlarmHistory]) -> list[Section]:
    health = update.health
    zone = max((str(zone) for name in setup.channels if (zone := update.shown(f"{name}/zone"))), default=None)
    broker = "Connected" if setup.has_broker else "None set"
    tiles: dict[str, Cell] = {
        "Fan": _running(update),
        "Verdict": _verdict(update, alarms),
        "ISO zone": Abnormal(zone) if zone in ALARM_ZONES else zone or "Not assessed",
        "Sensors": _sensors(setup, update),
        "DAQ": Abnormal("No samples") if update.without_samples else "Sampling",
        "Broker": Abnormal("Not connected") if "mqtt" in health.problems else broker,
        "Storage": Abnormal("Failing") if "storage" in health.problems else "Good",
    }
    parts: list[Part] = [tiles]
    if health.status == "out_of_service":
        since = duration(3600 * health.out_of_service_h)
        parts.append(Abnormal(f"This fan is out of service, for {since} now: most alarms call no operator."))
    parts += [Abnormal(f"Not watched: {what}") for what in health.not_assessed]
    parts += [Abnormal(f"{_PLACES.get(at, at.capitalize())}: {why}") for at, why in health.problems.items()]
    if health.config_changed:
        parts.append("The configuration file has been changed. Not all of it is in use yet.")
    return [Section("", parts)]


def _brief(alarm: AlarmHistory) -> str:
    where = f" at {alarm.sensors[0]}" if alarm.sensors else ""
    how = alarm.severity if alarm.latest.active else "cleared"
    return f"{alarm.name}{where}{f', {how}' if how else ''}"


def _sensors(setup: Setup, update: PageUpdate) -> Cell:
    """The state of the sensors. Without samples it is unknown, so nobody is told to check them."""
    if update.without_samples:
        return Abnormal("Unknown")
    broken = sum(update.value(f"{name}/sensor") != "good" for name in setup.channels)
    return Abnormal(f"{broken} of {len(setup.channels)} not good") if broken else "All good"


def _running(update: PageUpdate) -> Cell:
    state, rpm = update.value("state"), update.value("rpm")
    if state is None:
        return Abnormal("Unknown")
    if state == "stopped":
        planned = update.health.status == "out_of_service"
        return "Standby" if update.health.standby else "Stopped" if planned else Abnormal("Stopped")
    name = "Changing speed" if state == "changing" else "Running"
    return f"{name}, {rpm:,.0f} rpm" if rpm else name


def _verdict(update: PageUpdate, alarms: Sequence[AlarmHistory]) -> Cell:
    """Text for the state of the machine. It never says "no alarm", as the monitor may have one of its own."""
    health = update.health
    if faults := [each.name for each in alarms if each.latest.active and each.is_of_machine]:
        return Abnormal(", ".join(faults))
    if health.standby:
        return "Not assessed"
    if health.coverage == "none" or update.value("state") == "stopped":
        return Abnormal("Not assessed")
    if health.coverage == "partial":
        return Abnormal("Only partly watched")
    return "No fault found, partly assessed" if update.not_assessed else "No fault found"
