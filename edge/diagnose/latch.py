"""From claims to findings: one for each cause and sensor, with its severity and how long it must wait."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from edge.config.kinds import DAMAGE_FAULTS, KINDS, MACHINE_FAULTS
from edge.diagnose import clearing, damage, words
from edge.diagnose.detect import DEADBAND, PLAIN, Check
from edge.diagnose.findings import Findings
from edge.diagnose.indicators import VELOCITY
from edge.diagnose.limits import SEVERITY_GROWTH, grade
from edge.diagnose.passing import PASSING_S, RESONANCE_S, is_shaken, passing_cause
from edge.diagnose.record import Margin
from edge.diagnose.sensor import CONTRAST, Claim, Sensor
from edge.diagnose.sensors import CONDITIONS
from edge.diagnose.shaft_lines import DOMINANT
from edge.diagnose.tones import together
from edge.records import SEVERITIES, Finding, Witness

SUPPORT_S = RESONANCE_S + 10
"""Derived: longer than the fault that a finding supports can wait for its own alarm."""
ROUND_S = 15.0
"""Convention. Each round of a disturbance counts as lasting at least this long."""


def latch(findings: Findings, sensor: Sensor, alarms: Sequence[Finding], may_clear: bool) -> None:
    """`alarms` are this sensor's present ones. The fan's state decides whether any `may_clear`."""
    found = [*_limits(sensor), *(_claimed(sensor, claim) for claim in sensor.claims if _is_reported(claim))]
    found += _anomalies(sensor)
    seen = {(each.witness, each.kind) for each in found if not each.supports}
    gone = clearing.absent(sensor) - seen if may_clear else set()
    unseen = [
        each for each in clearing.unrepaired(sensor, alarms, gone) if (each.witness, each.kind) not in seen
    ]
    _follow_damage(sensor, found, unseen)
    _follow_speeds(sensor, found)
    _follow_margins(sensor)
    for alarm in unseen:
        gone.discard((alarm.witness, alarm.kind))
        found += _repeated(sensor, alarm)
    findings.found += [_graded(sensor, each) for each in found]
    for witness, kind in gone:
        findings.rule_out([kind], sensor.name, witness)


def velocity_severity(sensor: Sensor) -> str:
    """Where the velocity is known in mm/s, growth alone is not severe."""
    ratios = SEVERITY_GROWTH[: 1 if sensor.channel.calibrated else 2]
    mm_s = sensor.channel.in_mm_s(sensor.velocity)
    return grade((mm_s, sensor.limits.mm_s[1:]), (sensor.growth_of(VELOCITY), ratios))


def _finding(
    sensor: Sensor, kind: str, witness: Witness, evidence: words.Evidence, strength: float
) -> Finding:
    fault = "unknown" if kind in ("anomaly", "velocity", "velocity_shutdown") else kind
    text, lines = evidence
    return Finding(kind, fault, witness, text, sensor.name, velocity_severity(sensor), float(strength), lines)


def _timed(sensor: Sensor, finding: Finding, own_mm_s: float, plain: bool) -> Finding:
    """Make a finding wait if a passing cause may explain it.

    If `plain`, it counts towards that cause's time.
    """
    cause = passing_cause(sensor, finding.damage or KINDS[finding.kind].group == "housing", own_mm_s)
    round_s = ROUND_S if not cause or cause.comes_in_rounds(sensor) else 0.0
    return replace(
        finding, wait_s=cause.longest_s if cause else finding.wait_s, round_s=round_s if plain else None
    )


def _limits(sensor: Sensor) -> Iterator[Finding]:
    """The findings of the velocity limits. They are raised even when the fault has a name."""
    zones, mm_s = sensor.limits.mm_s, sensor.channel.in_mm_s(sensor.velocity) or 0
    for kind, most, severity in (
        ("velocity", zones.alarm, "marked"),
        ("velocity_shutdown", zones.shutdown, "severe"),
    ):
        if mm_s >= most:
            finding = _finding(sensor, kind, "physics", words.over_the_limit(sensor, most), mm_s / most)
            yield _timed(sensor, replace(finding, severity=severity), DEADBAND * most, plain=True)


def _is_reported(claim: Claim) -> bool:
    return claim.cause in CONDITIONS or (claim.cause in KINDS and bool(claim.checks or claim.match))


def _claimed(sensor: Sensor, claim: Claim) -> Finding:
    """A finding that supports a fault is an anomaly, which alarms only if that fault never does."""
    evidence, is_damage = words.of_claim(sensor, claim), claim.cause in (*DAMAGE_FAULTS, "anomaly")
    if claim.cause in CONDITIONS:
        return replace(_finding(sensor, "sensor", "physics", evidence, 1), severity=claim.cause)
    if claim.supports:
        finding = _finding(
            sensor, "anomaly", "physics" if claim.match else "baseline", evidence, claim.strength
        )
        return replace(finding, supports=claim.cause, damage=is_damage, wait_s=SUPPORT_S)
    finding = replace(_finding(sensor, claim.cause, "physics", evidence, claim.strength), advice=claim.advice)
    if KINDS[claim.cause].group == "housing":
        return _timed(sensor, replace(finding, severity=damage.severity(sensor)), 0, _is_plain(claim.checks))
    if is_damage:
        defect = claim.match.defect if claim.match else None
        return replace(finding, estimated=bool(defect and defect.bearing.estimated), damage=True)
    others_mm_s = max((DOMINANT * sensor.velocity) ** 2 - together(claim.tones) ** 2, 0) ** 0.5
    # Soon after a start, a neighbour's speed may have been taken for the fan's.
    finding = finding if claim.tones and sensor.speed.trusted else replace(finding, wait_s=PASSING_S)
    return _timed(sensor, finding, others_mm_s, _is_plain(claim.checks))


def _anomalies(sensor: Sensor) -> Iterator[Finding]:
    """Noise in the high frequencies is damage, unless it is one knock. It need not wait if it is even."""
    for witness in ("physics", "baseline"):
        checks = [each for each in sensor.unexplained if clearing.witness_of(each) == witness]
        high = [each for each in checks if each.feature.group == "high" or sensor.is_too_loud(each.feature)]
        if first := high or checks:
            finding = _finding(sensor, "anomaly", witness, words.of_checks(sensor, first), first[0].strength)
            wait_s = None if any(each.feature.is_level for each in high) else PASSING_S
            finding = replace(finding, damage=bool(high) or first[0].feature == CONTRAST, wait_s=wait_s)
            finding = _timed(sensor, finding, DOMINANT * sensor.velocity, _is_plain(checks))
            yield replace(finding, damage=bool(high) and not _is_one_knock(sensor))


def _is_one_knock(sensor: Sensor) -> bool:
    return sensor.channel.moments.knocked and not sensor.record.damage


def _is_plain(checks: Iterable[Check]) -> bool:
    return any(each.over_limit or each.strength >= PLAIN for each in checks)


def _repeated(sensor: Sensor, alarm: Finding) -> list[Finding]:
    """Damage whose lines are not seen is still graded by its level, wherever the level can be believed."""
    if sensor.speed.state == "stopped" or not (sensor.channel.clipped or clearing.is_reliable(sensor)):
        return []
    evidence = words.unseen(sensor.record.recent.signs.get(alarm.kind))
    return [
        replace(alarm, evidence=evidence, damage=True, forecast=None, size=None, round_s=None, supports=None)
    ]


def _follow_damage(sensor: Sensor, found: Sequence[Finding], unseen: Sequence[Finding]) -> None:
    record, seen = sensor.record, [each for each in found if each.damage and not each.supports]
    record.recent.signs |= {each.kind: each.evidence for each in seen}
    if not (seen or unseen or sensor.alarmed & DAMAGE_FAULTS):
        record.damage, record.greased_over = None, False
    elif sensor.speed.state != "stopped":
        disturbed = any(each.wait_s for each in seen) or is_shaken(sensor) or not clearing.is_reliable(sensor)
        record.damage = damage.next_size(sensor, bool(seen), disturbed)


def _follow_speeds(sensor: Sensor, found: Sequence[Finding]) -> None:
    record = sensor.record
    record.alarm_rpm = {kind: rpm for kind, rpm in record.alarm_rpm.items() if kind in sensor.alarmed}
    for each in found:
        if each.kind in MACHINE_FAULTS and not (each.damage or each.supports):
            record.note_speed(each.kind, sensor.speed.rpm)


def _follow_margins(sensor: Sensor) -> None:
    """Keep the margin that each alarm first passed. Damage has its own test of a repair."""
    record = sensor.record
    record.alarm_margins = {
        kind: each for kind, each in record.alarm_margins.items() if kind in sensor.alarmed
    }
    own = (
        each for each in sensor.claims if each.cause in MACHINE_FAULTS - DAMAGE_FAULTS and not each.supports
    )
    for kind, checks in (*((each.cause, each.checks) for each in own), ("anomaly", sensor.unexplained)):
        for each in checks:
            if each.feature.is_level and each.usual and each.usual_limit and each.value >= each.usual_limit:
                record.alarm_margins.setdefault(kind, Margin(each.feature, each.usual_limit / each.usual))


def _graded(sensor: Sensor, finding: Finding) -> Finding:
    """The severity of damage follows its high frequencies, and is one step worse on a hot bearing."""
    if finding.supports or not finding.damage:
        return finding
    severity, hot = damage.severity(sensor), "temperature" in sensor.alarmed
    return replace(
        finding,
        evidence=f"{finding.evidence} {words.high_frequencies(sensor, hot)}",
        severity=SEVERITIES[min(SEVERITIES.index(severity) + hot, len(SEVERITIES) - 1)],
        worsens_after_s=PASSING_S * is_shaken(sensor),
    )
