"""What `fanwatch check` says of the description: all that was assumed, and which faults are looked for."""

from collections.abc import Callable, Iterator

from edge.acquire.live import CheckResult
from edge.config import Config
from edge.config.bearings import Bearing, Orders
from edge.config.rig import Sensor
from edge.diagnose.drivetrain import supplies_hz
from edge.diagnose.limits import limits_of
from edge.diagnose.measure import ISO_LOW_HZ, SLOW_RPM
from edge.diagnose.scope import scope_of_config
from edge.dsp.levels import FEWEST_CYCLES, LOWEST_HZ, VELOCITY_TOP_HZ


def assumptions(config: Config) -> Iterator[CheckResult]:
    yield from _by_sensor(config, "limits", lambda sensor: [_limits(config, sensor)])
    yield CheckResult("velocity", "ok", _velocity_band(config))
    yield from _by_sensor(
        config, "orders", lambda sensor: [*map(_orders, config.machine.bearings_at(sensor))]
    )
    yield CheckResult("motor", "ok", _motor(config))
    scope = scope_of_config(config)
    yield CheckResult("faults", "ok", f"looks for {', '.join([*scope.looked_for, 'velocity', 'anomaly'])}")
    for gap in scope.gaps:
        if gap.need.applies:
            yield CheckResult("not named", "skipped", str(gap), gap.need.advice)
        else:
            yield CheckResult("left out", "ok", f"{gap}: {gap.need.advice}")
    yield from _unreachable_inputs(config)


def _unreachable_inputs(config: Config) -> Iterator[CheckResult]:
    """A process value that the plant has no way to send leaves its checks unmade."""
    writable = any(server and server.write for server in (config.modbus, config.opcua))
    for each in config.process_inputs:
        if each.topic and not config.mqtt.url:
            yield CheckResult(
                "process", "warning", f"{each.label} has a topic, but no broker", "set mqtt.url"
            )
        elif not each.topic and not writable:
            advice = "give it a topic, or set write = true under [modbus] or [opcua]"
            yield CheckResult("process", "warning", f"the plant has no way to send {each.label}", advice)


def _by_sensor(config: Config, check: str, facts: Callable[[Sensor], list[str]]) -> Iterator[CheckResult]:
    """Sensors that share a fact share its line."""
    names: dict[str, list[str]] = {}
    for sensor in config.channels:
        for fact in facts(sensor):
            names.setdefault(fact, []).append(sensor.name)
    return (CheckResult(check, "ok", f"{', '.join(own)}: {fact}") for fact, own in names.items())


def _limits(config: Config, sensor: Sensor) -> str:
    limits = limits_of(config, sensor.name)
    zones, (hot_c, severe_c) = limits.mm_s, limits.temperatures_c
    return (
        f"as new {zones.as_new:g}, alarm {zones.alarm:g} and shutdown {zones.shutdown:g} mm/s"
        f" ({limits.source}); {limits.acceleration_g:g} g RMS; {hot_c:g} and {severe_c:g} °C"
    )


def _velocity_band(config: Config) -> str:
    whole = config.analysis.frame_s >= FEWEST_CYCLES / LOWEST_HZ
    low_hz = max(LOWEST_HZ if whole else ISO_LOW_HZ, config.daq.lowest_hz)
    top_hz = min(VELOCITY_TOP_HZ, config.daq.rate_hz / 2)
    published = f"; above {SLOW_RPM} rpm, the published value begins at {ISO_LOW_HZ:g} Hz (ISO 2954)"
    return f"alarms use {low_hz:g} to {top_hz:,.0f} Hz" + published * (low_hz < ISO_LOW_HZ)


def _orders(bearing: Bearing) -> str:
    """An estimate gives the whole range that is searched."""

    def span(at: int) -> str:
        low, high = (
            extreme(each.orders[at] * (1 + side * each.tolerance[at]) for each in bearing.candidates)
            for extreme, side in ((min, -1), (max, 1))
        )
        return f"{low:.3g} to {high:.3g}" if bearing.estimated else f"{low:.4g}"

    orders = ", ".join(f"{name} {span(at)}" for at, name in enumerate(Orders._fields))
    origin = "estimated from its size" if bearing.estimated else "known"
    return f"{bearing.name or 'the bearing'}, {origin}: {orders}"


def _motor(config: Config) -> str:
    machine = config.machine
    facts = [f"the mains are taken to be at {' or '.join(f'{hz:g}' for hz in supplies_hz(machine))} Hz"]
    if not machine.poles:
        facts.append("without machine.poles, a drive's frequency and broken bars are not followed")
    if not machine.rotor_bars:
        facts.append("without machine.rotor_bars, loose bars are not named")
    return "; ".join(facts)
