"""The levels that are published for each sensor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edge.config.kinds import KINDS, MACHINE_FAULTS, NAMED_FAULTS
from edge.diagnose import damage
from edge.diagnose.baseline.features import Feature
from edge.diagnose.checks import Checks
from edge.diagnose.drivetrain import DEFECTS
from edge.diagnose.frames import Averaged, Frame, FrameReading, Levels
from edge.diagnose.limits import MARKED_SHARE
from edge.diagnose.sensor import Sensor
from edge.diagnose.tones import together
from edge.records import Finding, worst

_LINES = ("order1", "order2", "blade_pass")
_TRENDS = [kind.indicator for kind in KINDS.values() if kind.trend and kind.indicator]


def of_frame(frame: Frame, sensors: Sequence[Sensor], found: Sequence[Finding]) -> tuple[Levels, ...]:
    levels = {each.name: Levels(each.name) for each in frame.stream.accelerometers}
    for sensor in sensors:
        forecasts = (each.forecast for each in found if each.forecast and each.channel == sensor.name)
        soonest = min(forecasts, key=lambda each: each.soonest_h, default=None)
        levels[sensor.name] = _of_sensor(sensor, order1_deg=sensor.phase_deg, forecast=soonest)
    return tuple(levels.values())


def _of_sensor(sensor: Sensor, **more: Any) -> Levels:
    channel, moments, speed = sensor.channel, sensor.channel.moments, sensor.speed
    velocity = channel.in_mm_s(channel.iso_velocity(speed.rpm or speed.estimate.sources.configured_rpm))
    more |= {
        f"{name}_mm_s": channel.in_mm_s(together(tones[:1]))
        for name in _LINES
        if (tones := sensor.tones(name))
    }
    for kind in DEFECTS:
        share = sensor.bearings.share(kind) if sensor.bearings else None
        more[f"{kind}_g"] = channel.in_g(share and share * channel.envelope)
    return Levels(
        sensor.name,
        velocity_mm_s=velocity,
        acceleration_g=channel.in_g(channel.rms),
        peak_g=channel.in_g(channel.scale * moments.peak),
        crest_factor=None if channel.clipped else moments.peak / moments.rms,
        kurtosis=None if channel.clipped else moments.kurtosis,
        zone=None if velocity is None else sensor.limits.zone(velocity),
        markers=sensor.train.markers if sensor.train else (),
        envelope_g=channel.in_g(channel.envelope),
        lines={
            tag: channel.in_mm_s(together(tones))
            for tag in _TRENDS
            if (tones := sensor.tones(tag.removesuffix("_mm_s")))
        },
        bands={each.band.tag: each.level for each in sensor.bands},
        limits=_limits(sensor) | {each.band.tag: each.band.levels for each in sensor.bands},
        usual=_usual(sensor, velocity),
        averaged=_averaged(sensor),
        checks=Checks(sensor.checks, sensor.claimed, channel.calibrated),
        **more,
    )


def _limits(sensor: Sensor) -> dict[str, tuple[float, ...]]:
    channel, limits = sensor.channel, sensor.limits
    rising: dict[str, tuple[float, ...]] = {"temperature_c": limits.temperatures_c}
    if channel.calibrated:
        rising["velocity_mm_s"] = limits.mm_s
        rising["acceleration_g"] = MARKED_SHARE * limits.acceleration_g, limits.acceleration_g
        rising["envelope_g"] = tuple(channel.in_g(each) or 0 for each in damage.grades(sensor))
    return rising


def _usual(sensor: Sensor, iso_mm_s: float | None) -> dict[str, float]:
    channel, checks = sensor.channel, sensor.checks
    usual = {"envelope_g": channel.in_g(sensor.growth and channel.envelope / sensor.growth)}
    for name in ("velocity", *_LINES):
        usual[f"{name}_mm_s"] = (
            channel.in_mm_s(checks[Feature(name)].usual) if Feature(name) in checks else None
        )
    if (whole := usual["velocity_mm_s"]) and iso_mm_s:
        # The baseline begins at 2 Hz, and the tag higher. More than half below the tag's band is a fault.
        below = min((channel.velocity or 0) ** 2 - iso_mm_s**2, whole**2 / 2)
        usual["velocity_mm_s"] = (whole**2 - below) ** 0.5
    return {name: value for name, value in usual.items() if value}


def with_alarms(reading: FrameReading, active: Sequence[Finding]) -> FrameReading:
    """Give each sensor its `fault` and `severity`. One that was not judged has none, unless in alarm."""
    normal = (
        replace(each, fault="normal") if each.channel in reading.examined else each for each in reading.levels
    )
    return replace(reading, levels=tuple(with_fault(each, active) for each in normal))


def with_fault(levels: Levels, findings: Sequence[Finding]) -> Levels:
    own = [f for f in findings if f.channel == levels.channel and f.kind in MACHINE_FAULTS and f.grade]
    if not own:
        return replace(levels, forecast=None) if levels.forecast else levels
    first = max(own, key=lambda finding: (finding.kind in NAMED_FAULTS, finding.grade))
    return replace(levels, fault=first.fault, severity=worst(f.severity for f in own if f.severity))


def _averaged(sensor: Sensor) -> Averaged | None:
    if not (sensor.bearings and (faults := sensor.bearings.faults)):
        return None
    envelope, row = sensor.bearings.envelope, faults[0].family.row
    hz = np.arange(envelope.power.shape[1], dtype=np.float64) * envelope.step_hz
    return Averaged(hz, np.sqrt(envelope.power[row]), envelope.bands_hz[row], sensor.bearings.seconds)
