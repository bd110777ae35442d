"""A session and a broker, joined in memory: no socket, no thread and no waiting."""

import json
from itertools import count

from edge.config import Config, override
from edge.outputs import Context
from edge.status import Status
from edge.store.backlog import Backlog
from edge.store.journal import Journal
from edge.uplink.denials import Denials
from edge.uplink.inbox import Inbox
from edge.uplink.inflight import Inflight, Message
from edge.uplink.plain import Plain
from edge.uplink.session import Session, Sources
from edge.uplink.snapshots import Snapshots
from edge.uplink.sparkplug import Sparkplug
from edge.uplink.topics import Topics
from testbed.uplink import FRAME, change


class MemoryLink:
    """The broker drops what is `denied` without saying so, and keeps the rest in `messages`."""

    def __init__(self, folder, web=None, **mqtt):
        config = override(Config(), web=web, mqtt={"url": "mqtt://127.0.0.1", "protocol": "3.1.1"} | mqtt)
        self.journal = Journal(folder, config, "live", ["mqtt"])
        self.context = context = Context(config, "live", self.journal, ["DE", "NDE"])
        inbox = Inbox(context, wake=lambda: None)
        self.sources = Sources(context, Backlog(folder, 1), Snapshots(), inbox.replies, Denials(retry_s=10))
        dialect = Sparkplug if config.mqtt.dialect == "sparkplug" else Plain
        self.dialect = dialect(context, Topics(config, "live"), inbox)
        self.messages, self.ids, self.denied, self.now_s, self._mids = [], [], (), 0.0, count()
        self.connect()

    def connect(self):
        self.dialect.will(None)
        self.dialect.subscriptions()
        self.inflight = Inflight()
        self.session = Session(self.inflight, self.dialect, self.sources, "192.0.2.7")

    def alarm(self, kind, how="raised", **finding):
        self.ids.append(self.journal.record(change(kind, how, **finding), 1000).id)

    def publish(self, values, **status):
        self.context.update(Status(values.utc_s, **{"frame": FRAME} | status))
        self.sources.snapshots.append((self.now_s, values))

    def host(self, online, timestamp):
        state = json.dumps({"online": online, "timestamp": timestamp}).encode()
        self.session.receive(Message("spBv1.0/STATE/desk", state))

    def run(self, seconds=1):
        for _ in range(2 * seconds):
            self.session.step(self.now_s)
            for delivery in self.inflight.to_publish(self.now_s):
                message, delivery.mid = delivery.message, next(self._mids)
                self.inflight.ack(delivery.mid, self.now_s)
                if not any(part in message.topic for part in self.denied):
                    self.messages.append(message)
                    self.inflight.read_back(message.payload)
            self.inflight.polled_s = self.now_s = self.now_s + 0.5
        return self.session.state

    def close(self):
        self.sources.backlog.close()
        self.journal.close()
