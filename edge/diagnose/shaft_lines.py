"""The lines that every rotor makes, and the patterns that they form."""

from edge.diagnose.detect import Check
from edge.diagnose.sensor import Sensor
from edge.diagnose.tones import LineSet, Tone, together

RIVAL = 0.5
"""Convention. A second order or a row of harmonics of this share of 1× is the sign of a fault of its own."""
DOMINANT = 0.7
"""Derived: a line of this share of a level has half of its power."""
RATTLE_LINE = 0.15
"""Tuned. The share of the largest line that a harmonic needs, to count as part of a rattle."""
HALF_ORDERS = 0.1
"""Convention. A rattle's half orders fall by no more than 20 dB from the first to the third."""
RATTLE_LINES = 4
"""Convention. Fewer harmonics than this are misalignment's."""

# A bin that two sets share goes to the earlier set. The shares of the limit are the usual ones of band
# alarms.
SHAFT_LINES = (
    LineSet("order1", lambda train: [train.shaft_hz], 0.8),
    LineSet("blade_pass", lambda train: [k * (train.blade_pass_hz or 0) for k in (1, 2, 3)], 0.6),
    LineSet("mesh", lambda train: [train.mesh_hz or 0]),
    LineSet("other_rotors", lambda train: train.rotor_lines.values(), 0.6),
    LineSet("order2", lambda train: [2 * train.shaft_hz], 0.5),
    LineSet("harmonics", lambda train: [order * train.shaft_hz for order in range(3, 11)], 0.4),
    LineSet("other_shafts", lambda train: train.other_shafts_hz, 0.45),
)
OTHER_LINES = (
    LineSet("other_shafts", lambda train: [k * hz for hz in train.other_shafts_hz for k in (2, 3)], 0.45),
    LineSet("harmonics", lambda train: [(order + 0.5) * train.shaft_hz for order in range(10)], 0.4),
    LineSet("subsynchronous", lambda _: [], 0.35),
)
OWN_GROUPS = ("order1", "order2", "blade_pass", "mesh", "sidebands")
"""The lines that are always taken to be the fan's own, and never a neighbour's."""


def harmonic(sensor: Sensor, order: float) -> Tone | None:
    """The shaft's line at this order, if it stands clear of the noise and is no other source's."""
    tones = (*sensor.tones("order1"), *sensor.tones("order2"), *sensor.tones("harmonics"))
    shaft_hz = sensor.train.shaft_hz if sensor.train else 0
    return next((tone for tone in tones if tone.clear and abs(tone.hz / shaft_hz - order) < 0.01), None)


def has_half_orders(sensor: Sensor) -> bool:
    """A neighbour at half the speed has a third harmonic too, but hardly a fifth."""
    first, third, fifth = (harmonic(sensor, order) for order in (0.5, 1.5, 2.5))
    if not (first and third and fifth):
        return False
    return first.rms > RATTLE_LINE * _largest(sensor) and min(third.rms, fifth.rms) > HALF_ORDERS * first.rms


def rattle(sensor: Sensor) -> tuple[Tone, ...]:
    """A row of higher harmonics or of half orders, or nothing."""
    largest, clear = _largest(sensor), [tone for tone in sensor.tones("harmonics") if tone.clear]
    least = RATTLE_LINE * max([largest, *(tone.rms for tone in clear)])
    row = tuple(tone for tone in clear if tone.rms > least)
    long = len(row) >= RATTLE_LINES and together(row) > RIVAL * largest
    return tuple(sorted(row)) if long or has_half_orders(sensor) else ()


def second_and_third(sensor: Sensor) -> tuple[Tone, ...]:
    return tuple(tone for order in (2, 3) if (tone := harmonic(sensor, order)))


def misaligned_orders(sensor: Sensor) -> list[Check]:
    """The exceedances that 2× and 3× make, if they are nearly as large as 1×.

    Impacts raise the shaft's harmonics too, though not to their limits.
    """
    if not (exceeding := sensor.exceeding("order2", "harmonics")):
        return []
    low = together(second_and_third(sensor))
    if low < RIVAL * together(sensor.tones("order1")) or rattle(sensor):
        return []
    return [e for e in exceeding if low > DOMINANT * e.value and (e.over_limit or not sensor.hears_impacts)]


def first_order_dominates(sensor: Sensor) -> bool:
    """Whether 1× stands over its harmonics and the noise. A large line of another source is ignored."""
    once = sensor.size("order1")
    others = (
        sensor.size(measure) for measure in sensor.indicators.lines if measure not in ("order1", "harmonics")
    )
    rest = max(sensor.velocity**2 - sum(size**2 for size in others), 0) ** 0.5
    return once > DOMINANT * rest and sensor.size("order2") < RIVAL * once and not rattle(sensor)


def _largest(sensor: Sensor) -> float:
    """The largest of the first three orders, which are those that misalignment raises."""
    third = harmonic(sensor, 3)
    return max(together(sensor.tones("order1")), together(sensor.tones("order2")), third.rms if third else 0)
