"""What people do to a running daemon: the log, captures, reloads, backups, and the fan's service."""

import csv
import time
import zipfile
from contextlib import closing

import pytest

from edge import __version__
from edge.alarms.events import iso_utc
from edge.alarms.lifecycle import Request
from edge.config import load_config
from edge.config.process import ProcessInput
from edge.daemon.reload import ConfigFile
from edge.formats import open_recording
from edge.pipeline import Pipeline
from edge.records import Maintenance
from edge.store import captures
from edge.store.folder import claim
from edge.store.journal_file import read_events
from edge.store.maintenance import MaintenanceLog
from edge.train.datasets import load_dataset
from hwsim.fan import SETTINGS, SimulatedFan
from testbed.mosquitto import wait_for
from testbed.rig import ScriptedDaemon, endless, write_rig


class Site(ScriptedDaemon):
    """The simulated fan with its configuration file and its state folder."""

    def __init__(self, folder, command):
        super().__init__(SETTINGS)
        self.fan, self.folder, self._command = SimulatedFan(seed=2), folder / "state", command
        self.path = write_rig(folder, SETTINGS)

    def edit(self, **tables):
        write_rig(self.path.parent, SETTINGS | tables)

    def command(self, *words):
        return self._command(*words, "--config", self.path)

    def start(self, script=()):
        self.settings, self.file = dict(load_config(self.path)), ConfigFile(self.path)
        self.time_s = 0
        self.play(self.folder, script or [self.after(1)], source=endless(self.fan), config_file=self.file)

    def entries(self):
        return [(each["kind"], each["channel"], each["text"]) for each in self.command("log", "--json").json]


@pytest.fixture
def site(tmp_path, fanwatch):
    return Site(tmp_path, fanwatch)


@pytest.fixture
def repairs(monkeypatch):
    """The work that has reached the pipeline."""
    items, push = [], Pipeline.push

    def spy(pipeline, item):
        items.extend([(item.work, item.channel)] if isinstance(item, Maintenance) else [])
        return push(pipeline, item)

    monkeypatch.setattr(Pipeline, "push", spy)
    return items


def test_work_reaches_the_pipeline_once_whether_the_daemon_runs_or_not(site, repairs):
    def script():
        site.command("log", "Bearing change", "New 6316", "--channel", "de")
        site.command("log", "note", "Belt\ntightened")
        yield site.after(2)

    site.start(script())
    site.command("log", "greasing")
    assert repairs == [("bearing_change", "DE")]
    site.start(), site.start()
    assert repairs == [("bearing_change", "DE"), ("greasing", None)]
    assert site.entries() == [
        ("bearing_change", "DE", "New 6316"),
        ("note", None, "Belt tightened"),
        ("greasing", None, ""),
    ]


def test_work_entered_late_does_not_clear_a_fault_that_came_after_it(site, repairs):
    site.fan.set_fault("outer_race")
    site.start([site.active])
    for days, kind, why in ((400, "balancing", "days old"), (2, "bearing_change", "began after it")):
        assert why in site.command("log", kind, "--at", iso_utc(time.time() - days * 86_400)).err
    site.start()
    assert repairs == []
    assert len(site.command("log", "--from", iso_utc(time.time() - 3 * 86_400), "--json").json) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("log oiling", "the kinds are"),
        ("log note", "needs its text"),
        ("log greasing --channel FE", "DE, NDE"),
        ("log --channel FE", "DE, NDE"),
        ("log bearing_change de", "give it with --channel"),
        ("log greasing --at 2999-01-01", "past time"),
        ("log greasing --at 1/2/2025", "year, month and day"),
        ("capture", "no daemon is running"),
        ("history dataset out", "no confirmed alarm"),
        ("alarms return-to-service", "in service already"),
    ],
)
def test_a_mistake_is_one_line_and_enters_nothing(site, words, cause):
    site.start()
    result = site.command(*words.split())
    assert (result.code, result.err.count("\n"), site.entries()) == (2, 1, []) and cause in result.err


def test_a_capture_is_taken_without_stopping_the_watch(site):
    def script():
        yield site.after(12)
        (saved,) = (yield from site.meanwhile(site.command, "capture", "--note", "Before", "--json")).json
        recording = open_recording(saved["file"])
        assert recording.read().shape == (2, 10 * recording.stream.rate_hz)

    site.start(script())
    assert site.entries() == [("capture", None, "Before")]


def test_a_cancelled_request_leaves_no_entry_and_hides_no_later_one(site):
    site.start()
    with closing(MaintenanceLog(site.folder)) as log:
        site.command("log", "greasing")
        (first,) = log.waiting()
        log.cancel(first)
        site.command("log", "balancing")
        assert [entry.kind for entry in log.waiting()] == ["balancing"]
    assert site.entries() == [("balancing", None, "")]


def test_confirmed_captures_become_a_dataset_without_their_healthy_lead_in(site, tmp_path):
    def script():
        yield site.after(15)
        site.fan.set_fault("outer_race")
        yield site.active
        yield site.after(6)

    site.start(script())
    (confirmed,) = site.command("alarms", "confirm", "outer_race", "--json").json
    assert site.command("history", "dataset", tmp_path / "set").code == 0
    assert [label.fault for label in load_dataset(tmp_path / "set").classes] == ["normal", "outer_race"]
    rows = csv.DictReader((tmp_path / "set" / "manifest.csv").read_text().splitlines())
    assert min(row["utc"] for row in rows if row["label"] == "outer_race")[:21] >= confirmed["since"][:21]
    assert "not empty" in site.command("history", "dataset", tmp_path).err


def test_out_of_service_is_said_in_health_survives_a_restart_and_asks_for_no_operator(site):
    def stop():
        yield site.after(6)
        site.fan.set_speed(0)
        yield lambda: "stopped" in site.active()
        health = site.context.health()
        assert (health.status, health.watched, health.unacknowledged_alarms) == ("out_of_service", False, 0)
        yield site.after(30)
        assert 0 < site.context.health().out_of_service_h < 0.1
        yield from site.meanwhile(site.command, "alarms", "return-to-service")
        health = site.context.health()
        assert (health.status, health.unacknowledged_alarms, health.out_of_service_h) == ("watching", 1, 0)

    site.start()
    assert site.command("alarms", "out-of-service", "--note", "Overhaul").code == 0
    assert "out of service" in site.command("alarms").err
    site.start(stop())
    news = (alarm["state"] for alarm in site.alarms if alarm["change"] != "updated")
    assert list(news) == ["out_of_service", "unacknowledged"]
    assert site.entries() == [("out_of_service", None, "Overhaul"), ("return_to_service", None, "")]


def test_out_of_service_does_not_hide_a_running_fan_over_its_shutdown_limit(site):
    def script():
        site.context.submit(Request("out_of_service"))
        yield site.after(6)
        site.fan.set_fault("unbalance", 2)
        yield lambda: {"unbalance", "velocity_shutdown"} <= site.active()
        waiting = [alarm.kind for alarm in site.context.journal.present() if alarm.unacknowledged]
        assert waiting == ["velocity_shutdown"]

    site.start(script())


def test_a_process_value_from_an_output_is_published_until_it_is_stale(site):
    def script():
        site.context.set_value(ProcessInput(name="temperature_c", channel="DE", stale_s=3), 61.5)
        yield lambda: site.value("DE/temperature_c") == (61.5, "good")
        yield lambda: site.value("DE/temperature_c") == (None, "stale")
        assert 3 < site.time_s < 5

    site.start(script())


def test_a_replay_of_a_capture_gives_its_process_values_back(site, tmp_path, fanwatch):
    def script():
        site.context.set_value(ProcessInput(name="load", stale_s=100), 140)
        yield site.after(6)
        site.context.set_value(ProcessInput(name="load", stale_s=100), 155)
        yield site.after(6)

    site.start(script())
    fanwatch("replay", site.folder / "captures", "--speed", "max", "--state", tmp_path / "replayed")
    trend = fanwatch("history", "trends", "--tags", "load", "--state", tmp_path / "replayed").out
    assert list(dict.fromkeys(row["load"] for row in csv.DictReader(trend.splitlines()) if row["load"])) == [
        "140.0",
        "155.0",
    ]


def test_a_reload_takes_new_limits_without_a_gap_and_enters_them(site):
    def script():
        yield site.after(8)
        site.path.write_text(site.path.read_text() + "\n# checked\n")
        yield site.after(2)
        assert not site.context.health().config_changed
        site.edit(machine=SETTINGS["machine"] | {"velocity_limits_mm_s": [0.1, 0.2, 50]})
        yield site.after(12)
        assert site.context.health().config_changed and not site.alarms
        site.file.request_reload()
        yield lambda: "velocity" in site.active()
        assert not site.context.health().config_changed and site.value("gaps") == (0, "good")

    site.start(script())
    site.edit(alarms={"on_delay_s": {"ball": 9}})
    site.start()
    assert [text for _, _, text in site.entries()] == [
        "machine.velocity_limits_mm_s from the default to [0.1, 0.2, 50.0]",
        "machine.velocity_limits_mm_s from [0.1, 0.2, 50.0] to the default;"
        " alarms.on_delay_s.ball from the default to 9.0",
    ]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"machine": {"rmp": 900}}, "unknown key"),
        ({"machine": SETTINGS["machine"] | {"rpm": 200}}, "machine.rpm, which sets the length"),
        ({"channels": [{"name": "DE"}]}, "channels needs a restart"),
        ({"mqtt": {"keepalive_s": 5}, "alarms": {"flood_alarms": 5}}, "mqtt.keepalive_s needs a restart"),
    ],
)
def test_a_file_that_cannot_be_taken_whole_is_refused_and_health_says_so_until_it_is_mended(
    site, tables, cause
):
    def script():
        site.edit(**tables)
        site.file.request_reload()
        yield site.after(2)
        assert cause in site.context.health().problem and site.context.health().config_changed
        site.edit()
        yield site.after(2)
        assert not (site.context.health().problem or site.context.health().config_changed)

    site.start(script())
    assert site.entries() == site.alarms == []


def test_an_emptied_journal_raises_storage(site):
    site.start()
    (site.folder / "alarms.db").write_bytes(b"")
    site.start([site.active])
    assert site.active() == {"storage"}


def test_a_backup_beside_the_daemon_restores_whole_and_what_it_replaces_is_kept(site, tmp_path):
    file = tmp_path / "fan.zip"

    def script():
        yield site.active
        site.command("log", "note", "Before the backup")
        wait_for(lambda: captures.listed(site.folder))
        assert site.command("backup", file).code == site.command("backup", file).code == 0
        assert "in use" in site.command("restore", file).err

    site.fan.set_fault("outer_race")
    site.start(script())
    events = read_events(site.folder)
    site.command("alarms", "ack"), site.command("log", "note", "After it")
    (restored,) = site.command("restore", file, "--json").json
    assert (read_events(site.folder), site.entries()) == (events, [("note", None, "Before the backup")])
    assert captures.read(captures.listed(site.folder)[0].path).samples.any()
    assert "After it" in site.command("log", "--state", restored["kept"], "--json").out
    site.start()
    assert (site.context.health().problem, site.context.health().unacknowledged_alarms) == (None, 1)


def test_backup_and_restore_harm_no_other_file(site, tmp_path):
    site.start()
    file, notes = tmp_path / "fan.zip", tmp_path / "notes.zip"
    with zipfile.ZipFile(notes, "w") as archive:
        archive.writestr("notes.txt", "mine")
    site.command("backup", file)
    whole, before = file.read_bytes(), sorted(tmp_path.rglob("*"))
    assert "is not a fanwatch backup" in site.command("backup", notes).err
    assert "not a fanwatch backup" in site.command("restore", notes).err
    assert "not a daemon's state" in site.command("restore", file, "--state", tmp_path).err
    for damaged in (whole[:-100], whole[:400] + bytes(50) + whole[450:]):
        file.write_bytes(damaged)
        assert "nothing was restored" in site.command("restore", file).err
    file.write_bytes(whole)
    site.edit(name="south")
    assert "not of 'south'" in site.command("restore", file).err
    assert sorted(tmp_path.rglob("*")) == before
    with claim(tmp_path / "replayed", "replay"):
        pass
    assert "may not use" in site.command("restore", file, "--state", tmp_path / "replayed").err


def test_the_version_is_shown(fanwatch):
    assert fanwatch("--version").out == f"fanwatch {__version__}\n"


def test_a_standby_fan_is_watched_and_faultless_until_it_is_told_to_run(site):
    def script():
        site.context.set_value(command, 0)
        yield site.after(35)
        yield site.after(35)
        assert site.context.health().watched and not site.alarms
        assert (site.value("run_command"), site.value("DE/sensor")) == ((False, "good"), ("good", "good"))
        site.context.set_value(command, 1)
        yield site.after(35)
        yield lambda: site.active() == {"stopped"}

    command = ProcessInput(name="running", stale_s=600)
    site.edit(process=[{"name": "running", "stale_s": 600}])
    site.fan.set_speed(0)
    site.start(script())


def test_a_bearing_change_logged_while_the_daemon_is_stopped_clears_its_alarm(site):
    site.fan.set_fault("outer_race")
    site.start([site.active])
    site.fan.set_fault("outer_race", 0)
    site.fan.set_speed(0)
    site.command("log", "bearing_change", "--channel", "DE")
    site.start([lambda: "outer_race" not in site.active()])
    site.command("baseline", "reset")
    assert [kind for kind, _, _ in site.entries()] == ["bearing_change", "baseline_reset"]
