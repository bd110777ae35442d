"""The outcomes of a proof test in words: a table for the terminal, and a sheet for the commissioning file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.analysis.proof.faults import ADDED_FAULTS
from edge.analysis.proof.prepare import ProofTest
from edge.analysis.proof.search import STEP, Outcome
from edge.diagnose.limits import limits_of
from edge.web.report import Abnormal, Cell, Part, Section, Summary, Table, write_report

HEADER = ("fault", "smallest", "after s", "called", "limit", "at the limit")
METHOD = (
    "Each fault was simulated and added to the fan's own signal, at one housing at a time. A copy of the"
    " analysis then judged the sum. A size is the RMS of what was added, and is found within"
    f" {STEP - 1:.0%}. The time is from a sudden start of the fault to the first alarm.",
    "Races, balls, unbalance, misalignment and looseness were compared with real recordings. Most real ones"
    " alarmed at between half and twice the simulated size. The manual has the figures.",
    "This does not test how well a sensor is mounted or calibrated, nor the path of an alarm to the control"
    " room. Compare each sensor with a handheld meter, and use `fanwatch alarms test`.",
)


def verdict(outcomes: Sequence[Outcome]) -> str:
    if missed := [each for each in outcomes if each.missed]:
        return f"Failed. {len(missed)} of {len(outcomes)} faults would be missed at the alarm limit."
    return f"Passed. All {len(outcomes)} faults raise an alarm by the alarm limit."


def tables(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, list[list[Cell]]]]:
    """For each housing, its sensors' names and its rows under `HEADER`."""
    for channels in dict.fromkeys(each.case.channels for each in outcomes):
        yield ", ".join(channels), [_row(each) for each in outcomes if each.case.channels == channels]


def remarks(test: ProofTest, outcomes: Sequence[Outcome]) -> Iterator[str]:
    """What would let each fault be seen or named, and what was not tried."""
    faults: dict[tuple[str, str, str], list[str]] = {}
    for each in outcomes:
        if each.needs:
            where = "Missed" if each.missed else "Not named", ", ".join(each.case.channels), each.needs
            faults.setdefault(where, []).append(each.case.fault)
    for (what, channels, needs), own in faults.items():
        yield f"{what}: {', '.join(own)} on {channels}. To do: {needs}."
    tried = {name.casefold() for each in outcomes for name in each.case.channels}
    if left_out := [each.name for each in test.config.channels if each.name.casefold() not in tried]:
        yield f"Not tried: any fault on {', '.join(left_out)}; leave out --channels to test every sensor."
    for gap in test.search.scope.gaps:
        if not gap.need.applies and gap.faults[0] in ADDED_FAULTS:
            yield f"Not tried: {gap}; {gap.need.advice}."


def write_sheet(path: Path, test: ProofTest, outcomes: Sequence[Outcome]) -> None:
    config = test.config
    sources = dict.fromkeys(limits_of(config, each.case.channels[0]).source for each in outcomes)
    top: list[Part] = [
        Summary(verdict(outcomes), abnormal=any(each.missed for each in outcomes)),
        *map(Abnormal, test.warnings),
        test.facts | {"Velocity limits": "; ".join(sources)},
    ]
    header = [name.capitalize() for name in HEADER]
    results: list[Part] = [
        Table(
            header,
            [[*row[:-1], Abnormal("missed") if row[-1] == "missed" else row[-1]] for row in rows],
            name,
        )
        for name, rows in tables(outcomes)
    ]
    signatures = Table(
        ["", "Name", "Date", "Signature"], [[who, "", "", ""] for who in ("Tested by", "Accepted by")]
    )
    sections = [
        Section("", top),
        Section("Results", [*results, *remarks(test, outcomes)]),
        Section("Method", METHOD),
        Section("Sign-off", [signatures]),
    ]
    write_report(path, f"{config.name}: proof test", sections)


def _row(outcome: Outcome) -> list[Cell]:
    least, most, unit = outcome.at_smallest, outcome.at_limit, outcome.unit
    return [
        outcome.case.fault,
        f"{outcome.smallest:.2g} {unit}" if outcome.smallest else None if outcome.in_alarm else "not seen",
        round(least.after_s) if least else None,
        least.kinds[0] if least else None,
        f"{outcome.limit:g} {unit}",
        "in alarm now" if outcome.in_alarm else most.kinds[0] if most else "missed",
    ]
