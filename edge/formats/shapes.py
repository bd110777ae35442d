"""What the first samples of a signal show it to be, where its name and unit do not say."""

from collections.abc import Sequence

import numpy as np

from edge.records import Samples

_SHORTEST_STEP = 16


def rises(values: Samples) -> bool:
    """Whether it rises steadily, as no vibration does. A few steps back are let through."""
    if len(values) > 64 and np.count_nonzero(np.diff(values[:64]) < 0) > 4:
        return False
    steps = np.diff(values[np.isfinite(values)])
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up >= max(4, len(steps) / 100) and down <= up // 100)


def is_ramp(values: Samples) -> bool:
    """Whether it rises steadily or follows a straight line, as a time does that jitters or counts down."""
    straightness = abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) if len(values) > 64 else 0
    return rises(values) or straightness > 0.999


def pulse_period(x: Samples) -> float | None:
    """Samples from pulse to pulse, if the signal jumps between two levels at an even pace."""
    low, span = x.min(), np.ptp(x)
    high = x > low + span / 2
    in_pulses = min(np.count_nonzero(high), np.count_nonzero(~high))
    # Vibration, and impacts that ring or decay, pass through the middle.
    between = np.count_nonzero(abs(x - (low + span / 2)) < span / 5)
    if between > 0.4 * in_pulses:
        return None
    edges = np.flatnonzero(high[1:] & ~high[:-1])
    if len(edges) < 2 or (periods := np.diff(edges)).min() < 4:
        return None
    # An overloaded sensor also has two levels. Unlike a tachometer, it moves slowly between them, or it shows
    # two of these three signs.
    flat, centred = np.mean((x == low) | (x == x.max())) > 0.8, abs(low + span / 2) < span / 10
    clipped = in_pulses > len(x) / 4 and sum((flat, centred, between > 0)) >= 2
    if clipped or between > max(0.03 * len(x), 1.2 * len(edges)):
        return None
    # A run-up changes the period slowly.
    if np.count_nonzero(abs(np.diff(periods)) > 1 + periods[1:] / 4) > len(periods) // 10:
        return None
    # Single spikes are impacts, unless they are all of one height and there is no vibration between them.
    wide = in_pulses >= 1.5 * len(edges)
    clean = max(x[high].std(), x[~high].std()) < span / 100
    return float(np.median(periods)) if wide or clean else None


def is_stepped(x: Samples) -> bool:
    """Whether it changes only now and then, as a setting does. A quiet sensor changes more often."""
    if np.count_nonzero(moves := x[1:] != x[:-1]) > len(x) / _SHORTEST_STEP + 1:
        return False
    changes = np.flatnonzero(moves)
    lengths = np.diff(changes) if len(changes) > 1 else changes
    return len(changes) > 0 and bool(lengths.min() >= _SHORTEST_STEP)


def is_length(x: Samples, axes: Sequence[Samples]) -> bool:
    """Whether it is the length of the vector that has those axes, but for rounding."""
    if any(len(axis) != len(x) for axis in axes):
        return False
    error = abs(np.sqrt(sum(axis * axis for axis in axes)) - x).mean()
    # An axis that carries gravity is close to the length, and to the same axis of the next sensor.
    return bool(error < 0.1 * x.std() and all(2 * error < abs(abs(axis) - x).mean() for axis in axes))


def are_unlike(signals: Sequence[Samples], named_apart: bool) -> bool:
    """Whether the signals cannot all be accelerometers in one unit, as when names and levels both differ."""
    means = np.array([x.mean() for x in signals])
    spreads = np.array([x.std() for x in signals])
    if named_apart and spreads.max() > 10 * spreads[spreads > 0].min(initial=np.inf):
        return True
    if len(signals) >= 6:  # an inertial unit, where only the accelerometer's axes add up to gravity
        lengths = np.linalg.norm(means[: len(means) // 3 * 3].reshape(-1, 3), axis=1)
        is_gravity = np.isclose(lengths[:, None], [1, 9.81], rtol=0.05).any(axis=1)
        if is_gravity.any() and not is_gravity.all():
            return True
    # A temperature or a pressure is steady, and far above the rest. So is gravity in mg or in counts.
    steady = (abs(means) > np.maximum(12, 20 * spreads)) & (spreads > 0)
    level = (abs(means) + spreads)[~steady].max(initial=0)
    return bool(steady.any() and 0 < level < 2)
