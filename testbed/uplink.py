"""The journal and the uplink as the daemon joins them, and SCADA's view of them in either dialect."""

import json
import time
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from edge.config import Config, override
from edge.diagnose.frames import FrameReading
from edge.outputs import Context
from edge.records import AlarmChange, Finding
from edge.status import Status
from edge.store.journal import Journal
from edge.tags import Snapshot, tags_for
from edge.uplink.metrics import decode
from edge.uplink.probe import probe_broker
from edge.uplink.sender import Uplink
from edge.uplink.sparkplug_b_pb2 import Payload
from edge.uplink.topics import Topics
from testbed.mosquitto import wait_for

TAGS = tags_for(["DE", "NDE"])
FRAME = FrameReading(SimpleNamespace(sensors=()), "steady", 990, (), ())
_SAMPLE = {"float": 1.5, "int": 0, "bool": True, "string": "good"}


def change(kind, how="raised", channel="DE", severity="moderate"):
    finding = Finding(kind, kind, "physics", "Lines at 162 Hz.", channel, severity)
    return AlarmChange(10.0, kind, how, 7.0, (finding,))


def snapshot(utc_s=None, **values):
    every = {tag.name: (_SAMPLE[tag.datatype], "good") for tag in TAGS}
    return Snapshot(utc_s or time.time(), every | {name: (value, "good") for name, value in values.items()})


def probe(url, **mqtt):
    return probe_broker(override(Config(), mqtt={"url": url} | mqtt))


class UplinkRig:
    def __init__(
        self,
        folder,
        url,
        role="live",
        name="fan",
        machine=None,
        process=None,
        channels=("DE", "NDE"),
        web=None,
        **mqtt,
    ):
        folder.mkdir(exist_ok=True)
        self.config = override(
            Config(),
            name=name,
            machine=machine,
            process=process,
            web=web,
            channels=[{"name": each} for each in channels],
            mqtt={"url": url} | mqtt,
        )
        self.topics = Topics(self.config, role)
        self.journal = Journal(folder, self.config, role, ["mqtt"])
        self.context = Context(self.config, role, self.journal, channels)
        self.uplink = Uplink(self.context)
        self.outbox, self.ids = self.journal.outboxes["mqtt"], []
        self._closed = False

    def alarm(self, kind, how="raised", utc_s=None, **finding):
        event = self.journal.record(change(kind, how, **finding), utc_s or time.time())
        self.uplink.alarm(event, Status(event.utc_s))
        self.ids.append(event.id)
        return event

    def publish(self, values, **status):
        self.uplink.publish(
            replace(self.context.update(Status(values.utc_s, frame=FRAME, **status)), snapshot=values)
        )

    def poll(self):
        events = self.journal.poll(time.time())
        for event in events:
            self.uplink.alarm(event, Status(event.utc_s))
        return events

    def connected(self):
        wait_for(lambda: self.uplink.problem is None)
        return self

    def drained(self):
        wait_for(lambda: not self.outbox)

    def troubled(self, words):
        return wait_for(lambda: words in (problem := self.uplink.problem or "") and problem)

    def close(self):
        if not self._closed:
            self._closed = True
            self.uplink.close()
            self.journal.close()


def on(subscriber, part):
    return [message for message in list(subscriber.messages) if part in message.topic]


def bodies(subscriber, part):
    return [json.loads(message.payload) for message in on(subscriber, part)]


@cache
def metrics(payload):
    return list(Payload.FromString(payload).metrics)


def alarms(subscriber):
    """The changes that reached a subscriber, without repeats, as the docs tell it to drop them."""
    payloads = bodies(subscriber, "/alarms/") + [
        json.loads(metric.string_value)
        for message in on(subscriber, "/NDATA/")
        for metric in metrics(message.payload)
        if metric.name.endswith("/event")
    ]
    return list({payload["id"]: payload for payload in payloads if payload["seq"]}.values())


def ids(subscriber):
    return [payload["id"] for payload in alarms(subscriber)]


def replies(subscriber):
    """Each as whether it was accepted, the reason, the command and its ref."""
    fields = ("accepted", "reason", "command", "ref")
    named = (decode(message.payload)[1] for message in on(subscriber, "/NDATA/"))
    return [tuple(body[field] for field in fields) for body in bodies(subscriber, "/replies")] + [
        tuple(each[f"reply/{field}"] for field in fields) for each in named if "reply/accepted" in each
    ]


def past_gaps(subscriber):
    """The values of the tag `gaps` that came as history."""
    plain = [value for body in bodies(subscriber, "/history") for value in body["series"]["gaps"]["value"]]
    return plain + [
        metric.long_value
        for message in on(subscriber, "/NDATA/")
        for metric in metrics(message.payload)
        if metric.name == "gaps" and metric.is_historical
    ]


def barrier(subscriber):
    """Returns once the subscriber has all that the broker had taken."""
    before = len(on(subscriber, "barrier"))
    subscriber.client.subscribe("barrier", qos=1)
    subscriber.client.publish("barrier", b"", qos=1)
    wait_for(lambda: len(on(subscriber, "barrier")) > before)


def retained(broker):
    subscriber = broker.subscribe()
    barrier(subscriber)
    return {message.topic: json.loads(message.payload) for message in subscriber.messages if message.retain}
