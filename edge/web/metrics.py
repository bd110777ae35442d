"""The table of tags, and the alarms, for Prometheus. A bad or stale value is left out, never zero."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edge.config.bands import TAG_PREFIX, name_and_unit
from edge.config.kinds import KINDS
from edge.web.live import Live

_BASE_UNITS = {
    "_mm_s": ("_meters_per_second", 1e-3),
    "_m3_s": ("_cubic_meters_per_second", 1),
    "_h": ("_seconds", 3600),
}
"""promtool refuses these short units at the end of a name. Each has its base unit, and the factor to it."""
_RELEASED = (
    "velocity_mm_s", "order1_mm_s", "order2_mm_s", "blade_pass_mm_s",
    "running_h", "soonest_h", "likely_h", "doubling_h",
)  # fmt: skip
"""The names with a short unit that were released. An alert rule on a name that is gone would fall silent."""


@dataclass
class Metrics(Collector):
    """With `released_names`, the values in `_RELEASED` are also given in their short units."""

    live: Live
    released_names: bool = True

    def collect(self) -> Iterator[Metric]:
        setup, update = self.live.setup, self.live.update
        families: dict[str, Metric] = {}

        def gauge(field: str, meaning: str, value: float, **labels: str) -> None:
            name = f"fanwatch_{re.sub(r'[^a-z0-9]', '_', field)}"
            family = families.setdefault(name, GaugeMetricFamily(name, meaning))
            family.add_sample(name, {"fan": setup.name, "role": setup.role} | labels, value)

        gauge("healthy", "The monitor is analysing fresh samples", self.live.not_watching is None)
        if update and not self.live.silence:
            problems = update.health.problems
            gauge("storage_ok", "Alarms and history are being stored", "storage" not in problems)
            if setup.has_broker:
                gauge("broker_ok", "The broker is connected", "mqtt" not in problems)
            active = {alarm.kind for alarm in update.alarms if alarm.active and alarm.test_until_s is None}
            for kind in KINDS:
                gauge("alarm_active", "The alarm's condition is present", kind in active, kind=kind)
            for tag in setup.tags:
                channel, _, field = tag.name.rpartition("/")
                labels = {"channel": channel} if channel else {}
                if band := name_and_unit(field):
                    field, labels["band"] = TAG_PREFIX + band[1].replace("/", "_"), band[0]
                if isinstance(value := update.value(tag.name), str):
                    gauge(field, tag.description, 1, text=value, **labels)
                elif value is not None:
                    for name, factor in self._names(field):
                        gauge(name, tag.description, value * factor, **labels)
        yield from families.values()

    def _names(self, field: str) -> Iterator[tuple[str, float]]:
        short = next((unit for unit in _BASE_UNITS if field.endswith(unit)), None)
        if not short or (self.released_names and field in _RELEASED):
            yield field, 1
        if short:
            base, factor = _BASE_UNITS[short]
            yield field.removesuffix(short) + base, factor
