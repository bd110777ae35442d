"""Each folder here is what a release stored of a simulated fan with a fault. Never remake one."""

import csv
import io
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from edge.config import Config
from edge.formats import open_recording
from edge.records import ProcessValue
from edge.store import spectra
from edge.store.backlog import Backlog
from edge.store.baseline import read_baseline
from edge.store.folder import claim, owner
from edge.store.journal import Journal
from edge.store.maintenance import read_log
from edge.store.wear import StoredRecord
from hwsim.fan import SETTINGS, SimulatedFan
from testbed.mosquitto import wait_for
from testbed.rig import ScriptedDaemon, endless

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/alarms.db"))
# The second capture begins while the fan is still healthy.
HOLDS = {
    "0.1.0": {"mvaape": 4.026068, "velocity": 11.35647, "rpm": 1480.1, "verdicts": {"unbalance"}},
    "0.2.0": {"mvaape": 2.73599, "velocity": 10.46695, "rpm": 1480.5, "verdicts": {"normal", "unbalance"}},
}
SINCE_0_2 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, tmp_path):
    return shutil.copytree(release, tmp_path / "state")


@pytest.fixture
def holds(release):
    return HOLDS[release.name]


def table(result):
    return list(csv.DictReader(io.StringIO(result.out.lstrip("\ufeff"))))


def test_the_journal_keeps_the_alarm_and_its_acknowledgement(fanwatch, stored):
    rows = table(fanwatch("alarms", "export", "--state", stored))
    assert [(row["kind"], row["change"]) for row in rows] == [
        ("unbalance", "raised"),
        ("unbalance", "acknowledged"),
    ]


def test_the_trends_keep_their_values(fanwatch, stored, holds):
    rows = table(
        fanwatch("history", "trends", "--state", stored, "--from", "2027-01-01", "--every", "second")
    )
    assert next(float(row["mvaape"]) for row in rows if row["mvaape"]) == pytest.approx(holds["mvaape"])
    assert float(rows[-1]["DE/velocity_mm_s"]) == pytest.approx(holds["velocity"])


def test_buffered_measurements_are_still_there_to_send(stored, holds):
    with closing(Backlog(stored, 256)) as backlog:
        _, snapshots = backlog.oldest()
    first = next(each.values["mvaape"] for each in snapshots if each.values["mvaape"][0])
    assert first == (pytest.approx(holds["mvaape"]), "good")


def test_the_baseline_still_knows_the_healthy_fan_from_the_capture(fanwatch, stored, holds):
    (result,) = fanwatch("analyze", stored / "captures", "--baseline", stored, "--json").json
    assert result["findings"][0]["fault"] == "unbalance"
    assert "baseline" in json.dumps(result["findings"])
    (shown,) = fanwatch("baseline", "show", "--state", stored, "--json").json
    assert shown["states"][0]["rpm"] == pytest.approx(holds["rpm"], abs=0.1)


def test_the_model_names_the_capture_and_the_outbox_is_sent(fanwatch, stored, holds, broker):
    received = broker.subscribe("+/+/alarms/unbalance").messages
    (stored / "fan.toml").write_text(f'name = "sample"\nmqtt.protocol = "{broker.protocol}"')
    options = (
        "--config",
        stored / "fan.toml",
        "--state",
        stored,
        "--broker",
        broker.url,
        "--speed",
        "max",
    )

    lines = fanwatch("replay", stored / "captures", "--model", stored / "model.onnx", *options, "--json").json

    assert {line["fault"] for line in lines if line["type"] == "window"} == holds["verdicts"]
    wait_for(lambda: len(received) >= 2)
    assert [json.loads(message.payload)["change"] for message in received[:2]] == ["raised", "acknowledged"]


@SINCE_0_2
def test_the_wear_the_log_and_the_spectra_keep_their_values(fanwatch, stored):
    wear = StoredRecord(stored).record
    assert wear.running_h == pytest.approx(0.015)
    assert wear.sensors["de"].readings[-1].velocity == pytest.approx(10.46725)
    (entry,) = fanwatch("log", "--state", stored, "--json").json
    assert (entry["kind"], entry["channel"], entry["text"], entry["by"]) == (
        "greasing",
        "DE",
        "20 g",
        "fitter",
    )
    rows = spectra.read(stored, "DE", 0, 2e9, 1)
    assert (len(rows), max(rows[0].levels), max(rows[-1].levels)) == (18, 172, 200)


@SINCE_0_2
def test_the_capture_gives_back_its_process_values(stored):
    (capture,) = (stored / "captures").iterdir()
    values = [item for item in open_recording(capture).items() if isinstance(item, ProcessValue)]
    assert {(each.name, each.channel, each.value) for each in values} == {("temperature_c", "DE", 61.5)}


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("upgrade/*")), ids=lambda path: path.name
)
def test_an_upgrade_keeps_the_active_alarm_and_sends_only_what_was_unsent(
    release, tmp_path, mosquitto, fanwatch
):
    """`outer_race` was delivered and is active. Then the broker was lost, and `blade_pass` came and went."""
    folder = shutil.copytree(release, tmp_path / "state")
    (before,) = (alarm for alarm in fanwatch("alarms", "--state", folder, "--json").json if alarm["active"])
    fanwatch("alarms", "ack", "blade_pass", "--state", folder)
    unsent = [("outer_race", "updated")] if release.name == "0.2.0" else []
    unsent += [("blade_pass", change) for change in ("raised", "cleared", "acknowledged")]
    received = mosquitto.subscribe("+/+/alarms/+").messages
    fan, run = SimulatedFan(3), ScriptedDaemon(SETTINGS | {"name": "north", "mqtt": {"url": mosquitto.url}})
    fan.set_fault("outer_race", 0.6)

    def script():
        wait_for(lambda: len(received) >= 4)
        yield run.after(15)
        assert run.context.health().problem is None

    run.play(folder, script(), source=endless(fan))

    sent = [payload for message in received if (payload := json.loads(message.payload))["seq"]]
    assert [(each["kind"], each["change"]) for each in sent[: len(unsent)]] == unsent
    # This broker is new, so it is told how the active alarm stands. The alarm is not raised again.
    assert {(each["kind"], each["since"], each["active"]) for each in sent[len(unsent) :]} <= {
        ("outer_race", before["since"], True)
    }
    assert "outer_race" in {each["kind"] for each in sent}


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_an_upgrade_keeps_the_baseline_the_running_hours_and_the_damage(version, tmp_path):
    """The fan had run for 193 s, of which 150 s were healthy. It now runs with its bearing as bad as ever."""
    folder = shutil.copytree(Path(__file__).parent / "upgrade" / version, tmp_path / "state")
    fan, run = SimulatedFan(4), ScriptedDaemon(SETTINGS | {"name": "north"})
    fan.set_fault("outer_race", 0.6)

    def script():
        yield run.after(20)
        health = run.context.health()
        assert (health.watched, health.problem, health.worst_alarm) == (True, None, "outer_race")
        assert (health.active_alarms, health.severity) == (1, "marked")

    run.play(folder, script(), source=endless(fan))

    assert {each["change"] for each in run.alarms} <= {"updated"}
    record = StoredRecord(folder).record
    assert 3600 * record.running_h == pytest.approx(193 + 20, abs=6)
    assert (bool(record.sensors["de"].damage), bool(record.sensors["nde"].damage)) == (True, False)
    (state,) = read_baseline(folder / "baseline.json").states
    limits = state.limits()["de [m/s2]"]
    assert limits["acceleration up to 6.4 kHz"]["usual"] == pytest.approx(1.5, rel=0.02)


@pytest.mark.parametrize("release", RELEASES[:1])
def test_no_command_is_left_for_an_older_daemon_that_still_runs(fanwatch, stored):
    with claim(stored, owner(stored)):
        refused = fanwatch("alarms", "confirm", "unbalance", "--state", stored)
    assert (refused.code, "restart it" in refused.err) == (2, True)


def test_a_stored_backup_restores_with_its_journal_its_log_and_its_outbox(fanwatch, tmp_path):
    fanwatch("restore", Path(__file__).parent / "0.2.0" / "backup.zip", "--state", tmp_path)
    events = fanwatch("alarms", "export", "--state", tmp_path, "--json").json
    assert [(each["change"], each["note"]) for each in events] == [
        ("raised", None),
        ("confirmed", "Spall, 6 mm"),
        ("out_of_service", "Overhaul"),
    ]
    assert events[0]["forecast"]["likely_h"] == 240
    entries = fanwatch("log", "--state", tmp_path, "--json").json
    assert [(each["kind"], each["channel"]) for each in entries] == [
        ("out_of_service", None),
        ("greasing", "DE"),
    ]
    with closing(Journal(tmp_path, Config(), "live", ["mqtt"])) as journal:
        (entry,) = (each for each in read_log(tmp_path) if each.kind == "out_of_service")
        assert journal.recall("service_changed_s") == entry.utc_s
        assert journal.out_of_service and len(journal.outboxes["mqtt"]) == 3
