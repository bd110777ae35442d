import numpy as np
import pytest
from pydantic import ValidationError

from edge.alarms.summary import summarise
from edge.config import Config
from edge.config.bands import band_tag_names
from edge.daemon.reload import ConfigFile
from edge.status import Status
from edge.tags import snapshot, tags_for
from hwsim.surroundings import tone_g
from tests.runs import LEARNT_S, RATE_HZ, Run

PUMP = {
    "name": "pump 1.5",
    "channel": "de",
    "hz": [80, 90],
    "limits": [1, 2],
    "advice": "Ring {pumps} & <b>.",
}
WHINE = {"name": "whine", "channel": "DE", "hz": [2990, 3010], "quantity": "acceleration", "limits": [0.1, 1]}
KNOWN = {"name": "pump", "channel": "DE", "hz": [80, 90], "harmless_up_to": 5}


def add(run, signal):
    """`signal` gives the first sensor's acceleration at each time."""
    run.spoil = lambda x: x + np.outer([1, 0], signal(run.time_s + np.arange(RATE_HZ) / RATE_HZ))
    return run


def tones(run, pump_mm_s=0, whine_g=0, pump_hz=85):
    def sine(hz, times_s):
        return np.sin(2 * np.pi * hz * times_s)

    return add(
        run, lambda t: tone_g(pump_mm_s, pump_hz) * sine(pump_hz, t) + whine_g * 2**0.5 * sine(3000, t)
    )


def published(run):
    tags = tags_for(["DE"], band_tag_names(run.config.bands, ["DE"]))
    return snapshot(Status(0, frame=run.frames[-1]), tags).values


def test_each_quantity_is_published_as_an_rms_in_its_unit():
    beat = WHINE | {"name": "beat", "quantity": "envelope", "hz": [35, 39]}
    once = {"name": "1×", "channel": "DE", "orders": [0.99, 1.01], "limits": [5, 9]}
    run = add(
        Run(bands=[PUMP, WHINE, beat, once]),
        lambda t: (
            tone_g(3, 85) * np.sin(170 * np.pi * t)
            + (1 + 0.5 * np.sin(74 * np.pi * t)) * np.sin(6000 * np.pi * t)
        ),
    ).go(6)
    wanted = {"pump 1.5_mm_s": 3, "whine_g": 0.707, "beat_g": 0.354, "1×_mm_s": run.levels().order1_mm_s}
    for name, level in wanted.items():
        assert published(run)[f"DE/band_{name}"] == (pytest.approx(level, rel=0.03), "good")


def test_with_no_baseline_each_band_on_a_sensor_alarms_worsens_and_clears_by_itself():
    run = tones(Run(bands=[PUMP, WHINE]), 1.3).go(10)
    assert summarise("band", run.changes[-1].findings).endswith(
        "(pump 1.5), at DE: marked. Ring {pumps} & <b>."
    )
    assert tones(run, 1.3, 0.2).go(10).changes[-1].change == "worsened"
    tones(run, 2.4, 0.2).go(10)
    assert [each.severity for each in run.changes[-1].findings] == ["severe", "marked"]
    assert "Ring {pumps} & <b>. Follow the site's" in summarise("band", run.changes[-1].findings)
    assert [each.band for each in tones(run, 0.5, 0.2).go(12).changes[-1].findings] == ["band_whine_g"]
    assert tones(run).go(12).alarms == [("band", "raised"), ("band", "cleared")]


def test_an_alarm_outlasts_a_restart_and_goes_with_its_row():
    run = tones(Run(bands=[PUMP, WHINE]), 1.3, 0.2).go(10)
    run.config = Run(bands=[WHINE]).config
    assert [each.band for each in run.restart().go(12).changes[-1].findings] == ["band_whine_g"]
    run.config = Run().config
    assert not run.restart().go(12).active


def test_a_band_takes_the_place_of_an_anomaly_but_not_of_a_named_fault():
    once = {"name": "1×", "channel": "DE", "orders": [0.9, 1.1], "limits": [3, 9]}
    run = tones(Run(bands=[PUMP, once]), 4.8)
    assert run.go(34).active == {"band"}
    run.fan.set_fault("unbalance", 0.7)
    assert "unbalance" in run.go(10).active


def test_a_known_tone_is_harmless_up_to_its_level():
    assert tones(Run(), 4.8).go(34).active == {"anomaly"}
    run = tones(Run(bands=[KNOWN]), 4.8)
    assert not run.go(34).alarms
    assert tones(run, 5.5).go(10).active == {"band"}


@pytest.mark.parametrize("hz", [16, 85])
def test_a_known_tone_is_no_change_from_the_baseline_and_hides_no_damage(hz):
    whine = WHINE | {"limits": None, "harmless_up_to": 1}
    run = Run(learns=True, bands=[KNOWN | {"hz": [hz - 1, hz + 1]}, whine])
    tones(run, 0.5, 0, hz).go(LEARNT_S)
    assert not tones(run, 4.5, 0.6, hz).go(34).alarms
    run.fan.set_fault("outer_race", 2)
    assert run.go(12).active == {"outer_race"}


def test_a_known_tone_never_removes_the_velocity_alarms():
    run = tones(Run(bands=[KNOWN | {"harmless_up_to": 50}]), 12)
    assert run.go(34).active == {"velocity", "velocity_shutdown"}


def test_a_blow_raises_no_band():
    noise = WHINE | {"hz": [1000, 5000], "limits": [0.15, 1]}
    run = Run(bands=[noise]).go(6)
    for _ in range(6):
        run.fan.knock(100)
        run.go(1)
    assert run.levels().bands["band_whine_g"] > 0.15 and not run.go(8).alarms


def test_a_band_that_cannot_be_measured_is_bad_and_not_assessed():
    run = Run(bands=[WHINE | {"hz": [7000, 8000]}]).go(6)
    assert published(run)["DE/band_whine_g"] == (None, "bad")
    assert any("the band whine on DE" in gap for gap in run.frames[-1].not_assessed)
    elsewhere = Run(bands=[WHINE | {"channel": "FE"}], channels=[]).go(6)
    assert any("no channel is named FE" in gap for gap in elsewhere.frames[-1].not_assessed)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"orders": [1, 2]}], "either hz or orders"),
        ([{"hz": [90, 80]}], "hz must rise"),
        ([{"limits": [2, 1]}], "limits must rise"),
        ([{"limits": None}], "either limits"),
        ([{"limits": None, "harmless_up_to": 1, "quantity": "envelope"}], "could hide"),
        ([{"channel": "FE"}], "not one of the channels DE"),
        ([{"advice": "\x1b[2J"}], "no control characters"),
        ([{"name": "a/b"}], "would break a topic"),
        ([{}, {"name": "Pump 1,5"}], "need different names"),
        ([{"modbus_address": 5000}, {"name": "b", "modbus_address": 5000}], "two bands have"),
    ],
)
def test_a_row_that_makes_no_sense_is_refused(rows, cause):
    with pytest.raises(ValidationError, match=cause):
        Config(channels=[{"name": "DE"}], bands=[PUMP | row for row in rows])


def test_a_reload_may_change_or_remove_a_band_but_not_add_one(tmp_path):
    row = '[[bands]]\nname = "{}"\nchannel = "DE"\nhz = [80, 90]\nlimits = [{}, 9]\n'
    (path := tmp_path / "fan.toml").write_text(row.format("pump", 1))
    file, applied = ConfigFile(path), []
    for text in (row.format("pump", 2), "", row.format("other", 1)):
        path.write_text(text)
        file.request_reload()
        file.poll(Config(), applied.append)
    assert [[band.limits for band in each.bands] for each in applied] == [[(2, 9)], []]
    assert "needs a restart" in file.problem


def test_a_band_does_not_clear_on_a_fan_too_slow_to_show_it():
    run = tones(Run(bands=[PUMP]), pump_mm_s=1.5).go(14)
    assert run.active == {"band"}
    run.fan.set_speed(0.6 * run.fan.design.rpm, 2)
    assert tones(run).go(24).active == {"band"}
    run.fan.set_speed(run.fan.design.rpm, 2)
    assert not run.go(24).active
