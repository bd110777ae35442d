"""What the reports for a period and for a batch of files say."""

import re
from contextlib import closing
from html import unescape

import numpy as np
import pytest

from edge.config import Config
from edge.records import AlarmChange, Finding, Forecast
from edge.store.archive import Archive
from edge.store.journal import Journal
from edge.store.trends import DAY_S
from edge.tags import Snapshot, blank, tags_for
from edge.web import period
from edge.web.past_alarms import read_alarms
from edge.web.references import Reference
from edge.web.rise import rise_period
from edge.web.trending import Trends
from tests.machines import Machine
from tests.web.desk import seconds

START_S, TAGS = 20_000 * DAY_S, tags_for(["DE"])
VELOCITY = next(tag for tag in TAGS if tag.name == "DE/velocity_mm_s")


def store(folder, times_s, values_at):
    Journal(folder, Config(), "live").close()
    nothing = blank(TAGS, 0, "bad").values
    rows = (nothing | {name: (value, "good") for name, value in values_at(at).items()} for at in times_s)
    with closing(Archive(folder, TAGS, 1e9)) as archive:
        archive.add_trends([Snapshot(START_S + at, row) for at, row in zip(times_s, rows, strict=True)])


def words_of(path):
    body = path.read_text("utf-8").partition("<body")[2]
    return unescape(re.sub(r"(<script.*?</script>|<[^>]+>|\s)+", " ", body, flags=re.DOTALL))


def day(rig, number):
    return str(np.datetime64(rig.history.now_s + number * DAY_S, "s"))


def test_a_period_is_reported_as_it_stood_at_its_end(rig, fanwatch, tmp_path):
    options = "--state", rig.folder, "--from", day(rig, -105), "--to", day(rig, -55)
    out = tmp_path / "period.html"
    assert fanwatch("history", "period", out, *options).code == 0
    text = words_of(out)
    assert re.search(r"UTC Defect on a bearing's inner race, at .*DE: severe\. .*plan a bearing change", text)
    assert re.search(r"Time watched 1,20[01] h, 100% Running, while watched 1,16\d h Starts 8 ", text)
    assert re.search(r"Inner race: 0\.004\d* to 0\.0[89]\d* g \(\+\d,\d+%\)", text)
    assert "Greased" in text and "shift: <i>ordered" in text
    assert "Bearing changed" not in text and "Outer race" not in text


def test_a_period_without_values_is_not_called_healthy(rig, fanwatch, tmp_path):
    options = "--state", rig.folder, "--from", "2001-01-01", "--to", "2001-02-01"
    out = tmp_path / "period.html"
    assert fanwatch("history", "period", out, *options).code == 0
    assert "not watched in this period" in words_of(out) and "No alarm was active" not in words_of(out)


@pytest.mark.parametrize("step_s", [5, 20])
def test_time_watched_leaves_out_outages_and_times_when_the_daemon_was_off(tmp_path, step_s):
    def values(at):
        state = None if 3600 <= at < 5400 else "stopped" if at >= 9000 else "steady"
        return {"daq_ok": state is not None, "state": state}

    store(tmp_path, [at for at in range(0, 4 * 3600, step_s) if not 6000 <= at < 7800], values)
    facts = period.sections(tmp_path, (START_S, START_S + 4 * 3600))[0].parts[-1]
    assert (facts["Time watched"], facts["Running, while watched"]) == ("3 h, 75%", "1.5 h")


def test_time_without_any_good_sensor_is_not_time_watched(tmp_path):
    def values(at):
        return {"daq_ok": True, "state": "unknown", "DE/sensor": "good" if at < 3600 else "flat"}

    store(tmp_path, range(0, 4 * 3600, 20), values)
    *said, facts = period.sections(tmp_path, (START_S, START_S + 4 * 3600))[0].parts
    assert facts["Time watched"] == "1 h, 25%" and "watched for only 25%" in said[-1].text


def test_a_period_says_for_how_long_faults_could_not_be_found(tmp_path):
    store(tmp_path, range(0, 4 * 3600, 60), lambda at: {"daq_ok": True, "state": "unknown"})
    with closing(Journal(tmp_path, Config(), "live")) as journal:
        findings = (Finding("unwatched", "unwatched", "physics", "No speed."),)
        for at, change in ((-3600, "raised"), (3 * 3600, "cleared")):
            journal.record(AlarmChange(0, "unwatched", change, 0, findings), START_S + at)
    *said, _ = period.sections(tmp_path, (START_S, START_S + 4 * 3600))[0].parts
    assert said[-1].text.startswith("For 3 h some faults could not have been found")


def test_a_failure_in_a_months_last_hour_is_the_bearings_end(tmp_path):
    times_s = [*range(0, 30 * DAY_S, 3600), *range(30 * DAY_S, 30 * DAY_S + 3600, 60)]
    levels = {False: 2, True: 13}
    store(tmp_path, times_s, lambda at: {"DE/sensor": "good", VELOCITY.name: levels[at > times_s[-30]]})
    (table,) = period.sections(tmp_path, (START_S, START_S + times_s[-1]))[1].parts
    assert table.rows[0][2] == "2 to 13 mm/s (+550%)"


def test_a_bearing_that_wore_and_was_changed_has_its_plot(rig):
    sections = period.sections(rig.folder, (rig.history.now_s - 110 * DAY_S, rig.history.now_s - DAY_S))
    worn, other = ([part.title for part in each.parts[:-1]] for each in sections[-2:])
    assert f"{rig.channel_names[0]}: Inner race" in worn and len(other) == 2


def test_a_knock_in_one_span_with_an_alarm_does_not_flatten_a_years_axis(rig):
    tags = [tag for tag in tags_for(rig.channel_names) if tag.title == "Velocity"]
    (figure,) = Trends(rig.folder).figures([tags], (rig.history.now_s - 366 * DAY_S, rig.history.now_s))
    assert 13 < figure.layout["yaxis"]["range"][1] < 18


def test_a_change_of_speed_is_not_reported_as_wear(tmp_path):
    def values(at):
        rpm = 1500 if at > 8 * DAY_S else 1000
        return {"rpm": rpm, "DE/sensor": "good", "DE/velocity_mm_s": 2 * (rpm / 1000) ** 2}

    store(tmp_path, range(0, 10 * DAY_S, 3600), values)
    (table,) = period.sections(tmp_path, (START_S, START_S + 10 * DAY_S))[1].parts
    assert table.rows[0][2] == "2 to 2 mm/s (+0%)"


@pytest.mark.parametrize("speeds", [(1000,) * 5 + (1500,) * 5, (1500,) * 3 + (0,), (990, 1200, 1500)])
def test_a_quarter_is_compared_at_a_speed_that_was_run(tmp_path, speeds):
    def values(at):
        rpm = speeds[at // 3600 % len(speeds)]
        level = 2 * (rpm / 1000) ** 2 * (1.5 if at > 60 * DAY_S else 1)
        return {"rpm": rpm, "DE/sensor": "good", "DE/velocity_mm_s": level}

    store(tmp_path, range(0, 91 * DAY_S, 3600), values)
    (table,) = period.sections(tmp_path, (START_S, START_S + 91 * DAY_S))[1].parts
    assert table.rows[0][2].endswith("(+50%)")
    assert any(f"of {rpm:,} rpm" in table.caption for rpm in speeds if rpm)


def test_the_one_severe_alarm_among_hundreds_of_its_kind_is_listed_counted_and_marked(tmp_path):
    store(tmp_path, range(0, 300 * 3600, 3600), lambda at: {"DE/sensor": "good", VELOCITY.name: 2})
    with closing(Journal(tmp_path, Config(), "live")) as journal:
        for hour in range(230):
            findings = (
                Finding("ball", "ball", "physics", "Seen.", "DE", "severe" if hour == 3 else "slight"),
            )
            for at, change in ((0, "raised"), (60, "cleared")):
                journal.record(AlarmChange(0, "ball", change, 0, findings), START_S + 3600 * hour + at)
    opening, *_, alarms, sensor = period.sections(tmp_path, (START_S, START_S + 300 * 3600))
    assert [row[2] for row in alarms.parts[0].rows].count("severe") == 1
    assert (alarms.parts[0].caption, opening.parts[-1]["Of them, faults"]) == ("The worst 200 of 230", 230)
    assert "severe" in sensor.parts[0].layout["annotations"][0]["hovertext"]
    assert len(read_alarms(tmp_path, (START_S, START_S + 300 * 3600))) == 201
    early = read_alarms(tmp_path, (START_S + 100, START_S + 2.5 * 3600))
    assert [alarm.began_s - START_S for alarm in early] == [7200, 3600]


def test_a_period_has_the_forecast_of_its_end_and_not_that_of_the_last_change(tmp_path):
    store(tmp_path, range(0, 3601, 10), lambda at: {"DE/soonest_h": 9 - at / 600, "DE/likely_h": 20})
    with closing(Journal(tmp_path, Config(), "live")) as journal:
        forecast = Forecast(9, 30, "envelope_g", 5, 1, 2)
        findings = (Finding("ball", "ball", "physics", "Seen.", "DE", "slight", forecast=forecast),)
        journal.record(AlarmChange(0, "ball", "raised", 0, findings), START_S)
    summary = period.sections(tmp_path, (START_S, START_S + 3600))[0].parts[0]
    assert "after 3 h of running (more likely 20 h)" in summary.text


def analysed(fanwatch, folder, faults, *more):
    """The words of the report on files of those names, each with impacts of that size."""
    for seed, (name, size_g) in enumerate(faults.items()):
        np.save(folder / f"{name}.npy", Machine(seconds=1, seed=seed).impacts(3.585, size_g).samples)
    options = "--rate", 12_800, "--unit", "g", "--rpm", 1480, "--bearing", 6205, *more
    assert fanwatch("analyze", folder, *options, "--report", folder / "r.html").code == 0
    return words_of(folder / "r.html")


@pytest.mark.parametrize(("stem", "more"), [("fan", ()), ("north", ("--separate",))])
def test_files_of_different_machines_are_judged_each_alone(fanwatch, tmp_path, stem, more):
    text = analysed(fanwatch, tmp_path, {f"{stem}1": 0.5, f"{stem}2": 0, f"{stem}3": 0}, *more)
    assert f"Worst: {stem}1.npy" in text and "1 with a fault, 2 healthy" in text and "history" not in text


def test_a_history_says_that_it_is_one_and_does_not_excuse_an_earlier_file(fanwatch, tmp_path):
    for number, mm_s in enumerate((30, 0, 0)):
        np.save(tmp_path / f"north{number}.npy", Machine(seconds=1, seed=number).lines({1: mm_s}).samples)
    top = analysed(fanwatch, tmp_path, {}, "--every", 600).partition("Status")[0]
    assert "3 files were taken as one machine's history" in top and "--separate" in top
    assert "north0.npy" in top and "Nothing needs to be done" not in top


def test_a_healthy_history_needs_nothing_although_its_first_files_were_not_assessed(fanwatch, tmp_path):
    text = analysed(fanwatch, tmp_path, {f"{n:02}": 0 for n in range(14)}, "--every", 3600)
    assert "Nothing needs to be done. Latest: 13.npy" in text


def test_a_long_history_says_when_its_fault_began_and_details_only_a_few_files(fanwatch, tmp_path):
    text = analysed(fanwatch, tmp_path, {f"{n:02}": 0.5 * (n >= 10) for n in range(16)}, "--every", 3600)
    assert "The first fault was found in file 11 (10.npy), after 10 h: outer race" in text
    assert 2 <= text.count("Length, s") <= 4


@pytest.mark.parametrize("rise_s", [180, 4 * 3600, 5 * DAY_S])
def test_the_span_of_the_evidence_fits_the_rise(tmp_path, rise_s):
    times_s = sorted({*range(-30 * DAY_S, 0, 3600), *range(-6 * 3600, 0, 60), *range(-600, 1, 5)})
    store(tmp_path, times_s, lambda at: {VELOCITY.name: np.interp(at, (-rise_s, 0), (2, 13))})
    from_s, _ = rise_period(Trends(tmp_path), VELOCITY.name, START_S, START_S)
    assert 0.7 * rise_s <= START_S - from_s <= 6 * rise_s


def test_the_span_fits_a_value_that_is_younger_than_the_other_trends(tmp_path):
    times_s = [*range(-30 * DAY_S, -60, 3600), *range(-60, 1)]
    store(tmp_path, times_s, lambda at: {VELOCITY.name: None if at < -60 else 2 if at < -9 else 13, "rpm": 9})
    assert rise_period(Trends(tmp_path), VELOCITY.name, START_S, START_S)[0] == START_S - 600


def test_a_trend_has_its_limits_baseline_and_forecast(tmp_path):
    store(tmp_path, range(0, 10 * DAY_S + 1, 3600), lambda at: {VELOCITY.name: 2 + at / DAY_S / 5})
    now_s, forecast = START_S + 10 * DAY_S, Forecast(24, 72, "velocity_mm_s", 60, 4, 9)
    reference = Reference(
        {VELOCITY.name: (4.5, 7.1, 9)}, {VELOCITY.name: 2}, {VELOCITY.name: forecast}, now_s
    )
    (figure,) = Trends(tmp_path, reference).figures([[VELOCITY]], (START_S, now_s), trim=True)
    assert {"baseline: 2", "C, alarm: 7.1"} <= {label["text"] for label in figure.layout["annotations"]}
    ends_h = {trace["name"]: (seconds(trace["x"][-1]) - now_s) / 3600 for trace in figure.data}
    assert (ends_h["Soonest forecast"], ends_h["Likely forecast"]) == (24, 72)
    assert seconds(figure.layout["xaxis"]["range"][1]) == now_s + 72 * 3600
    assert "may be severe after 24 h of running" in figure.note


def test_a_snapshot_is_plotted_with_the_depths_that_its_history_quotes(fanwatch, tmp_path):
    machines = [Machine(seconds=1, seed=seed).impacts(3.585, 0.3) for seed in range(3)]
    for number, machine in enumerate([*machines, Machine(seconds=1, noise_g=0.3)]):
        np.save(tmp_path / f"{number}.npy", machine.samples)
    options = "--rate", 12_800, "--unit", "g", "--rpm", 1480, "--bearing", 6205
    fanwatch("analyze", tmp_path, *options, "--report", out := tmp_path / "r.html")
    sections = re.findall(r'<section id="file-\d">(.*?)</section>', out.read_text("utf-8"), re.DOTALL)
    assert len(sections) == 4
    for text in sections:
        quoted, drawn = (
            re.search(rf"{lead}(\d\.\d+)", text)[1] for lead in ("have depths ", r"Found: .*?: ")
        )
        assert float(drawn) == pytest.approx(float(quoted), abs=0.0101)


def test_a_batch_is_ranked_linked_and_says_what_it_left_out(cwru, fanwatch, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.analysis.report.MOST_WORST", 1)
    files = [cwru / f"{number}.mat" for number in (97, 105, 106, 107, 130)]
    results = fanwatch(
        "analyze", *files, "--bearing", 6205, "--json", "--report", out := tmp_path / "r.html"
    ).json
    html, text = out.read_text("utf-8"), words_of(out)
    ranked = [int(number) - 1 for number in re.findall(r'<td[^>]*><a href="#file-(\d)"', html)]
    severities = [
        ["slight", "marked", "severe"].index(results[n]["findings"][0]["severity"]) for n in ranked[:-1]
    ]
    assert severities == sorted(severities, reverse=True) and ranked[-1] == 0
    assert re.search(r"Plotted \d \S+ fault .* 1 \S+97.mat healthy", text)
    sections = dict(re.findall(r'<section id="file-(\d)">(.*?)</section>', html, re.DOTALL))
    assert len(sections) == 5 and "<figure" in sections[str(ranked[0] + 1)]
    left_out = sum("<figure" not in section for section in sections.values())
    assert f"They are left out for {left_out} files" in text
    assert re.search(r"UTC [^.]+, at \w+[^.]*: (slight|marked|severe)\. ", text[:300])
    assert "plan a bearing change" in sections["2"]
