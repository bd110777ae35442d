"""Snapshots in order are a trend: what no single one can confirm, several in a row do."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from edge.analysis.result import Diagnosis, Result
from edge.config.kinds import BEARING_FAULTS

IN_A_ROW = 3
PLAIN = 1.5
"""A finding this strong needs no second file."""


def follow(results: Iterable[Result], files: int, frame_s: float) -> Iterator[Result]:
    """Count each fault's run of files, and hold back a marginal one in a snapshot until it persists."""
    runs: Counter[str] = Counter()
    for result in results:
        if result.refused:
            yield result
            continue
        kinds = {finding.kind for diagnosis in result.diagnoses for finding in diagnosis.findings}
        runs = Counter({kind: runs[kind] + 1 for kind in kinds})
        counted = [replace(each, files_in_a_row=runs[each.first.kind]) for each in result.diagnoses]
        snapshot = files >= IN_A_ROW and result.seconds <= frame_s
        waiting = [each for each in counted if snapshot and not _confirmed(each)]
        notes = tuple(
            f"{each.first.kind} is unconfirmed, in {each.files_in_a_row} of {IN_A_ROW} files in a row:"
            f" {each.first.evidence}"
            for each in waiting
        )
        yield replace(
            result,
            diagnoses=tuple(each for each in counted if each not in waiting),
            doubt=notes[0] if notes else result.doubt,
            not_assessed=result.not_assessed + notes,
        )


def _confirmed(diagnosis: Diagnosis) -> bool:
    first = diagnosis.first
    # A limit is the standard's verdict, a model's is a majority's, and no chance makes a bearing's lines.
    exempt = first.kind.startswith("velocity") or first.witness == "model" or first.kind in BEARING_FAULTS
    return exempt or first.strength >= PLAIN or diagnosis.files_in_a_row >= IN_A_ROW
