"""The signal and the baseline that a proof test starts from. Nothing in the state folder is changed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge.acquire.source import Item
from edge.analysis.job import Job, examine, learn_from
from edge.analysis.proof.loop import Loop, read_loop
from edge.analysis.proof.search import SizeSearch
from edge.analysis.proof.trials import Trials
from edge.config import Config
from edge.config.kinds import MACHINE_FAULTS
from edge.config.times import stamp
from edge.diagnose.baseline import Baseline
from edge.diagnose.frames import FrameReading
from edge.diagnose.record import FanRecord
from edge.errors import RecordingError, StateError
from edge.formats import Recording
from edge.records import M_S2_PER_UNIT, Block
from edge.store import baseline as stored
from edge.store import captures, journal_file, wear
from edge.store.balancing import LOG_KIND as BALANCING_RUN
from edge.store.daemon_state import daemon_state
from edge.store.folder import advice
from edge.store.maintenance import WORK, read_log

_BASELINE_REMARKS = {
    "none": ", which was learnt at another speed or duty",
    "learning": ", which is still being learnt",
}


@dataclass(frozen=True, slots=True)
class ProofTest:
    """`facts` say what was tested. `warnings` say why its result may not hold for the fan as it is now."""

    config: Config
    loop: Loop
    trials: Trials
    search: SizeSearch
    facts: dict[str, str]
    warnings: list[str]


def latest_capture(folder: Path) -> Path:
    """The newest capture of the running fan. An alarm's capture is not used, as its signal changes.

    Nor is one from before the last repair or trial weight, as the fan is no longer the same.
    """
    changes_s = [each.utc_s for each in read_log(folder) if each.kind in (*WORK, BALANCING_RUN)]
    for each in reversed(captures.listed(folder)):
        if each.kind in (captures.ROUTINE, captures.MANUAL) and each.utc_s >= int(max(changes_s, default=0)):
            with suppress(RecordingError):
                if captures.read_notes(each.path).rpm != 0:
                    return each.path
    raise StateError(
        f"{folder}: holds no capture of the running fan{' since the last work' * bool(changes_s)};"
        " give a recording, or run `fanwatch capture` first"
    )


def prepare_latest(job: Job, folder: Path) -> ProofTest:
    """A test of the daemon's latest capture."""
    try:
        test = prepare(latest_capture(folder), job, folder)
    except RecordingError as error:
        raise RecordingError(f"{error}. Run `fanwatch capture` while the fan runs steadily") from error
    return replace(test, warnings=[*_daemon_warnings(folder, job.config), *test.warnings])


def _daemon_warnings(folder: Path, config: Config) -> Iterator[str]:
    """What would keep an alarm from the control room now, although the analysis finds the fault."""
    if not daemon_state(folder):
        yield "No daemon answers, so the fan may not be watched now."
    if not (folder / journal_file.FILE).exists():
        return
    notes = journal_file.read_notes(folder)
    if (name := notes.get("config", {}).get("name", config.name)) != config.name:
        yield f"The daemon runs with the settings of {name}, but this test does not. Give its --config."
    if notes.get("out_of_service"):
        yield "The fan is out of service, so its alarms call nobody now."
    for alarm in journal_file.read_present(folder):
        if alarm.kind in MACHINE_FAULTS and any(each.state == "shelved" for each in alarm.by_channel):
            yield f"`{alarm.kind}` is shelved, so it may call nobody now."


def prepare(path: Path, job: Job, folder: Path | None) -> ProofTest:
    """The job's baseline is used if it has one, and otherwise the one in the state `folder`."""
    recording, config = job.open(path)
    if raw := [each.name for each in recording.stream.accelerometers if each.unit not in M_S2_PER_UNIT]:
        raise RecordingError(f"{path}: the unit of {', '.join(raw)} is not g or m/s2; give --unit")
    loop = read_loop(recording, config.analysis.frame_s)
    record, origin = _record(job, config, loop, folder)
    trials = Trials(config, loop, job.pipeline(loop.stream, config, None, record), job.model)
    _require_running(path, trials.reading)
    facts = {
        "Signal": _about(recording, loop),
        "Speed": f"{trials.reading.rpm:,.0f} rpm" if trials.reading.rpm else "not found, so taken as given",
        "Baseline": origin
        + _BASELINE_REMARKS.get(trials.reading.baseline, "") * bool(record.baseline.states),
        "Model": config.model.file or "none",
    }
    warnings = [
        f"This signal raises `{each.kind}` with nothing added, so only further alarms count."
        f" {each.findings[0].evidence}"
        for each in trials.alarms
    ]
    return ProofTest(config, loop, trials, SizeSearch(config, loop, trials), facts, warnings)


def _record(job: Job, config: Config, loop: Loop, folder: Path | None) -> tuple[FanRecord, str]:
    """The fan's record with its baseline, and words for where that baseline is from."""
    record = FanRecord()
    if job.baseline:
        record.baseline = job.baseline
        return record, "as given"
    if folder and (baseline := _stored_baseline(folder)).states:
        record = wear.StoredRecord(folder).record if (folder / wear.NAME).exists() else record
        record.baseline = baseline
        return record, f"the daemon's, in {folder}"
    if not config.analysis.learn_baseline:
        return record, "none"
    try:
        record.baseline = _learnt(job, config, loop)
    except RecordingError:
        return record, "none, as none is stored and this signal is not fit to learn one from"
    return record, "none is stored, so one was learnt from this signal, with the wide limits of the first day"


def _stored_baseline(folder: Path) -> Baseline:
    try:
        return stored.read_baseline(file) if (file := folder / stored.NAME).exists() else Baseline()
    except OSError as error:
        raise StateError(f"{folder}: {error.strerror}; {advice(folder)}") from error


def _learnt(job: Job, config: Config, loop: Loop) -> Baseline:
    count = max(loop.samples.shape[1], round(3 * config.analysis.frame_s * loop.stream.rate_hz))
    items: list[Item] = [*loop.values, Block(loop.stream, 0, loop.read(0, count))]
    return learn_from(
        lambda baseline: [examine(Path(), items, job.pipeline(loop.stream, config, baseline), config)]
    )


def _require_running(path: Path, reading: FrameReading) -> None:
    if reading.state in ("stopped", "changing"):
        what = "the fan is stopped" if reading.state == "stopped" else "the speed is changing"
        raise RecordingError(f"{path}: {what}; the proof test needs steady running")
    if reading.partly_stopped:
        raise RecordingError(f"{path}: a rotor is stopped; the proof test needs every rotor running")
    if any(each.checks and not each.markers for each in reading.levels):
        raise RecordingError(f"{path}: the speed is not known; give --rpm or machine.rpm")


def _about(recording: Recording, loop: Loop) -> str:
    start, rate_hz = recording.start, loop.stream.rate_hz
    when = f", recorded {stamp(start.utc_s)}" if start and start.utc_s else ""
    return f"{loop.samples.shape[1] / rate_hz:.1f} s of {recording.path} at {rate_hz:,.0f} Hz{when}"
