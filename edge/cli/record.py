"""`fanwatch record`: a labelled TDMS recording from the DAQ."""

from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import print_json
from edge.config.labels import usual_label
from edge.errors import ConfigError, RecordingError

app = Typer()

SHORTEST_S, LONGEST_S = 0.1, 86_400

Label = Annotated[str | None, Option(help="The machine's health: normal, a fault, or your own word.")]
Severity = Annotated[str | None, Option(help="The size of that fault, in your own words.")]
Condition = Annotated[
    str | None, Option(help="The speed or load, in your own words. `evaluate` can split by it.")
]


@app.command()
def record(
    path: Annotated[Path, Argument(metavar="OUT.tdms", help="The file to make. None is overwritten.")],
    config_file: options.RequiredConfigFile,
    seconds: Annotated[float, Option(help="How long to record. Ctrl-C ends it sooner.")] = 10,
    label: Label = None,
    severity: Severity = None,
    condition: Condition = None,
    rpm: options.Rpm = None,
    as_json: options.Json = False,
) -> None:
    """Record the rig's channels to a TDMS file for `replay`, `analyze`, `train` and NI's tools."""
    from contextlib import closing
    from dataclasses import replace

    from edge.cli.live import open_rig
    from edge.config import override
    from edge.daemon.sampling import SourceLostError, sample
    from edge.daemon.signals import stop_on_signal
    from edge.diagnose.sensors import SensorCheck
    from edge.features import settling
    from edge.formats.tdms_writer import writing_tdms

    if not SHORTEST_S <= seconds <= LONGEST_S:
        raise ConfigError(f"--seconds {seconds:g}: give from {SHORTEST_S} to {LONGEST_S:,}")
    config, source = open_rig(config_file)
    rpm = override(config, machine={"rpm": rpm}).machine.rpm
    _refuse_early(path)
    about = {**labelling(label, severity, condition), "machine": config.name, **source.properties}
    sensors, warnings, written = SensorCheck(), set[str](), 0
    with stop_on_signal() as stop, closing(sample(source, seconds, stop)) as blocks:
        if (first := next(blocks, None)) is None:
            raise RecordingError(f"{path}: stopped before the first sample, so no file was made")
        stream, size = replace(first.stream, rpm=rpm), first.samples.shape[1]
        start_utc = datetime.now(UTC) - timedelta(seconds=size / stream.rate_hz)
        offsets = settling.Settling(stream)
        try:
            with writing_tdms(path, stream, start_utc, about) as writer:
                for block in chain([first], blocks):
                    writer.write(block)
                    offsets.push(block)
                    written, end = written + block.samples.shape[1], block.end
                    if block.samples.shape[1] == size:
                        signals = block.samples[stream.rows("acceleration")]
                        reading = sensors.check(signals, stream, block.end_s, block.flags)
                        warnings |= {each.evidence for each in reading.channels if not each.trusted}
                        warnings |= {"Every channel is quiet."} if reading.all_quiet else set()
        except SourceLostError as lost:
            raise RecordingError(
                f"{path}: keeps the first {written / stream.rate_hz:.1f} s; then {lost}"
            ) from None
    for result in source.check(delivered=True):
        if result.check == "daq" and result.verdict != "ok":
            warnings.add(f"The input is in doubt: {result.detail}; {result.advice}.")
    if ramps := offsets.ramps():
        warnings.add(f"Not settled: {settling.describe(ramps)}. Raise daq.settle_s, and record again.")
    if lost_samples := end - first.start - written:
        warnings.add(f"{lost_samples / stream.rate_hz:.2f} s were lost, and are stored as a gap.")
    if missing := round(seconds * stream.rate_hz) - (end - first.start):
        warnings.add(f"The last {missing / stream.rate_hz:.2f} s were not recorded.")
    if as_json:
        fields = {"rate_hz": stream.rate_hz, "samples": written, "label": label, "warnings": sorted(warnings)}
        print_json({"file": str(path)} | fields)
    else:
        print(
            f"{path}: {written / stream.rate_hz:.1f} s at {stream.rate_hz:g} Hz",
            *sorted(warnings),
            sep="\n  ",
        )


def labelling(label: str | None, severity: str | None, condition: str | None) -> dict[str, str]:
    """A labelled file's properties. What `train` would refuse later is refused now."""
    from edge.train.manifest import make_entry

    given = {"label": label, "severity": severity, "condition": condition}
    make_entry("the options", {"file": "-", **given})
    if label and usual_label(label) == "unknown":
        raise ConfigError("--label unknown: a model says that of what it never met; choose another word")
    return {name: word for name, word in given.items() if word}


def _refuse_early(path: Path) -> None:
    """Refuse a bad request at once, before the user has waited for the sensors to settle."""
    try:
        path.touch(exist_ok=False)
        path.unlink()
    except OSError as error:
        advice = "make its folder first" if isinstance(error, FileNotFoundError) else "choose another name"
        raise RecordingError(f"{path}: cannot be made: {error.strerror}; {advice}") from None
