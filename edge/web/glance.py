"""The top of the page: the state of the fan and of its monitor. What is not known never looks healthy."""

from collections.abc import Sequence
from urllib.parse import urlencode

from edge.alarms.events import AlarmEvent
from edge.store.archive import FAULT_KINDS
from edge.web.evidence import alarm_name, stamp
from edge.web.messages import Setup, Update
from edge.web.report import Abnormal, Cell, Link, Part, Table
from edge.web.trending import words

_PRIORITIES = ("high", "medium", "low")
_ALARM_ZONES = ("C", "D")


def address(view: str, **choices: str) -> str:
    return f"#{urlencode({'view': view} | choices)}"


def glance(setup: Setup, update: Update) -> list[Part]:
    alarms = sorted(update.alarms, key=lambda alarm: (not alarm.active, _PRIORITIES.index(alarm.priority)))
    zone = max((str(zone) for name in setup.channels if (zone := update.value(f"{name}/zone"))), default=None)
    broken = [name for name in setup.channels if update.value(f"{name}/sensor") != "good"]
    broker = "Connected" if setup.has_broker else "None set"
    tiles: dict[str, Cell] = {
        "Fan": _running(update),
        "Verdict": _verdict(update, alarms, watched=len(broken) < len(setup.channels)),
        "ISO zone": _zone(zone) or "Not assessed",
        "Sensors": Abnormal(f"{len(broken)} of {len(setup.channels)} not good") if broken else "All good",
        "DAQ": Abnormal("No samples") if update.without_samples else "Sampling",
        "Broker": Abnormal("Not connected") if update.broker_problem else broker,
        "Storage": Abnormal("Failing") if update.storage_problem else "Good",
    }
    problems = {"DAQ": update.daq_problem, "Broker": update.broker_problem, "Storage": update.storage_problem}
    parts: list[Part] = [tiles, *(Abnormal(f"{part}: {why}") for part, why in problems.items() if why)]
    return [*parts, _standing(alarms)] if alarms else parts


def sensors_table(setup: Setup, update: Update) -> Table:
    def row(name: str) -> list[Cell]:
        sensor = update.value(f"{name}/sensor")
        health = "good" if sensor == "good" else Abnormal(words(str(sensor or "no signal")))
        levels: list[Cell] = []
        for field in ("velocity_mm_s", "acceleration_g", "peak_g", "crest_factor", "kurtosis"):
            value, quality = update.snapshot.values[f"{name}/{field}"]
            levels.append(
                None if value is None else f"{'≥ ' * (quality == 'uncertain')}{value:#.3g}".rstrip(".")
            )
        zone = update.value(f"{name}/zone")
        return [Link(name, address("signals", channel=name)), health, _zone(zone and str(zone)), *levels]

    header = "Channel", "Sensor", "Zone", "Velocity, mm/s", "RMS, g", "Peak, g", "Crest factor", "Kurtosis"
    return Table(header, [row(name) for name in setup.channels])


def _running(update: Update) -> Cell:
    state, rpm = update.value("state"), update.value("rpm")
    if state is None:
        return Abnormal("Unknown")
    if state == "stopped":
        return Abnormal("Stopped")
    name = "Changing speed" if state == "changing" else "Running"
    return f"{name}, {rpm:,.0f} rpm" if rpm else name


def _verdict(update: Update, alarms: Sequence[AlarmEvent], watched: bool) -> Cell:
    faults = [a for a in alarms if a.active and a.kind in FAULT_KINDS]
    if faults:
        return Abnormal(", ".join(map(alarm_name, faults)))
    if update.without_samples or not watched or update.value("state") in (None, "stopped"):
        return Abnormal("Not assessed")
    return "No alarm, partly assessed" if update.not_assessed else "No fault found"


def _zone(zone: Cell) -> Cell:
    return Abnormal(str(zone)) if zone in _ALARM_ZONES else zone


def _standing(alarms: Sequence[AlarmEvent]) -> Table:
    def row(alarm: AlarmEvent) -> list[Cell]:
        name = alarm_name(alarm)
        channels = ", ".join(dict.fromkeys(each.channel for each in alarm.findings if each.channel))
        evidence = Link("Evidence", address("alarm", id=alarm.id))
        shown = Abnormal(name) if alarm.active else name
        return [
            shown,
            alarm.priority,
            words(alarm.state),
            channels or None,
            stamp(alarm.since_utc_s),
            evidence,
        ]

    return Table(
        ("Standing alarm", "Priority", "State", "Channel", "Since", ""), [row(each) for each in alarms]
    )
