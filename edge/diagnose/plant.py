"""What the plant says of the fan: its process values, and its bearings' heat."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from edge.config import Config
from edge.config.process import OF_A_ROTOR
from edge.diagnose.findings import Findings
from edge.diagnose.frames import PlantValues
from edge.diagnose.limits import limits_of
from edge.diagnose.temperature import ProbeCheck, TemperatureWatch
from edge.records import Assessment, ProcessName, ProcessValue

JUDGED_EVERY_S = 1.0
MOST_WAITING = 10_000


class Plant:
    """A value takes effect when the samples reach its time, so results do not depend on block size.

    `values` are those of the latest step.
    """

    def __init__(self, config: Config, channel_names: Sequence[str]) -> None:
        self.reconfigure(config)
        self._channel_names = channel_names
        self.values = PlantValues()
        self._waiting: deque[ProcessValue] = deque(maxlen=MOST_WAITING)
        self._latest: dict[tuple[ProcessName, str | None], ProcessValue] = {}
        self._probes: dict[str | None, ProbeCheck] = defaultdict(ProbeCheck)
        self._temperatures: dict[str, TemperatureWatch] = {}
        self._time_s = self._judged_s = 0.0
        self._started_s: dict[str, float] = {}

    def reconfigure(self, config: Config) -> None:
        self.config, self._inputs = config, config.process_inputs

    def believed(self, value: ProcessValue) -> ProcessValue:
        """The value, or one of bad quality if its probe has failed."""
        if value.name != "temperature_c" or value.value is None:
            return value
        limit_c, _ = limits_of(self.config, value.channel or "").temperatures_c
        believed = self._probes[value.channel].believes(value.value, value.time_s, value.valid_s, limit_c)
        return value if believed else replace(value, value=None)

    def take(self, value: ProcessValue) -> None:
        self._waiting.append(self.believed(value))

    def note_stop(self, rotor: str) -> None:
        self._started_s[rotor] = self._time_s

    def values_of(self, rotor: str) -> PlantValues:
        """For one rotor of several. It takes the fan's run command unless it has its own.

        The fan's speed and load are those of the first rotor.
        """
        own = {each.name for each in self._inputs if each.rotor == rotor}
        shared = OF_A_ROTOR if rotor == self.config.machine.rotor else ("running",)
        places = {name: None if name in shared and name not in own else rotor for name in OF_A_ROTOR}
        running = self._value("running", places["running"])
        return replace(
            self.values,
            speed_rpm=self._value("speed_rpm", places["speed_rpm"]),
            load=self._value("load", places["load"]),
            running=None if running is None else bool(running),
            awaits_command=self._awaits_command(places["running"]),
        )

    def advance(self, time_s: float) -> Assessment | None:
        """Move on to this time. Once a second there is an assessment of the temperatures."""
        self._time_s = time_s = max(self._time_s, time_s)
        while self._waiting and self._waiting[0].time_s <= time_s:
            value = self._waiting.popleft()
            self._latest[value.name, value.channel] = value
        if self._latest or self._inputs:
            self.values = self._values()
        if time_s - self._judged_s < JUDGED_EVERY_S:
            return None
        span_s, self._judged_s = min(time_s - self._judged_s, 2 * JUDGED_EVERY_S), time_s
        return self._judge_temperatures().assessments(time_s, span_s, 1)[0]

    def _judge_temperatures(self) -> Findings:
        """An input that has left the configuration takes its alarm with it."""
        findings = Findings(absent={"process": set()})
        probes = {each.channel for each in self._inputs if each.name == "temperature_c"}
        probes |= {channel for name, channel in self._latest if name == "temperature_c"}
        for channel in {*self._channel_names, *filter(None, probes)}:
            if channel not in probes:
                findings.rule_out(["temperature"], channel, "process")
            elif (celsius := self._value("temperature_c", channel)) is not None:
                watch = self._temperatures.setdefault(channel, TemperatureWatch(channel))
                limits = limits_of(self.config, channel)
                started_s = self._started_s.get(self.config.rotor_at(channel), -math.inf)
                watch.judge(findings, celsius, limits, self._time_s, self._time_s - started_s)
        return findings

    def _values(self) -> PlantValues:
        running, inputs = self._value("running"), self._inputs
        late = [each for each in inputs if self._time_s > each.stale_s]
        return PlantValues(
            self._value("speed_rpm"),
            self._value("load"),
            None if running is None else bool(running),
            tuple(each.label for each in late if self._value(each.name, each.place) is None),
            self._awaits_command(None),
            pressure_pa=self._value("pressure_pa"),
            flow_m3_s=self._value("flow_m3_s"),
            pitch_deg=self._value("pitch_deg"),
        )

    def _awaits_command(self, rotor: str | None) -> bool:
        return ("running", rotor) not in self._latest and any(
            each.name == "running" and each.rotor == rotor and self._time_s <= each.stale_s
            for each in self._inputs
        )

    def _value(self, name: ProcessName, channel: str | None = None) -> float | None:
        value = self._latest.get((name, channel))
        return value.value if value and self._time_s - value.time_s <= value.valid_s else None
