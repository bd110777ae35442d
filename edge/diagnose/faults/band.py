"""The site's own bands. Each is judged separately, as it has its own levels and advice.

The tones in a band explain every indicator that would be normal without them. A band that marks them as
harmless makes its claim before any fault is named. A band that is over its level makes it afterwards. No
claim changes the velocity, so none removes its alarms.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edge.config import Config
from edge.diagnose.bands import BandLevel
from edge.diagnose.baseline.features import HIGH_OCTAVES_HZ, Feature
from edge.diagnose.clearing import fading, is_reliable, is_too_slow
from edge.diagnose.detect import DEADBAND, Check
from edge.diagnose.faults import Fault
from edge.diagnose.findings import Findings
from edge.diagnose.harmless import SAME_LEVEL
from edge.diagnose.indicators import NOISE_TOP, velocity_of
from edge.diagnose.latch import ROUND_S
from edge.diagnose.passing import passing_cause
from edge.diagnose.sensor import Claim, Sensor
from edge.dsp.spectra import HANN_BINS, Floats, noise_floor
from edge.records import Finding, Line, Stream
from edge.wording import number

KIND = "band"


def known_tones(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    known = [each for each in sensor.bands if each.band.harmless_up_to and 0 < each.strength < 1]
    return _claims(sensor, "known_tone", known)


def rule(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """Claim the band's tones, so that they raise no `anomaly` too.

    Envelope lines are left to the bearing rules.
    """
    least = DEADBAND if KIND in sensor.alarmed else 1
    over = [each for each in sensor.bands if each.strength >= least and each.band.quantity != "envelope"]
    return _claims(sensor, KIND, over)


def judge(
    findings: Findings,
    sensors: Sequence[Sensor],
    config: Config,
    stream: Stream,
    alarms: Sequence[Finding],
    may_clear: bool,
) -> None:
    """An alarm goes when its band leaves the configuration."""
    for alarm in (each for each in alarms if each.kind == KIND):
        if not any(band.tag == alarm.band and band.is_on(alarm.channel or "") for band in config.bands):
            findings.rule_out([KIND], alarm.place)
    # The configuration has checked its bands against its channels, if it has any.
    for band in () if config.channels else config.bands:
        if not any(band.is_on(each.name) for each in stream.accelerometers):
            findings.mark_not_assessed(
                f"the band {band.name}: no channel is named {band.channel}", unwatched=True
            )
    for sensor in sensors:
        _judge_sensor(findings, sensor, may_clear)


def _judge_sensor(findings: Findings, sensor: Sensor, may_clear: bool) -> None:
    for measured in sensor.bands:
        if measured.gap and sensor.speed.state != "stopped":
            what = f"{'a part of ' * bool(measured.level)}the band {measured.band.name} on {sensor.name}"
            findings.mark_not_assessed(f"{what}: {measured.gap}", unwatched=measured.level is None)
        if measured.strength >= 1:
            findings.found.append(_finding(sensor, measured))
            sensor.record.note_speed(KIND, sensor.speed.rpm)
        elif may_clear and _is_gone(sensor, measured):
            findings.rule_out([KIND], f"{sensor.name}/{measured.band.tag}")


def _is_gone(sensor: Sensor, measured: BandLevel) -> bool:
    small = measured.level is not None and measured.strength * fading(sensor, KIND) < DEADBAND
    return small and is_reliable(sensor) and not is_too_slow(sensor, KIND)


def _finding(sensor: Sensor, measured: BandLevel) -> Finding:
    """A blast or a blow makes noise and no lines, so only noise waits for one to pass."""
    band, level = measured.band, measured.level or 0
    in_lines = measured.tones >= DEADBAND * band.levels[0]
    is_high = band.quantity == "envelope" or measured.peak_hz >= HIGH_OCTAVES_HZ
    cause = passing_cause(sensor, is_high and not in_lines, 0 if in_lines or is_high else np.inf)
    return Finding(
        KIND,
        KIND,
        "physics",
        _evidence(sensor, measured),
        sensor.name,
        "severe" if band.limits and level >= band.limits[1] else "marked",
        measured.strength,
        (Line(band.name, measured.peak_hz, "envelope" if band.quantity == "envelope" else "velocity"),),
        wait_s=cause.longest_s if cause else None,
        round_s=ROUND_S if not cause or cause.comes_in_rounds(sensor) else 0.0,
        advice=band.advice,
        band=band.tag,
    )


def _evidence(sensor: Sensor, measured: BandLevel) -> str:
    band = measured.band
    low, high = band.hz or band.orders or (0, 0)
    against = "the level up to which it is harmless" if band.harmless_up_to else "its limit"
    return (
        f"{band.name}: the {band.quantity} from {low:g} to {high:g}{' Hz' if band.hz else '×'} is"
        f" {'at least ' * sensor.channel.clipped}{number(measured.level or 0)} {band.unit} RMS,"
        f" against {against}, {band.levels[0]:g}. It is largest at {measured.peak_hz:.1f} Hz."
    )


def _claims(sensor: Sensor, cause: str, bands: Sequence[BandLevel]) -> Iterator[Claim]:
    if not bands:
        return
    near = [
        each
        for each in sensor.checks.values()
        if each.strength >= DEADBAND and each.feature not in sensor.claimed
    ]
    if not near:
        return
    rest = _without_tones(sensor.indicators.power, bands)
    checks = sensor.after(Claim(cause, sensor.name, frozenset(), rest=rest)).checks
    in_sums = _in_sums(sensor, sensor.indicators.power - rest)

    def is_normal_without(feature: Feature) -> bool:
        if not ((each := checks.get(feature)) and each.value):
            return True
        if feature.measure == "entropy":
            return _are_new(sensor, checks)
        share = max(1 - (in_sums.get(feature.measure, 0) / each.value) ** 2, 0) ** 0.5
        return share * each.strength < DEADBAND

    features = frozenset(each.feature for each in near if is_normal_without(each.feature))
    yield Claim(cause, sensor.name, features)


def _are_new(sensor: Sensor, without: Mapping[Feature, Check]) -> bool:
    """The tones have raised some level over the baseline. Those that were always there move no entropy."""
    grown = (each for each in sensor.checks.values() if (each.growth or 0) > SAME_LEVEL)
    return any(each.value > SAME_LEVEL * without.get(each.feature, each).value for each in grown)


def _without_tones(power: Floats, bands: Sequence[BandLevel]) -> Floats:
    rest, floor = power.copy(), noise_floor(power)
    for bins in (each.bins for each in bands):
        rest[bins] = np.where(power[bins] > NOISE_TOP * floor[bins], floor[bins], power[bins])
    return rest


def _in_sums(sensor: Sensor, tones: Floats) -> dict[str, float]:
    """What the tones add to the levels that are taken from the samples, and not from the spectrum."""
    channel = sensor.channel
    steps = 2 * np.sin(np.linspace(0, np.pi / 2, len(tones)))
    return {
        "acceleration": channel.scale * float(tones.sum() / HANN_BINS) ** 0.5,
        "peak_high": channel.scale * float(tones @ steps**2 / HANN_BINS) ** 0.5,
        "peak_velocity": velocity_of(channel, tones),
    }


FAULT = Fault(200, rule, (), absent=lambda _: ())
