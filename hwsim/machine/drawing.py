"""Random mine fans of four kinds, each with its sensors and the signals that its plant sends."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from edge.config import Config
from edge.config.bearings import orders_from
from edge.diagnose.limits import limits_of
from edge.records import WINDOW_RATE_HZ
from hwsim.machine.simulated import SimulatedMachine

Table = dict[str, Any]
T = TypeVar("T")
RPM = (370, 3000)
HEALTHY_MM_S = (0.3, 4.0)
AS_NEW_SHARE = 0.9
"""A healthy fan stays under this share of the limit for a new fan."""
DESIGNATIONS = ("6316", "6322", "NU 322", "22222", "22234")
ANY_SENSORS = (1, 2, 2, 3, 4, 4, 6, 8, 9, 12)
"""Counts of sensors, each as likely as the others."""


def pick(random: Generator, choices: Sequence[T]) -> T:
    return choices[int(random.integers(len(choices)))]


def log_uniform(random: Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


class FanKind(NamedTuple):
    """`settings` gives the tables that describe its rotors. `housings` are in the order of their use."""

    settings: Callable[[Generator, int], Table]
    housings: Sequence[Table]
    inverters: float
    """The share of such fans that have one."""


def _motor(random: Generator, line_hz: int, poles: Sequence[int]) -> Table:
    count = pick(random, [each for each in poles if 120 * line_hz / each <= RPM[1]])
    rpm = max(round(120 * line_hz / count * (1 - random.uniform(0.007, 0.02))), RPM[0])
    bars = 2 * int(random.integers(14, 24) + 3 * count)
    return {"rpm": rpm, "blades": int(random.integers(6, 20)), "poles": count, "rotor_bars": bars}


def _centrifugal(random: Generator, line_hz: int) -> Table:
    motor = _motor(random, line_hz, (2, 4, 4, 6, 6, 8, 8, 10, 12, 16))
    return {"machine": motor | {"power_kw": pick(random, (132, 250, 630, 1200))}}


def _contra_rotating(random: Generator, line_hz: int) -> Table:
    """Two like motors. Their loads differ, so their speeds do by a few rpm."""
    first = _motor(random, line_hz, (2, 4, 6, 8, 10))
    second = {
        "name": "stage2",
        "rpm": first["rpm"] + int(random.integers(-3, 4)),
        "blades": first["blades"] - int(random.integers(1, 4)),
    }
    return {"machine": first | {"power_kw": pick(random, (55, 250, 500))}, "rotors": [first | second]}


def _belt_driven(random: Generator, line_hz: int) -> Table:
    motor, motor_mm = _motor(random, line_hz, (2, 4, 4, 6)), pick(random, (200, 224, 250, 280))
    fitting = [mm for mm in (180, 212, 236, 315, 355, 400, 450) if motor["rpm"] * motor_mm / mm <= RPM[1]]
    fan_mm = pick(random, fitting)
    belts = {
        "rpm": round(motor["rpm"] * motor_mm / fan_mm),
        "motor_pulley_mm": motor_mm,
        "fan_pulley_mm": fan_mm,
        "belt_length_mm": round((motor_mm + fan_mm) * random.uniform(3.6, 6)),
    }
    return {"machine": motor | belts | {"power_kw": pick(random, (30, 75, 132))}}


def _on_sleeves(random: Generator, line_hz: int) -> Table:
    motor = _motor(random, line_hz, (6, 8, 10, 12, 16))
    return {"machine": motor | {"power_kw": pick(random, (280, 800, 2000))}}


_FAN = [{"housing": f"fan {end}", "part": "fan"} for end in ("DE", "NDE")]
_MOTOR = [{"housing": f"motor {end}", "part": "motor"} for end in ("DE", "NDE")]
_STAGES = [
    {"housing": "stage 1 DE", "part": "fan"},
    {"housing": "stage 2 DE", "part": "fan", "rotor": "stage2"},
    {"housing": "stage 1 NDE", "part": "motor"},
    {"housing": "stage 2 NDE", "part": "motor", "rotor": "stage2"},
]
KINDS = {
    "centrifugal": FanKind(_centrifugal, _FAN + _MOTOR, 0.8),
    "contra_rotating": FanKind(_contra_rotating, _STAGES, 0.4),
    "belt_driven": FanKind(_belt_driven, [_FAN[0], _MOTOR[0], _FAN[1], _MOTOR[1]], 0.3),
    "sleeve": FanKind(_on_sleeves, [each | {"bearing": "sleeve"} for each in _FAN] + _MOTOR, 0.15),
}


@dataclass(frozen=True)
class DrawnFan:
    """`config` is what the monitor is told, which may be less than the machine was built from."""

    kind: str
    machine: SimulatedMachine
    config: Config
    inverter: bool
    healthy_mm_s: float

    def __str__(self) -> str:
        machine, stream = self.config.machine, self.machine.stream
        signals: list[str] = [*dict.fromkeys(each.name for each in self.config.process)]
        signals += ["tachometer"] * bool(stream.rows("tachometer"))
        return (
            f"{self.kind}, {machine.rpm:.0f} rpm{' on a drive' * self.inverter}, {machine.mounting},"
            f" {self.healthy_mm_s:.1f} mm/s, {len(self.config.channels)} sensors,"
            f" {' '.join(signals) or 'no signals'}"
        )


def draw_fan(
    seed: int,
    kind: str | None = None,
    sensor_counts: Sequence[int] = ANY_SENSORS,
    rate_hz: float = WINDOW_RATE_HZ,
) -> DrawnFan:
    """Without a `kind`, the seeds take the kinds in turn. At the usual rate, windows need no resampling."""
    random, kind = np.random.default_rng([seed, 4]), kind or list(KINDS)[seed % len(KINDS)]
    line_hz, inverter = pick(random, (50, 50, 60)), bool(random.random() < KINDS[kind].inverters)
    settings = KINDS[kind].settings(random, line_hz)
    settings["machine"] |= {"line_hz": line_hz, "mounting": pick(random, ("rigid", "flexible"))}
    count = max(pick(random, sensor_counts), 1 + len(settings.get("rotors", ())))
    settings["channels"] = _sensors(random, KINDS[kind].housings, count)
    settings["process"] = _plant_signals(random, settings, inverter, pitch=kind == "sleeve")
    truth = Config.model_validate(settings)
    most_mm_s = min(HEALTHY_MM_S[1], AS_NEW_SHARE * limits_of(truth).mm_s.as_new)
    mm_s, tachometers = log_uniform(random, HEALTHY_MM_S[0], most_mm_s), bool(random.random() < 0.35)
    machine = SimulatedMachine(truth, seed, rate_hz, mm_s, tachometers)
    hunting = inverter * pick(random, (0, 0, 0, 0.01, 0.03))
    for drive in machine.drives.values():
        drive.inverter, drive.hunting = inverter, hunting
    return DrawnFan(kind, machine, Config.model_validate(_as_told(random, settings)), inverter, mm_s)


def _sensors(random: Generator, housings: Sequence[Table], count: int) -> list[Table]:
    """Some sites give each housing one sensor first, and others give the first housings all three."""
    used = int(random.integers(max(math.ceil(count / 3), min(count, 2)), min(count, len(housings)) + 1))
    sensors = []
    for at, housing in enumerate(housings[:used]):
        if random.random() < 0.2:
            bearing: Table = {"bearing": pick(random, DESIGNATIONS)}
        else:
            bearing = {"orders": orders_from(int(random.integers(8, 20)), random.uniform(0.1, 0.16), 1)}
        for direction in ("horizontal", "axial", "vertical")[: len(range(at, count, used))]:
            own = {"name": f"{housing['housing']} {direction[0].upper()}", "direction": direction}
            sensors.append(own | housing | ({} if "bearing" in housing else bearing))
    return sensors


def _plant_signals(random: Generator, settings: Table, inverter: bool, pitch: bool) -> list[Table]:
    rotors = [{}, *({"rotor": each["name"]} for each in settings.get("rotors", ()))]
    signals = []
    for name, share in {"running": 0.5, "speed_rpm": 0.5 * inverter, "load": 0.3}.items():
        signals += [{"name": name} | rotor for rotor in rotors] * (random.random() < share)
    signals += [{"name": "pitch_deg"}] * (pitch and random.random() < 0.6)
    signals += [{"name": "pressure_pa"}, {"name": "flow_m3_s"}] * (random.random() < 0.2)
    if random.random() < 0.25:
        probes = (each for each in settings["channels"] if each["direction"] == "horizontal")
        signals += [{"name": "temperature_c", "channel": each["name"]} for each in probes]
    return signals


def _as_told(random: Generator, settings: Table) -> Table:
    """The settings that the monitor is given.

    Some are left out, as few sites know everything about their fan. A fan with two rotors always keeps its
    blades.
    """
    unknown = {key for key in ("line_hz", "rotor_bars", "blades", "orders") if random.random() < 0.15}
    unknown -= {"blades"} if "rotors" in settings else set()

    def known(table: Table) -> Table:
        return {key: value for key, value in table.items() if key not in unknown}

    rows = {name: list(map(known, settings[name])) for name in ("channels", "rotors") if name in settings}
    return settings | rows | {"machine": known(settings["machine"])}
