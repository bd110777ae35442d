"""Results as a self-contained report: the worst first, each with what to do and its evidence."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.analysis.history_report import earlier_fault, history_parts, key_files, trend_marks
from edge.analysis.recordings import Job, analyze
from edge.analysis.resonances import sweeps_until
from edge.analysis.result import FINDINGS_HEADER, LEVELS_HEADER, Result, is_one_history
from edge.analysis.snapshots import ONE_MACHINE
from edge.diagnose.checks import LEGEND
from edge.store.captures import Average
from edge.tags import CHANNEL_TAGS, HEADLINE_NUMBERS, level_values
from edge.web import plots, signals
from edge.web.checks import checks_table
from edge.web.figure import Curve, Figure
from edge.web.parts import Abnormal, Cell, Link, Part, Section, Summary, Table
from edge.web.report import write_report
from edge.web.resonances import recorded_parts
from edge.web.signals import MarkedLines, Signal
from edge.web.wording import unit_of
from edge.wording import words

MOST_DETAILED, MOST_WORST, MOST_PLOTTED = 200, 8, 12
MOST_CHANNELS, MOST_CHANNELS_IN_A_BATCH = 4, 2


def write_analysis(path: Path, results: Sequence[Result], job: Job) -> None:
    """Write the report. Files are identified by their index, because one may have been given twice."""
    ranked = sorted(range(len(results)), key=lambda number: _badness(results[number]), reverse=True)
    detailed = [number for number in ranked if results[number].levels][:MOST_DETAILED]
    plotted = _to_plot(results, detailed)
    if is_long_history := is_one_history(results) and len(results) > MOST_PLOTTED:
        detailed = plotted = key_files(results)
    channels = (
        MOST_CHANNELS if len(plotted) <= MOST_CHANNELS and not is_long_history else MOST_CHANNELS_IN_A_BATCH
    )
    sections = [
        Section(
            str(results[number].path),
            [
                *_details(results[number]),
                *recorded_parts(sweeps_until(results[number], results), channels * (number in plotted)),
                *(_figures(results[number], job, channels) if number in plotted else ()),
            ],
            f"file-{number + 1}",
        )
        for number in detailed
    ]
    files: list[Part] = [*_left_out(results, detailed, plotted), _ranking(results, ranked, detailed, plotted)]
    if is_one_history(results):
        parts = [*history_parts(results, detailed), *_trends(results), *([] if is_long_history else files)]
        sections.insert(0, Section("", [*_summaries(results, ranked), *parts]))
    elif len(results) > 1 or not detailed:
        sections.insert(0, Section("", [*_summaries(results, ranked), *files, *_trends(results)]))
    write_report(path, "Vibration analysis", sections)


def _badness(result: Result) -> tuple[bool, int, float, bool]:
    """The sort key: faults by urgency and then by level, then files not assessed, then healthy ones."""
    urgency = result.worst_first[0].rank[0] if result.diagnoses else 0
    level = (
        (result.highest("acceleration_g") or result.diagnoses[0].first.strength) if result.diagnoses else 0
    )
    return bool(result.diagnoses), urgency, level, result.status != "healthy"


def _to_plot(results: Sequence[Result], detailed: Sequence[int]) -> list[int]:
    """The worst, then the worst of each other fault, then the last, which is the present in a trend."""
    worst_of = {results[n].diagnoses[0].first.kind: n for n in reversed(detailed) if results[n].diagnoses}
    others = [*sorted(worst_of.values(), key=detailed.index), *sorted(detailed)[-1:]]
    return list(dict.fromkeys([*detailed[:MOST_WORST], *others]))[:MOST_PLOTTED]


def _summaries(results: Sequence[Result], ranked: Sequence[int]) -> Iterator[Part]:
    count = {status: sum(each.status == status for each in results) for status in ("fault", "healthy")}
    unknown = len(results) - sum(count.values())
    if is_one_history(results):  # an earlier snapshot's advice and forecast are out of date
        last = [each for each in results if not each.refused][-1]
        earlier = None if last.diagnoses else earlier_fault(results)
        verdicts = (
            [earlier] if earlier and last.status == "healthy" else filter(None, [*_verdicts(last), earlier])
        )
        yield from (Summary(f"{each.text} Latest: {last.path.name}", each.abnormal) for each in verdicts)
    elif (worst := results[ranked[0]]).diagnoses:
        link = Link(f"Worst: {worst.path.name}", f"#file-{ranked[0] + 1}")
        yield Summary(next(_verdicts(worst)).text, abnormal=True, link=link)
    yield Summary(
        f"{len(results)} files: {count['fault']} with a fault, {count['healthy']} healthy,"
        f" {unknown} not assessed."
    )
    if snapshots := sum(each.history is not None for each in results):
        yield f"{snapshots} files were {ONE_MACHINE}."


def _left_out(results: Sequence[Result], detailed: Sequence[int], plotted: Sequence[int]) -> Iterator[str]:
    readable = sum(bool(each.levels) for each in results)
    if len(plotted) < readable:
        faults = sum(bool(each.diagnoses) for number, each in enumerate(results) if number not in plotted)
        yield (
            f"Plots are shown for {len(plotted)} files: the {MOST_WORST} worst, the worst of each other fault"
            f" and the last. They are left out for {readable - len(plotted)} files, {faults} of them with a"
            " fault. To plot one of those, run `fanwatch analyze FILE --report OUT.html` on it."
        )
    if len(detailed) < readable:
        yield f"Only the {len(detailed)} worst files have a section of their own."


def _ranking(
    results: Sequence[Result], ranked: Sequence[int], detailed: Sequence[int], plotted: Sequence[int]
) -> Table:
    def row(number: int) -> list[Cell]:
        result = results[number]
        return [
            number + 1,
            Link(str(result.path), f"#file-{number + 1}") if number in detailed else str(result.path),
            Abnormal(result.status) if result.diagnoses else words(result.status),
            next((each.severity for each in result.worst_first), None),
            result.highest("acceleration_g"),
            result.summary,
            "yes" if number in plotted else "no",
        ]

    header = "No.", "File", "Status", "Severity", "g RMS", "Finding or reason", "Plotted"
    return Table(header, [row(number) for number in ranked], "Worst first: by urgency, then by acceleration")


def _trends(results: Sequence[Result]) -> Iterator[Figure]:
    growing = {each.forecast.indicator for result in results[-1:] for each in result.levels if each.forecast}
    timed = is_one_history(results) and all(each.running_h is not None for each in results if each.levels)
    marks = trend_marks(results, timed) if is_one_history(results) else []
    rows = [
        ((result.running_h or 0) if timed else number, levels.channel, level_values(levels))
        for number, result in enumerate(results, 1)
        for levels in result.levels
    ]
    for tag in (tag for tag in CHANNEL_TAGS if tag in HEADLINE_NUMBERS or tag.name in growing):
        series: dict[str, dict[float, float]] = {}
        for at, channel, values in rows:
            if isinstance(value := values.get(tag.name), float):
                series.setdefault(channel, {})[at] = value
        if any(len(points) > 2 for points in series.values()):
            curves = [Curve(name, list(points), list(points.values())) for name, points in series.items()]
            axis = "Hours since the first file" if timed else "No. of the file"
            yield plots.lines(
                tag.title, axis, unit_of(tag), curves, marks=marks, points=len(results) < 100, from_zero=True
            )


def _verdicts(result: Result) -> Iterator[Summary]:
    for each in result.worst_first:
        yield Summary(each.summary, abnormal=True)
    if result.status == "healthy":
        advice = (
            "Record it again soon: see what to watch, below."
            if result.to_watch
            else "Nothing needs to be done."
        )
        yield Summary(f"No fault was found. {advice}")
    elif not result.diagnoses:
        yield Summary(
            f"Not assessed, so do not take it for healthy. The reason: {result.doubt}", abnormal=True
        )


def _details(result: Result) -> list[Part]:
    facts: dict[str, Cell] = {
        "Status": words(result.status),
        "Speed, rpm": result.rpm,
        "Length, s": result.seconds,
    }
    tables = [Table(FINDINGS_HEADER, list(result.finding_rows()))] if result.diagnoses else []
    tables.append(Table(LEVELS_HEADER, list(result.level_rows())))
    remarks = {"To watch": result.to_watch, "Not assessed": result.not_assessed, "Note": result.notes}
    sentences = (f"{heading}: {each.rstrip('.')}." for heading, own in remarks.items() for each in own)
    scope = (f"{line[0].upper()}{line[1:]}." for line in result.scope_lines)
    checks = [checks_table(each, result.checks_title(channel)) for channel, each in result.checks.items()]
    return [*_verdicts(result), facts, *tables, *sentences, *scope, *[LEGEND] * bool(checks), *checks]


def _figures(result: Result, job: Job, most_channels: int) -> Iterator[str | Figure]:
    """The plots of one file. It is read again, so that a batch does not need to keep samples."""
    if not (reading := analyze(result.path, job, keep_frame=True).shown):
        return
    frame, found = reading.frame, [finding for each in result.diagnoses for finding in each.findings]
    suspects = [finding.channel for finding in found]
    channels = list(zip(frame.stream.accelerometers, frame.samples, reading.levels, strict=True))
    channels.sort(key=lambda each: [*suspects, each[0].name].index(each[0].name))
    for channel, samples, levels in channels[:most_channels]:
        lines = [line for finding in found if finding.channel == channel.name for line in finding.lines]
        yield f"{channel.name}, in the frame that ends at {frame.end_s:.1f} s:"
        signal = Signal(samples, frame.stream.rate_hz, channel.unit)
        quoted = result.averaged.get(channel.name)
        averaged = Average.of(quoted.unpacked()) if quoted else None
        yield from signals.channel_figures(signal, MarkedLines(levels.markers, lines, averaged))
    if rest := [channel.name for channel, _, _ in channels[most_channels:]]:
        yield f"Not plotted: {', '.join(rest)}. Choose them with --channels."
    if frame.entropy is not None:
        yield signals.entropy(frame.entropy.tolist(), [each.tolist() for each in reading.entropy_band or ()])
