"""What each fault adds to a fan's vibration. The patterns are those of the analysts' diagnostic charts.

The sizes of lines are relative, with about 1 in the strongest direction. Impacts and noise are in g.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from hwsim.machine.layout import Housing
from hwsim.machine.sources import Excitation, Impacts, Motion, Place


def _inner_race(at: Place) -> Excitation:
    return Excitation(at.housing, impacts=at.housing.orders and Impacts(at.housing.orders.inner, 4, 1))


def _outer_race(at: Place) -> Excitation:
    return Excitation(at.housing, impacts=at.housing.orders and Impacts(at.housing.orders.outer, 3))


def _ball(at: Place) -> Excitation:
    orders = at.housing.orders
    return Excitation(at.housing, impacts=orders and Impacts(2 * orders.spin, 3.5, orders.cage))


def _cage(at: Place) -> Excitation:
    return Excitation(at.housing, impacts=at.housing.orders and Impacts(at.housing.orders.cage, 5))


def _lubrication(at: Place) -> Excitation:
    """Rough spots touch through a thin oil film. That makes hiss, and impacts at no steady rate."""
    return Excitation(at.housing, impacts=Impacts(6, 0.8, jitter=1), friction_g=0.4, heat_c=6)


def _unbalance(at: Place) -> Excitation:
    """The impeller is between its bearings, which move in phase."""
    return Excitation(at.housing, [at.line(1, at.near_heavy_spot(), at.rotating(), "rotating", 0.8, 0.35)])


def _overhung_unbalance(at: Place) -> Excitation:
    """The shaft rocks about the near bearing, so the far one moves against it. Axially they move as one."""
    motion = at.rotating(axial=at.random.uniform(0.6, 0.9))
    return Excitation(
        at.housing, [at.line(1, at.near_heavy_spot(), motion, "rotating", Motion(-0.5, -0.5, 0.9))]
    )


def _misalignment(at: Place) -> Excitation:
    """An offset bends the coupling twice a turn, and pushes its two halves in opposite directions."""
    return _across_the_coupling(at, {1: 0.3, 2: 1, 3: 0.3}, at.in_one_direction(axial=0.45))


def _misalignment_3x(at: Place) -> Excitation:
    """A coupling with three jaws, or with pins, turns an offset into vibration at three times the speed."""
    return _across_the_coupling(at, {1: 0.25, 2: 0.35, 3: 1, 6: 0.15}, at.in_one_direction(axial=0.45))


def _angular_misalignment(at: Place) -> Excitation:
    """Shafts that meet at an angle push each other apart along their axis."""
    return _across_the_coupling(at, {1: 1, 2: 0.55, 3: 0.2}, Motion(0.3, 0.2, 1))


def _across_the_coupling(at: Place, orders: Mapping[int, float], motion: Motion) -> Excitation:
    # A shaft is stiff along its axis, so its far bearing feels nearly all of the axial motion.
    lines = [
        at.line(order, at.about(mm_s), motion, "forced", Motion(0.4, 0.4, 0.8), -0.8)
        for order, mm_s in orders.items()
    ]
    return Excitation(at.housing, lines, heat_c=4)


def _bent_shaft(at: Place) -> Excitation:
    """The bow tilts the shaft's two bearings towards each other, so axially they are in opposite phase."""
    motion, other_end = Motion(0.6, -0.6j * at.vertical, 1), Motion(0.9, 0.9, -0.9)
    sizes = {1: at.near_heavy_spot(), 2: at.about(0.2)}
    return Excitation(
        at.housing, [at.line(n, mm_s, motion, "forced", other_end) for n, mm_s in sizes.items()]
    )


def _soft_foot(at: Place) -> Excitation:
    """The motor rocks on the foot, mostly up and down. Its twisted frame makes the air gap uneven."""
    motion = Motion(at.random.choice([-0.4, 0.4]), 1, 0.2)
    lines = [
        at.line(1, -1j * at.near_heavy_spot(), motion, "forced", 0.6, 0.2),
        at.line(2, at.about(0.2), motion, "forced", 0.6, 0.2),
        at.line({at.rate("supply"): 2}, at.about(0.2), motion, "magnetic", 0.8, 0.2),
    ]
    return Excitation(at.housing, lines)


def _looseness(at: Place) -> Excitation:
    """The part lifts and strikes once a turn. That gives many harmonics, and often half orders."""
    orders: dict[float, float] = {order: 0.55 * 0.82 ** (order - 1) for order in range(1, 11)}
    if at.random.random() < 0.5:
        orders |= {0.5: 0.2, 1.5: 0.16, 2.5: 0.1}
    lines = [
        at.line(n, at.about(mm_s), Motion(0.6, 1, 0.25), "forced", 0.35, 0.2) for n, mm_s in orders.items()
    ]
    return Excitation(at.housing, lines, Impacts(1, at.random.uniform(0, 1.5), jitter=0))


def _blade_pass(at: Place) -> Excitation:
    blades, motion = at.housing.rotor.blades, at.in_one_direction(axial=0.6)
    sizes = {blades: at.phase(), 2 * blades: at.about(0.2)}
    return Excitation(at.housing, [at.line(n, mm_s, motion, "air", 0.8) for n, mm_s in sizes.items()])


def _stall(at: Place, rate: str = "cell") -> Excitation:
    """A cell of stalled air goes round more slowly than the impeller, and the flow turns rough."""
    sizes = {1: at.phase(), 2: at.about(0.25)}
    lines = [at.line({at.rate(rate): n}, mm_s, at.rotating(0.4), "air", 0.8) for n, mm_s in sizes.items()]
    return Excitation(at.housing, lines, turbulence=2)


def _steady_stall(at: Place) -> Excitation:
    return _stall(at, "steady cell")


def _surge(at: Place) -> Excitation:
    """The whole column of air oscillates. The thrust and the flow noise rise and fall with it."""
    sizes = {1: at.about(0.5), 2: at.about(0.25), 3: at.about(0.12)}
    lines = [
        at.line({at.rate("surge"): n}, mm_s, Motion(0.5, 0.3, 1), "air", 0.9) for n, mm_s in sizes.items()
    ]
    return Excitation(at.housing, lines, turbulence=3, rumble=0.55, pulsation=0.9)


def _whirl(at: Place) -> Excitation:
    """The oil wedge carries the journal round in a forward orbit, at just under half of its speed."""
    order = at.random.uniform(0.40, 0.48)
    return Excitation(at.housing, [at.line(order, at.phase(), at.rotating(0.08), "forced", 0.5, 0.2)])


def _stator(at: Place) -> Excitation:
    """An uneven air gap or a shorted winding: the field pulls twice in each cycle of the supply."""
    motion, sizes = at.in_one_direction(), {2: at.phase(), 4: at.about(0.12)}
    lines = [at.line({at.rate("supply"): n}, mm_s, motion, "magnetic", 0.8, 0.2) for n, mm_s in sizes.items()]
    return Excitation(at.housing, lines)


def _broken_bars(at: Place) -> Excitation:
    """The pull dips each time the broken bar slips past a pole: at 2 × supply − poles × shaft."""
    rotor, motor, supply = at.housing.rotor, at.rate("motor"), at.rate("supply")
    motion, lines = at.rotating(), []
    for order, mm_s in {1: 0.75 * at.near_heavy_spot(), 2: at.about(0.25), 3: at.about(0.15)}.items():
        for side, share in {0: 1, -1: 0.4, 1: 0.4, -2: 0.12, 2: 0.12}.items():
            multiples = {motor: order - side * rotor.poles, supply: 2 * side}
            lines.append(at.line(multiples, share * mm_s, motion, "magnetic", 0.8, 0.2))
    for side, mm_s in {0: 0.06, -1: 0.04, 1: 0.04}.items():
        multiples = {motor: rotor.rotor_bars, supply: 2 * side}
        lines.append(at.line(multiples, at.about(mm_s), motion, "magnetic", 0.8, 0.1))
    return Excitation(at.housing, lines)


def _worn_belt(at: Place) -> Excitation:
    """A bad spot meets a pulley twice a lap, and tugs the two shafts towards each other."""
    motion, sizes = at.in_one_direction(), {1: 0.4, 2: 0.8, 3: 0.35, 4: 0.3}
    lines = [
        at.line({at.rate("belt"): n}, at.about(v), motion, "forced", 0.5, -0.8) for n, v in sizes.items()
    ]
    return Excitation(at.housing, lines)


def _belt_slip(at: Place) -> Excitation:
    return Excitation(at.housing, belt_slip=0.08)


def _eccentric_sheave(at: Place) -> Excitation:
    """It tightens the belts once a turn, so both shafts move along the belts at this sheave's speed."""
    return Excitation(at.housing, [at.line(1, at.phase(), at.in_one_direction(), "forced", 0.5, -0.8)])


def _overheating(at: Place) -> Excitation:
    return Excitation(at.housing, heat_c=55)


def _rolling(housing: Housing) -> bool:
    return housing.orders is not None


def _of_the_fan(housing: Housing) -> bool:
    return housing.part == "fan"


def _of_the_motor(housing: Housing) -> bool:
    return housing.in_motor


def _at_a_coupling(housing: Housing) -> bool:
    return housing.drive_end and not housing.rotor.belt


def _at_a_sheave(housing: Housing) -> bool:
    return housing.drive_end and housing.rotor.belt is not None


class FaultModel(NamedTuple):
    """`kind` is the alarm that it should raise, and `fits` says at which housings it can be."""

    source: Callable[[Place], Excitation]
    kind: str
    fits: Callable[[Housing], bool] = lambda _: True


FAULTS = {
    "inner_race": FaultModel(_inner_race, "inner_race", _rolling),
    "outer_race": FaultModel(_outer_race, "outer_race", _rolling),
    "ball": FaultModel(_ball, "ball", _rolling),
    "cage": FaultModel(_cage, "cage", _rolling),
    "lubrication": FaultModel(_lubrication, "lubrication", _rolling),
    "unbalance": FaultModel(_unbalance, "unbalance", _of_the_fan),
    "overhung_unbalance": FaultModel(_overhung_unbalance, "unbalance", _of_the_fan),
    "misalignment": FaultModel(_misalignment, "misalignment", _at_a_coupling),
    "misalignment_3x": FaultModel(_misalignment_3x, "misalignment", _at_a_coupling),
    "angular_misalignment": FaultModel(_angular_misalignment, "misalignment", _at_a_coupling),
    "bent_shaft": FaultModel(_bent_shaft, "misalignment", _of_the_fan),
    "soft_foot": FaultModel(_soft_foot, "looseness", _of_the_motor),
    "looseness": FaultModel(_looseness, "looseness"),
    "blade_pass": FaultModel(_blade_pass, "blade_pass", _of_the_fan),
    "stall": FaultModel(_stall, "stall", _of_the_fan),
    "steady_stall": FaultModel(_steady_stall, "stall", _of_the_fan),
    "surge": FaultModel(_surge, "stall", _of_the_fan),
    "whirl": FaultModel(_whirl, "whirl", lambda housing: not _rolling(housing)),
    "stator": FaultModel(_stator, "electrical", _of_the_motor),
    "broken_bars": FaultModel(_broken_bars, "electrical", _of_the_motor),
    "worn_belt": FaultModel(_worn_belt, "belt", _at_a_sheave),
    "belt_slip": FaultModel(_belt_slip, "belt", _at_a_sheave),
    "eccentric_sheave": FaultModel(_eccentric_sheave, "belt", _at_a_sheave),
    "overheating": FaultModel(_overheating, "temperature"),
}
