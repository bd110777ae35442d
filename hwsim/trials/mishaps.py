"""Episodes in which no part of the fan is faulty: foreign shaking, a faulty sensor, and a trip."""

from collections.abc import Callable, Collection

from edge.config.kinds import MACHINE_FAULTS
from hwsim.machine import outside
from hwsim.machine.drawing import log_uniform, pick
from hwsim.trials.episodes import ALARMED_WITHIN_S, CLEARED_WITHIN_S, check_clears, check_velocity
from hwsim.trials.healthy import STOPPED_WITHIN_S, bring_to_rest
from hwsim.trials.site import Site


def foreign_tone(site: Site) -> None:
    random, machine = site.random, site.machine
    hz, mm_s = log_uniform(random, 2.5, 900), random.uniform(0.8, 2) * site.limits.alarm
    tone = machine.add("foreign tone", outside.foreign_tone(machine.place(machine.housings[0]), hz), 0)
    tone.size.go(mm_s, pick(random, (0, 20)))
    what = f"{mm_s:.1f} mm/s at {hz:.1f} Hz"
    site.count("foreign tones", what)
    _stands(site, what, MACHINE_FAULTS, MACHINE_FAULTS | {"sensor"}, lambda: tone.size.go(0, 0))


def bursts(site: Site) -> None:
    random = site.random
    mm_s, period_s = random.uniform(0.8, 2) * site.limits.alarm, log_uniform(random, 0.5, 20)
    effect = outside.Bursts(log_uniform(random, 4, 600), mm_s, period_s, random.uniform(0.15, 0.5))
    site.machine.effects = dict.fromkeys(range(len(site.config.channels)), effect)
    site.count("bursts", str(effect))
    _stands(site, str(effect), MACHINE_FAULTS, MACHINE_FAULTS, site.machine.effects.clear)


def sensor_fault(site: Site) -> None:
    """Break a sensor, which must raise `sensor`.

    If it is the only one, an alarm about the fan is allowed too.
    """
    random, machine, rate_hz = site.random, site.machine, site.machine.stream.rate_hz
    effects: dict[str, outside.Effect] = {
        "deaf": outside.DetachedSensor(random, rate_hz),
        "ski slope": outside.SkiSlope(random, rate_hz),
        "hum": outside.Hum(machine.housings[0].rotor.line_hz, random.uniform(1, 3) * site.limits.alarm),
    }
    name, row = pick(random, list(effects)), int(random.integers(len(site.config.channels)))
    machine.effects[row], what = effects[name], f"{name} on {site.config.channels[row].name}"
    site.count("sensor faults", what)
    in_doubt = len(site.config.channels) == 1 or (name == "hum" and _has_a_harmonic_at_the_mains(site))
    allowed = MACHINE_FAULTS if in_doubt else frozenset()
    _stands(
        site, what, {"sensor", "unwatched"} if name == "deaf" else {"sensor"}, allowed, machine.effects.clear
    )


def _has_a_harmonic_at_the_mains(site: Site) -> bool:
    """A motor's speed is its supply's frequency over its pairs of poles, less a little slip."""
    orders = (each.rotor.line_hz / (site.speed * each.rotor.motor_hz) for each in site.machine.housings)
    return any(abs(order / round(order) - 1) < 0.03 for order in orders)


def _stands(
    site: Site, what: str, wanted: Collection[str], allowed: Collection[str], end: Callable[[], None]
) -> None:
    """One of the `wanted` alarms must come, stay without chatter, and clear after the `end`."""
    site.expected, first = {*wanted, *allowed}, len(site.changes)
    if not site.go(ALARMED_WITHIN_S, lambda: site.active.keys() & wanted):
        site.fail("missed", what)
    else:
        site.go(60)
        raised = [each.kind for each in site.changes[first:] if each.change == "raised"]
        if not site.active.keys() & wanted or max(map(raised.count, raised), default=0) > 2:
            site.fail("chatter", f"{what}: raised {raised}")
        check_velocity(site, what)
    end()
    check_clears(site, what, CLEARED_WITHIN_S)


def trip(site: Site) -> None:
    """The whole fan stops, or one of its rotors, or its belts snap while the motor runs on."""
    random, drive = site.random, pick(site.random, list(site.machine.drives.values()))
    if drive.rotor.belt and random.random() < 0.5:
        drive.snap_belts(random.uniform(0, 0.25), random.uniform(4, 15))
        site.count(what := "snapped belts")
        site.expected = {"belt"}
    elif len(site.machine.drives) > 1 and random.random() < 0.6:
        drive.trip(random.uniform(0, 0.25), random.uniform(4, 15))
        site.count(what := "trips of one rotor", drive.rotor.name)
    else:
        bring_to_rest(site, trips := random.random() < 0.7)
        what = "trip" if trips else "stop"
    site.go(300, lambda: site.speed < 0.26)
    if not site.go(STOPPED_WITHIN_S, site.tells_of_a_stop):
        site.fail("stop missed", what)
    else:
        if random.random() < 0.3:
            site.restart()
        if site.go(random.uniform(20, 200), lambda: not site.tells_of_a_stop()):
            site.fail("stopped cleared on a stopped fan", what)
    site.go(site.set_speed(1))
    check_clears(site, what, 90)
