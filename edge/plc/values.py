"""The value and quality of every tag that the servers publish."""

import json
from collections.abc import Sequence
from typing import Any

from edge.alarms.events import AlarmEvent
from edge.alarms.summary import as_sentences
from edge.outputs import Context
from edge.plc.messages import Values, ValueUpdate
from edge.plc.points import ACKNOWLEDGE, INPUTS, OUT_OF_SERVICE, SERVED_HEALTH_TAGS, input_tags
from edge.plc.summary import summary_values
from edge.status import Health, Status
from edge.tags import ALARM_TAGS, ENTROPY_TAGS, Snapshot, Tag, Value, blank, snapshot


class ValueReader:
    """Keeps each alarm's tags until it changes."""

    def __init__(self, context: Context) -> None:
        self._context, self._input_tags = (
            context,
            input_tags(context.channel_names, context.config.rotor_names),
        )
        self._status = Status(0)
        self._heartbeat = 0
        self._alarm_ids: dict[str, str] = {}
        self._alarm_values: Values = {}

    def note(self, status: Status) -> None:
        """For the worker. The heartbeat counts if new samples have been analysed since the last call."""
        before, self._status = self._status.sensors, status
        if status.daq_ok and status.sensors and status.sensors is not before:
            self._heartbeat = (self._heartbeat + 1) % 2**16

    def read(self) -> ValueUpdate:
        context = self._context
        measured, (health, alarms) = context.snapshot(), self._health_and_alarms()
        for alarm in alarms:
            if self._alarm_ids.get(alarm.kind) != alarm.id:
                self._alarm_ids[alarm.kind] = alarm.id
                self._alarm_values |= _alarm_values(alarm)
        values = _served(measured) | self._alarm_values | _inputs(snapshot(self._status, self._input_tags))
        values |= summary_values(self._heartbeat, context.role, measured, health, alarms)
        values |= {ACKNOWLEDGE: (0, "good"), OUT_OF_SERVICE: (context.journal.out_of_service, "good")}
        for tag in SERVED_HEALTH_TAGS:
            values[f"health/{tag.name}"] = _shown(tag, getattr(health, tag.name)), "good"
        return ValueUpdate(measured.utc_s, values)

    def when_stalled(self) -> Values:
        """What a server shows once the daemon is silent. Other tags keep their last value, as stale."""
        values = _served(blank(self._context.tags, 0, "stale")) | _inputs(blank(self._input_tags, 0, "stale"))
        values["summary/state"] = None, "stale"
        for folder in ("health", "summary"):
            values |= {f"{folder}/status": ("stalled", "good"), f"{folder}/watched": (False, "good")}
            values |= {f"{folder}/coverage": ("none", "good"), f"{folder}/urgency": (None, "stale")}
        return values

    def _health_and_alarms(self) -> tuple[Health, Sequence[AlarmEvent]]:
        """Health and alarms of the same moment. The worker may change an alarm between the two calls."""
        while True:
            alarms, health = self._context.journal.present(), self._context.health()
            if alarms == self._context.journal.present():
                return health, alarms


def _served(measured: Snapshot) -> Values:
    """Without the entropy curve, which has no addresses."""
    curve = {tag.name for tag in ENTROPY_TAGS}
    return {name: value for name, value in measured.values.items() if name not in curve}


def _inputs(inputs: Snapshot) -> Values:
    return {INPUTS + label: value for label, value in inputs.values.items()}


def _alarm_values(alarm: AlarmEvent) -> Values:
    payload = alarm.payload()
    fields: dict[str, Any] = {**payload, "event": json.dumps(payload, ensure_ascii=False)}
    values = {tag.name: _shown(tag, fields[tag.name]) for tag in ALARM_TAGS}
    values |= {"acknowledge": False, "shelve_s": 0}
    folder = f"alarms/{alarm.kind}/"
    return {folder + name: (value, "bad" if value is None else "good") for name, value in values.items()}


def _shown(tag: Tag, value: Any) -> Value:
    """The value and quality to serve.

    A text of None means that there is nothing to say, so its quality is good.
    """
    if value is None and tag.datatype == "string":
        return "none" if tag.words else ""
    return as_sentences(value) if isinstance(value, tuple) else value
