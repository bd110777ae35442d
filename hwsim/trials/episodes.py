"""Episodes of a fault. Each checks what was alarmed, and leaves the fan healthy and running."""

from collections.abc import Callable
from functools import partial

from edge.config.kinds import DAMAGE_FAULTS, MACHINE_FAULTS, NAMED_FAULTS
from edge.records import Finding
from hwsim.machine.drawing import pick
from hwsim.machine.faults import FAULTS
from hwsim.machine.layout import Housing
from hwsim.machine.sources import Excitation
from hwsim.trials.healthy import bring_to_rest
from hwsim.trials.site import Site

ALARMED_WITHIN_S = 120
CLEARED_WITHIN_S = 400
HEATS_WITHIN_S = 1500
LEARNT_S = 150
"""The time after which the monitor has a first baseline of the healthy fan."""
OVER = 1.15
"""A true velocity this far over a limit must be alarmed, whatever the error of measuring it."""
UNNAMED = frozenset({"anomaly", "velocity", "velocity_shutdown"})
CAUSES = {"bent_shaft": "bent", "soft_foot": "soft foot"}
"""The faults that have no alarm kind of their own, and the words that their alarm must contain."""
ROTOR_KINDS = frozenset({"unbalance", "misalignment", "looseness"})
LOOK_ALIKES = {"overhung_unbalance", "angular_misalignment", "eccentric_sheave", "broken_bars", *CAUSES}
"""These are mostly 1×, so with few sensors "unbalance or …" is an acceptable name."""
FIXED_SIZES = {"overheating": 1.8, "belt_slip": 1.0, "lubrication": 1.0, "surge": 1.3}
"""The sizes of the faults that are not sized by their lines.

At a larger size, each would be another fault.
"""


def fault(site: Site, name: str | None = None) -> None:
    """Give the fan a fault.

    It must be alarmed by its name and at its place, stay alarmed, and clear after repair.
    """
    random, machine = site.random, site.machine
    places = places_of_faults(site)
    name = name or pick(random, list(places))
    housing = pick(random, places[name])
    kind, growth_s = FAULTS[name].kind, pick(random, (0, 20, 120)) * bool(site.second)
    site.expected = {*MACHINE_FAULTS - {"temperature"}, kind}
    size = _size(site, name, housing)
    machine.set_fault(name, size, growth_s, housing.name)
    what, first = f"{name} of size {size:.1f} at {housing.name}", len(site.changes)
    what += " from the start" * (not site.second)
    site.count("faults", what)
    site.counts[f"{name}: given"] += 1
    site.go(growth_s + 30)
    site.go(HEATS_WITHIN_S if kind == "temperature" else ALARMED_WITHIN_S, lambda: _is_named(site, name))
    if not _alarms(site):
        site.counts[f"{name}: missed"] += 1
        site.fail("missed", what)
        return
    check_velocity(site, what)
    named = _is_named(site, name)
    if named:
        _check_place(site, name, housing, what)
    if kind != "temperature":
        for _ in range(random.integers(3)):
            pick(random, INTERLUDES)(site, kind, housing, what)
    _check_names(site, name, named, first, what)
    _repair(site, name, housing, what)


def places_of_faults(site: Site) -> dict[str, list[Housing]]:
    """The faults that this fan can have, and that its sensors or probes can show."""
    probed = {each.channel for each in site.config.process}
    coupled = site.fan.kind != "contra_rotating"
    places = {
        fault: [
            housing
            for housing in site.machine.housings
            if row.fits(housing) and (row.kind != "temperature" or _channels(site, housing) & probed)
        ]
        for fault, row in FAULTS.items()
        if coupled or "misalignment" not in fault
    }
    if site.counts["logs of greasing"]:  # noise that returns so soon after grease is rightly called damage
        del places["lubrication"]
    return {fault: housings for fault, housings in places.items() if housings}


def _size(site: Site, name: str, housing: Housing) -> float:
    """Lines reach 0.9 to 1.8 times the alarm limit at the sensor that hears most of them."""
    machine, size = site.machine, site.random.uniform(1, 2)
    machine.set_fault(name, 1, 1e9, housing.name)
    active = machine.active[name, housing.name]
    if name in FIXED_SIZES or not active.source.lines:
        return FIXED_SIZES.get(name, size)
    active.size.value = 1
    heard_mm_s, active.size.value = machine.velocities_mm_s([active]).max(), 0
    return float(0.9 * size * site.limits.alarm / heard_mm_s)


def _is_named(site: Site, name: str) -> bool:
    return any(_names_it(each, name) for alarm in site.active.values() for each in alarm.findings)


def _names_it(finding: Finding, name: str) -> bool:
    kind, text = FAULTS[name].kind, f"{finding.fault} {finding.evidence} {finding.advice}".casefold()
    if name in CAUSES:
        return finding.kind in ROTOR_KINDS and CAUSES[name] in text.replace("_", " ")
    in_doubt = name in LOOK_ALIKES and finding.kind in ROTOR_KINDS and "unbalance or" in text
    return not finding.supports and (finding.kind == kind or in_doubt or _either_race(finding, kind, text))


def _either_race(finding: Finding, kind: str, text: str) -> bool:
    """An estimated bearing may leave open which race it is."""
    return finding.estimated and "race" in kind and "inner" in text and "outer" in text


def _check_names(site: Site, name: str, named: bool, first: int, what: str) -> None:
    """Check the alarm's name. A bearing fault can be named only if the monitor was told the bearing."""
    kind = FAULTS[name].kind
    raised = [each for each in site.changes[first:] if each.change == "raised"]
    wrong = [
        each
        for each in raised
        if each.kind in NAMED_FAULTS - {kind} and not any(_names_it(f, name) for f in each.findings)
    ]
    described = all(each.orders or each.bearing for each in site.config.channels)
    nameable = (described or kind not in DAMAGE_FAULTS) and (
        site.config.machine.blades or kind != "blade_pass"
    )
    outcome = "wrong name" if wrong else "named" if named else "no name" if nameable else "not described"
    site.counts[f"{name}: {outcome}"] += 1
    if outcome in ("wrong name", "no name"):
        told = (wrong or raised or list(site.active.values()))[0]
        site.fail(outcome, f"{what}: {told.kind}: {told.findings[0].channel}: {told.findings[0].evidence}")


def _check_place(site: Site, name: str, housing: Housing, what: str) -> None:
    kind = FAULTS[name].kind
    if kind in {*DAMAGE_FAULTS, "lubrication", "temperature"} and kind in site.active:
        channels = {each.channel for each in site.active[kind].findings if not each.supports}
        if not channels <= _channels(site, housing):
            site.fail("wrong bearing", f"{what}: placed at {channels}")


def check_velocity(site: Site, what: str) -> None:
    """Check that a high velocity raises its own alarm, even if a fault or a harmless cause explains it."""
    own = [each for (name, _), each in site.machine.active.items() if name not in ("blast", "neighbour")]
    mm_s, limits = site.machine.velocities_mm_s(own).max(), site.limits
    kinds = {"velocity_shutdown"} | ({"velocity"} if mm_s < OVER * limits.shutdown else set())
    if mm_s > OVER * limits.alarm and not site.go(60, lambda: kinds & site.active.keys()):
        site.fail("velocity hidden", f"{what}: {mm_s:.1f} mm/s")


def _repair(site: Site, name: str, housing: Housing, what: str) -> None:
    """Repair the fault.

    Damage needs a new bearing, which may be logged late. Other repairs may not be logged.
    """
    random, kind = site.random, FAULTS[name].kind
    stops = kind in DAMAGE_FAULTS or random.random() < 0.3
    if stops:
        site.go(site.set_speed(0) + 20)
    site.machine.set_fault(name, 0, 0, housing.name)
    site.count("repairs")
    late = random.random() < 0.3
    if late and stops:
        site.go(site.set_speed(1) + 40)
    if kind in DAMAGE_FAULTS:
        site.log("bearing_change", min(_channels(site, housing)))
    elif kind == "lubrication":
        site.log("greasing", min(_channels(site, housing)))
    elif kind == "unbalance" and random.random() < 0.5:
        site.log("balancing")
    if stops and not late:
        site.go(site.set_speed(1))
    check_clears(site, what, HEATS_WITHIN_S if kind == "temperature" else CLEARED_WITHIN_S)


def _restart(site: Site, _kind: str, _housing: Housing, what: str) -> None:
    _holds(site, f"{what}, through a restart", site.restart, 40)


def _stop_and_start(site: Site, _kind: str, _housing: Housing, what: str) -> None:
    def stop_and_start() -> None:
        bring_to_rest(site, site.random.random() < 0.5)
        site.go(100)
        site.go(site.set_speed(1))

    _holds(site, f"{what}, through a stop", stop_and_start, 40)


def _slow_down(site: Site, _kind: str, _housing: Housing, what: str) -> None:
    def slow_down() -> None:
        site.go(site.set_speed(site.random.uniform(0.4, 0.7)) + 60)
        site.go(site.set_speed(1))

    _holds(site, f"{what}, through slow running", slow_down if site.fan.inverter else lambda: None, 30)


def _log_without_repair(site: Site, kind: str, housing: Housing, what: str) -> None:
    """Log work that repairs nothing. Neither grease nor a logged repair may end the alarm for good."""
    channel = min(_channels(site, housing))
    if kind in DAMAGE_FAULTS and site.random.random() < 0.5:
        _holds(site, f"{what}, through greasing", lambda: site.log("greasing", channel), 60)
        return
    site.log("bearing_change" if kind in DAMAGE_FAULTS else "balancing", channel)
    site.go(30)
    if not site.go(ALARMED_WITHIN_S, lambda: _alarms(site)):
        site.fail("false repair believed", what)


INTERLUDES = (_restart, _stop_and_start, _slow_down, _log_without_repair)


def _holds(site: Site, what: str, action: Callable[[], None], seconds: float) -> None:
    """Check that the alarms stay through this action.

    A named fault must keep its name. An anomaly may get one.
    """
    held, first = _alarms(site) - UNNAMED, len(site.changes)
    action()
    site.go(seconds)
    cleared = {each.kind for each in site.changes[first:] if each.change == "cleared"} & held
    if cleared or not _alarms(site):
        site.fail("cleared with no repair", f"{what}: {' '.join(cleared)}")


def two_bearings(site: Site) -> None:
    """The same defect comes to a second bearing. Each has its alarm, and a repair ends only its own."""
    name, machine = pick(site.random, ("inner_race", "outer_race")), site.machine
    places = places_of_faults(site).get(name, [])
    if len(places) < 2:
        fault(site)
        return
    site.expected, what = set(MACHINE_FAULTS), f"{name} at {places[0].name}, then at {places[1].name}"
    site.count("pairs of damaged bearings", what)

    def is_alarmed(housing: Housing) -> bool:
        findings = (each for kind in _alarms(site) for each in site.active[kind].findings)
        return any(each.channel in _channels(site, housing) and not each.supports for each in findings)

    for housing in places[:2]:
        machine.set_fault(name, site.random.uniform(1, 2), 20, housing.name)
        site.go(40)
        if not site.go(ALARMED_WITHIN_S, partial(is_alarmed, housing)):
            site.fail("bearing missed", f"{what}: {housing.name}")
            return
    machine.set_fault(name, 0, 0, places[0].name)
    site.log("bearing_change", min(_channels(site, places[0])))
    if site.go(60, lambda: not is_alarmed(places[1])):
        site.fail("cleared by another bearing's repair", what)
    _repair(site, name, places[1], what)


def creeping_roughness(site: Site) -> None:
    """Raise a bearing's noise in four steps, each at a new speed.

    The baseline must not learn any step as normal.
    """
    places = places_of_faults(site).get("lubrication", [])
    if not (places and site.fan.inverter):
        fault(site)
        return
    housing = pick(site.random, places)
    site.expected, what = set(MACHINE_FAULTS), f"roughness at {housing.name}, over four speeds"
    site.count("creeping faults", what)
    noise = site.machine.add("roughness", Excitation(housing, friction_g=1), 0)
    for step, g in enumerate((0.15, 0.3, 0.55, 1.0), 1):
        noise.size.go(g, over_s := site.set_speed(1 - 0.06 * step))
        site.go(over_s + LEARNT_S)
    if not _alarms(site):
        site.fail("missed", what)
    noise.size.go(0, 0)
    site.log("bearing_change", min(_channels(site, housing)))
    site.go(site.set_speed(1))
    check_clears(site, what, CLEARED_WITHIN_S)


def check_clears(site: Site, what: str, within_s: float) -> None:
    """A fault that ends leaves the monitor as it was before."""
    if not site.go(within_s, lambda: not site.has_alarms()):
        alarm = next(each for kind, each in site.active.items() if kind != "unwatched")
        site.fail("not cleared", f"{what}: {alarm.kind}: {alarm.findings[0].evidence}")
    site.go(10)
    site.expected = set()


def _alarms(site: Site) -> set[str]:
    return site.active.keys() & MACHINE_FAULTS


def _channels(site: Site, housing: Housing) -> set[str]:
    return {site.config.channels[row].name for row, _ in housing.rows}
