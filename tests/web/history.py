"""Four months in the life of a fan with two sensors, written into a state folder.

The first bearing wears, is alarmed for 40 days and is changed. The fan is stopped every week, knocked
once and slowed for a day.
Two hours ago the second sensor's velocity rose to 13 mm/s in three minutes.
"""

from contextlib import closing
from dataclasses import replace

import numpy as np

from edge.alarms.lifecycle import Request
from edge.records import AlarmChange, Block, Channel, Finding, Line, Stream
from edge.store import captures, spectra
from edge.store.archive import Archive
from edge.store.captures import ROUTINE, Notes, Waveform
from edge.store.database import Database
from edge.store.journal import Journal
from edge.store.maintenance import LogEntry, add_entry
from edge.store.trends import DAY_S
from edge.tags import Snapshot, blank, tags_for
from edge.web.waterfall import row_of
from hwsim.fan import RATE_HZ, RPM, SimulatedFan

HOUR_S, SLOW_RPM = 3600, 1100
LIMITS_MM_S = (4.5, 7.1, 9.0)


class History:
    """`alarms` has an event of each alarm that the tests open. Other times are relative to `now_s`."""

    knock_s, surge_s = -5 * HOUR_S, -2 * HOUR_S
    outage_s, clipped_s = (-280, -200), (-150, -125)

    def __init__(self, folder, config, now_s):
        self.folder, self.now_s, self.alarms = folder, int(now_s), {}
        self.names = [channel.name for channel in config.channels]
        self._tags, self._random = tags_for(self.names), np.random.default_rng(1)
        self._stream = Stream(RATE_HZ, tuple(Channel(name, "g") for name in self.names))
        self._healthy = SimulatedFan(seed=5).read(4 * RATE_HZ)
        with closing(Journal(folder, config, "replay")) as journal:
            self._raise_alarms(journal)
        with closing(Archive(folder, self._tags, 1e9)) as archive:
            times_s = {*range(-120 * DAY_S, -DAY_S, HOUR_S), *range(-DAY_S, 0, 60)}
            times_s |= {*range(self.surge_s - 600, self.surge_s + 600, 2)}
            archive.add_trends([self._values(time_s) for time_s in sorted(times_s)])
            for day in (-118, -30):
                notes = self._notes(day * DAY_S)
                path = captures.path_for(folder, notes.utc_s, ROUTINE)
                archive.add_capture(path, [Block(self._stream, 0, self._healthy)], notes.utc_s - 4, notes)
        for day, kind, text in ((-70, "greasing", "20 g"), (-50, "bearing_change", "<b>spalled race")):
            add_entry(folder, LogEntry(self.now_s + day * DAY_S, kind, text, self.names[0], "fitter"))
        self._store_spectra()

    def _values(self, time_s):
        wear = 2 ** ((time_s / DAY_S + 100) / 10) if -100 * DAY_S < time_s < -50 * DAY_S else 1
        surge = np.interp(time_s - self.surge_s, (-150, 30, 300, 360), (0, 11, 11, 0))
        running = time_s % (7 * DAY_S) >= 4 * HOUR_S or time_s > -DAY_S
        rpm = SLOW_RPM if -4 * DAY_S < time_s < -3 * DAY_S else RPM
        known = {"daq_ok": True, "state": "steady" if running else "stopped", "rpm": rpm * running}
        known["starts"] = 20 + (time_s - 4 * HOUR_S) // (7 * DAY_S)
        for name, own_wear, own_surge in zip(self.names, (wear, 1), (0, surge), strict=True):
            levels = {"velocity_mm_s": 1.8 + own_surge, "inner_race_g": 0.004 * own_wear, "kurtosis": 3}
            levels["acceleration_g"] = 0.12 + 0.01 * own_wear
            gain = (0.02 + running) * self._random.normal(1, 0.03) * (20 if time_s == self.knock_s else 1)
            known |= {f"{name}/{field}": level * gain for field, level in levels.items()}
            known[f"{name}/sensor"] = "good"
            known[f"{name}/fault"] = "inner_race" if own_wear > 2 else "normal"
        values = blank(self._tags, 0, "bad").values | {tag: (value, "good") for tag, value in known.items()}
        return Snapshot(self.now_s + time_s, values)

    def _raise_alarms(self, journal):
        def change(time_s, kind, what, channel=None, severity=None):
            findings = (Finding(kind, kind, "physics", f"It was {severity or what}.", channel, severity),)
            event = journal.record(AlarmChange(0, kind, what, 0, findings), self.now_s + time_s)
            self.alarms.setdefault(kind, event)

        def operate(time_s, *request, **more):
            (event,) = journal.grant(Request(*request, **more), self.now_s + time_s)
            self.alarms.setdefault(event.kind, event)

        worn, other = self.names
        steps = [
            (-90 * DAY_S, change, "inner_race", "raised", worn, "slight"),
            (-60 * DAY_S, change, "inner_race", "worsened", worn, "severe"),
            (-59 * DAY_S, lambda at: operate(at, "acknowledge", "inner_race", by="shift", note="<i>ordered")),
            (-50 * DAY_S, change, "inner_race", "cleared", worn, "severe"),
            (-49 * DAY_S, operate, "confirm", "inner_race"),
            (self.surge_s - 60, change, "velocity", "raised", other, "marked"),
            (self.surge_s + 360, change, "velocity", "cleared", other, "marked"),
            (self.surge_s + 400, lambda at: operate(at, "acknowledge", "velocity", by="night shift")),
            (-HOUR_S, operate, "shelve", "cage", 4 * HOUR_S),
            (-1800, operate, "test", "ball", 60),
            (-1700, lambda at: journal.poll(self.now_s + at)),
        ]
        for start_s in range(-17 * 7 * DAY_S, -DAY_S, 7 * DAY_S):
            steps.append((start_s, change, "stopped", "raised"))
            steps.append((start_s + 60, operate, "acknowledge", "stopped"))
            steps.append((start_s + 4 * HOUR_S, change, "stopped", "cleared"))
        for time_s, step, *arguments in sorted(steps, key=lambda step: step[0]):
            step(time_s, *arguments)

    def _notes(self, time_s):
        limits = {f"{name}/velocity_mm_s": LIMITS_MM_S for name in self.names}
        markers = {name: (Line("1×", RPM / 60, "velocity"),) for name in self.names}
        return Notes(self.now_s + time_s, 4, RPM, markers=markers, limits=limits)

    def _store_spectra(self):
        """What the page saw before the daemon was last started."""
        rows, notes = [], self._notes(0)
        good, clipped = (
            row_of(Waveform(self._stream, samples, notes.utc_s - 4, notes), self.names[0])
            for samples in (self._healthy, np.clip(1e4 * self._healthy, -50, 50))
        )
        for time_s in range(-600, 0, 2):
            if not self.outage_s[0] < time_s < self.outage_s[1] + 4:
                clips = self.clipped_s[0] < time_s <= self.clipped_s[1]
                row = replace(clipped, sensor="clipped") if clips else good
                rows.append(replace(row, start_s=self.now_s + time_s - 4, end_s=self.now_s + time_s))
        with closing(Database(self.folder / spectra.FILE, spectra.LAYOUT)) as database:
            database.run(lambda db: spectra.add(db, rows))
