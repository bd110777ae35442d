"""Results as a self-contained report, with the evidence plotted."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.analysis.recordings import Job, analyze
from edge.analysis.result import FINDINGS_HEADER, LEVELS_HEADER, Result
from edge.web import plots, signals
from edge.web.plots import Curve
from edge.web.report import Abnormal, Section, Table, write_report

MOST_PLOTTED = 8
MOST_CHANNELS = 4


def write_analysis(path: Path, results: Sequence[Result], job: Job) -> None:
    """Of many files, the first with each fault and the last are plotted."""
    readable = [result for result in results if result.levels]
    plotted = readable
    if len(readable) > MOST_PLOTTED:
        firsts = {r.diagnoses[0].first.kind: r.path for r in reversed(readable) if r.diagnoses}
        plotted = [r for r in readable[:-1] if r.path in firsts.values()][: MOST_PLOTTED - 1] + readable[-1:]
    sections = [_overview(results, readable), *(_recording(result, job) for result in plotted)]
    write_report(path, "Vibration analysis", sections)


def _overview(results: Sequence[Result], readable: Sequence[Result]) -> Section:
    rows = [
        [number, str(r.path), Abnormal(r.status) if r.diagnoses else r.status.replace("_", " "), r.summary]
        for number, r in enumerate(results, 1)
    ]
    trends = []
    for field, title in (
        ("velocity_mm_s", "Velocity, mm/s RMS"),
        ("acceleration_g", "Acceleration, g RMS"),
        ("kurtosis", "Kurtosis"),
    ):
        series: dict[str, dict[int, float]] = {}
        for number, result in enumerate(results, 1):
            for levels in result.levels:
                if (value := getattr(levels, field)) is not None:
                    series.setdefault(levels.channel, {})[number] = value
        if series and len(readable) > 2:
            curves = [Curve(name, list(points), list(points.values())) for name, points in series.items()]
            trends.append(plots.lines(title, "File", title, curves, points=True, from_zero=True))
    return Section("Recordings", [*trends, Table(["", "File", "Status", "Finding or reason"], rows)])


def _recording(result: Result, job: Job) -> Section:
    facts = {"Status": result.status.replace("_", " "), "Speed, rpm": result.rpm, "Length, s": result.seconds}
    tables = [Table(FINDINGS_HEADER, list(result.finding_rows()))] if result.diagnoses else []
    tables.append(Table(LEVELS_HEADER, list(result.level_rows())))
    gaps = [f"Not assessed: {gap}." for gap in result.not_assessed]
    return Section(str(result.path), [facts, *tables, *gaps, *_figures(result, job)])


def _figures(result: Result, job: Job) -> Iterator[str | plots.Figure]:
    """The file is read again, so that a batch need keep no samples."""
    if not (reading := analyze(result.path, job, keep_frame=True).shown):
        return
    frame, kinds = reading.frame, {each.first.kind for each in result.diagnoses}
    found = [f for said in reading.assessments for f in said.findings if f.kind in kinds]
    channels = zip(frame.stream.accelerometers, frame.samples, reading.levels, strict=True)
    suspects_first = sorted(channels, key=lambda each: all(f.channel != each[0].name for f in found))
    for channel, samples, levels in suspects_first[:MOST_CHANNELS]:
        lines = [line for finding in found if finding.channel == channel.name for line in finding.lines]
        yield f"{channel.name}, in the frame that ends at {frame.end_s:.1f} s:"
        yield from signals.channel_figures(samples, frame.stream.rate_hz, channel.unit, levels.markers, lines)
    if frame.entropy is not None:
        yield signals.entropy(frame.entropy.tolist(), [each.tolist() for each in reading.entropy_band or ()])
