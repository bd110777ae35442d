"""Whether the fan runs. One table of transitions decides it, and nothing else does."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from edge.config import Config
from edge.diagnose.frames import FanState, Frame, PlantValues
from edge.diagnose.limits import SMALL_MM_S
from edge.diagnose.speed.estimates import STEADY_DRIFT, Confidence, Estimate, SpeedEstimator
from edge.diagnose.speed.noise import INTACT, LOST, Noise, NoiseRatio
from edge.diagnose.speed.search import SAME_SPEED, SPEED_STEP
from edge.records import Assessment, Finding, Samples, Stream

LOWEST_SHARE = 0.3
"""Convention. The draught of a mine turns a tripped fan at up to a quarter of its nominal speed."""
FAR_BELOW = 0.5
"""Convention. A fan that turns at under this share of its commanded speed is no longer driven."""
RESTARTED = 1.25
"""Tuned. A stopped fan must pass a limit by this ratio, so that one near it does not start and stop."""
CHANGING_DRIFT = 0.1
"""Tuned. Over the middle three quarters of a frame, a hunting drive moves the speed by less than this."""
RAMP_A_SECOND = 0.0015
"""Derived: a large fan coasts down by more than this share of its speed in a second."""
START_S = 30.0
"""Convention. A fan that is told to run turns plainly within this time."""
AT_ONCE_S = 0.3
"""Derived: two steps of the sensor check, as one alone may be a dropout."""
STOPPED = ("stopped", None)


@dataclass(frozen=True, slots=True)
class Speed:
    """`ramp` is -1 while the speed falls from frame to frame, 1 while it rises, and else 0.

    It is not `trusted` soon after a start, when a neighbour's lines are the plainer. Nor is it on a machine
    that usually shows its speed and does not now. `step` is its change since the last frame, as a share.
    """

    state: FanState
    estimate: Estimate
    ramp: int = 0
    trusted: bool = True
    step: float = 0.0

    @property
    def hz(self) -> float | None:
        return 0.0 if self.state == "stopped" else self.estimate.hz

    @property
    def rpm(self) -> float | None:
        return 60 * self.hz if self.hz else None

    @property
    def measured(self) -> bool:
        return self.state != "stopped" and self.estimate.measured

    @property
    def known(self) -> bool:
        """Whether the speed is known well enough to tell the shaft's lines from others."""
        return self.state != "stopped" and self.estimate.confidence >= Confidence.STATED

    @property
    def moving(self) -> bool:
        return self.state == "changing" or (self.state == "steady" and self.ramp != 0)

    @property
    def settled(self) -> bool:
        """Whether the fan runs at a steady speed."""
        return self.state != "stopped" and not self.moving

    @property
    def is_constant(self) -> bool:
        """Whether the speed was measured, and holds well enough to leave each line in its own bins."""
        return self.measured and self.settled and max(self.estimate.drift, 2 * abs(self.step)) < STEADY_DRIFT

    @property
    def warp(self) -> Samples | None:
        return self.estimate.rotation.warp if self.estimate.rotation else None


@dataclass(frozen=True)
class Signs:
    """All that one frame says of the fan's running. `step` is the change of speed since the last one.

    `resting_level` is the least vibration since it stopped, or 0.
    """

    frame: Frame
    estimate: Estimate
    noise: Noise
    lowest_rpm: float | None
    step: float
    ramp: int
    resting_level: float

    @cached_property
    def full_hz(self) -> float:
        """Where no speed is known at all, speeds are shares of the usual one."""
        return (self.estimate.sources.configured_rpm or 0) / 60 or self.noise.fastest_learnt_hz or 1.0

    @cached_property
    def commanded_hz(self) -> float | None:
        return None if self.frame.plant.running is False else self.estimate.commanded_hz

    @cached_property
    def lowest_hz(self) -> float:
        return self.lowest_rpm / 60 if self.lowest_rpm else LOWEST_SHARE * self.full_hz

    @cached_property
    def least_hz(self) -> float:
        """The speed below which the fan has stopped.

        A fan that is still running up lags behind its command.
        """
        if not self.commanded_hz:
            return self.lowest_hz
        return min(FAR_BELOW * self.commanded_hz, self.lowest_hz if self.ramp > 0 else math.inf)

    @cached_property
    def counted(self) -> bool:
        return self.estimate.confidence == Confidence.COUNTED

    @cached_property
    def known_hz(self) -> float | None:
        """One or two lines prove nothing, because they may be another machine's."""
        return self.estimate.hz if self.estimate.confidence >= Confidence.CERTAIN else self.commanded_hz

    @cached_property
    def ratio(self) -> NoiseRatio | None:
        return self.noise.ratio(self.known_hz or self.estimate.hz)

    @cached_property
    def noise_hz(self) -> float | None:
        return self.noise.speed_hz(self.full_hz)

    @cached_property
    def by_the_plant(self) -> str | None:
        """What says that the fan stands, beside the vibration."""
        plant = self.frame.plant
        if plant.running is False:
            return "The fan is told to stand still"
        if plant.speed_rpm is not None and not self.estimate.commanded_hz and not self.estimate.problem:
            return f"The drive reports {plant.speed_rpm:.0f} rpm"
        silent = self.frame.tachometer is not None and not self.estimate.sources.tachometer_rpm
        return "The tachometer gives no pulses" if silent else None


def _turns_too_slowly(signs: Signs) -> str | None:
    """If the fan is as noisy as usual, lines at a low speed do not come from its shaft."""
    hz, confidence = signs.estimate.hz or 0, signs.estimate.confidence
    if confidence < Confidence.CERTAIN or hz >= signs.least_hz:
        return None
    quiet = signs.noise_hz < 2 * signs.least_hz if signs.noise_hz else signs.noise.faint
    if not (signs.counted or signs.estimate.blade_pass == "heard" or quiet):
        return None
    if signs.commanded_hz:
        return f"The shaft turns at {60 * hz:.0f} rpm, and is told to turn at {60 * signs.commanded_hz:.0f}."
    return f"The shaft turns at {60 * hz:.0f} rpm, and a running one at {60 * signs.lowest_hz:.0f} or more."


def _is_quiet(signs: Signs) -> str | None:
    """A fan that is driven very slowly is quiet too."""
    driven = signs.commanded_hz and (signs.commanded_hz < signs.lowest_hz or signs.estimate.measured)
    return _QUIET if signs.frame.all_quiet and not (signs.counted or driven) else None


def _has_lost_its_noise(signs: Signs) -> str | None:
    """A sensor that is deaf in one band keeps the others."""
    if signs.counted or not (ratio := signs.ratio) or ratio.highest >= INTACT:
        return None
    lost = ratio.mean < LOST if signs.known_hz else (signs.noise_hz or math.inf) < signs.least_hz
    evidence = (
        f"The fan's own noise has fallen to {ratio.mean:.0%}, far more than a running speed explains. Any"
        " lines that are left come from a neighbour, or else every sensor has come off its mounting."
    )
    return evidence if lost else None


def _has_lost_its_blade_pass(signs: Signs) -> str | None:
    """Another rotor keeps up the noise and the 1× line. A very slow one is too faint to hear."""
    if signs.estimate.blade_pass != "lost" or (signs.commanded_hz or math.inf) < signs.lowest_hz:
        return None
    beside = f"{signs.by_the_plant}. " if signs.by_the_plant else ""
    return f"{beside}Its blade pass is gone, and another rotor's is plain. If it runs, check its `blades`."


def _stands_by_the_plant(signs: Signs) -> str | None:
    """The plant is not believed while the fan is as noisy as before."""
    if signs.counted or not signs.by_the_plant or not signs.noise.channels:
        return None
    if signs.ratio:
        fallen = signs.ratio.mean < INTACT
        return (
            f"{signs.by_the_plant}, and its noise is {signs.ratio.mean:.0%} of what it was."
            if fallen
            else None
        )
    smooth = all((each.in_mm_s(each.velocity) or math.inf) < SMALL_MM_S for each in signs.noise.channels)
    if signs.frame.plant.running is False:
        low = smooth or signs.noise.faint or not signs.estimate.measured
    else:
        low = signs.noise.faint and (smooth or not signs.estimate.measured)
    return f"{signs.by_the_plant}, and the vibration is low." if low else None


def _has_not_started(signs: Signs) -> str | None:
    """Knocks, blasts and neighbours shake a fan at rest, but do not bring back its bearings' noise."""
    if signs.counted or (signs.commanded_hz and signs.commanded_hz < signs.lowest_hz):
        return None
    knocked = any(each.moments.knocked for each in signs.noise.channels) and not signs.commanded_hz
    if _sounds_like_running(signs) and not knocked:
        return None
    return "The noise of running has not come back since the fan stopped."


def _sounds_like_running(signs: Signs) -> bool:
    louder = signs.known_hz and signs.noise.level > RESTARTED**2 * signs.resting_level
    rough_hz = signs.noise_hz or math.inf
    if not signs.ratio:
        return bool(signs.noise.channels) and bool(louder or not signs.noise.faint)
    if not signs.known_hz:
        return rough_hz >= RESTARTED * signs.least_hz
    if louder and signs.resting_level:
        return signs.ratio.mean >= RESTARTED * LOST
    # The second harmonic of a fan that only windmills may be mistaken for its speed.
    return signs.ratio.mean >= INTACT and bool(signs.commanded_hz or rough_hz >= RESTARTED * signs.least_hz)


def _changes_speed(signs: Signs) -> bool:
    estimate = signs.estimate
    lost = estimate.smeared and estimate.confidence == Confidence.ASSUMED
    return lost or estimate.drift > CHANGING_DRIFT or abs(signs.step) > SPEED_STEP


_QUIET = "Every working channel is quiet. The fan has stopped, or possibly all its sensors are lost."
_RUNNING: tuple[FanState, ...] = ("changing", "steady", "unknown")
_ANY: tuple[FanState, ...] = ("stopped", *_RUNNING)

# From these states, on this sign, to this state. The first row that fits holds. A stop's sign says why.
TRANSITIONS: tuple[tuple[tuple[FanState, ...], Callable[[Signs], object], FanState], ...] = (
    (_ANY, _turns_too_slowly, "stopped"),
    (_ANY, _is_quiet, "stopped"),
    (_ANY, _stands_by_the_plant, "stopped"),
    (_ANY, _has_lost_its_noise, "stopped"),
    (_ANY, _has_lost_its_blade_pass, "stopped"),
    (("stopped",), _has_not_started, "stopped"),
    (("stopped",), lambda _: True, "changing"),
    (_RUNNING, _changes_speed, "changing"),
    (_RUNNING, lambda signs: signs.estimate.confidence > Confidence.ASSUMED, "steady"),
    (_RUNNING, lambda _: True, "unknown"),
)


class RunState:
    """`stopped` is how the fan was before a restart."""

    def __init__(self, config: Config, stopped: bool) -> None:
        self.estimator = SpeedEstimator(config)
        self.speed = Speed("stopped" if stopped else "unknown", Estimate())
        self._reason: str | None = None
        self._steps: deque[float] = deque([0.0], maxlen=4)
        self._found: deque[bool] = deque(maxlen=1000)
        self._stream: Stream | None = None
        self._end_s = self._span_s = self._resting_level = self._reached_hz = 0.0
        self._commanded_s = self._stopped_s = self._moved_s = -math.inf

    def follow(self, frame: Frame, noise: Noise) -> Speed:
        last = self.speed
        if frame.stream != self._stream or frame.end_s - self._end_s > 1.5 * frame.span_s:
            self.estimator.forget()
            self._steps.append(0.0)
            last = Speed(last.state if last.state == "stopped" else "unknown", Estimate())
        self._stream, self._end_s, self._span_s = frame.stream, frame.end_s, frame.span_s
        estimate = self.estimator.estimate(frame, noise)
        step = self._step(estimate, last.estimate)
        signs = Signs(
            frame,
            estimate,
            noise,
            self.estimator.config.machine.lowest_rpm,
            step,
            self._ramp,
            self._resting_level,
        )
        state, sign = next(
            (to, sign) for states, test, to in TRANSITIONS if last.state in states and (sign := test(signs))
        )
        self._resting_level = min(self._resting_level or noise.level, noise.level) * (state == "stopped")
        self._reason = sign if isinstance(sign, str) else None
        if state in ("steady", "unknown"):
            self._found.append(state == "steady")
        self._stopped_s = frame.end_s if state == "stopped" else self._stopped_s
        usual = state == "steady" or 2 * sum(self._found) <= len(self._found)
        trusted = usual and frame.end_s - self._stopped_s > START_S
        self.speed = Speed(state, estimate, signs.ramp, trusted, step)
        self._moved_s = self._moved_s if self.speed.settled else frame.end_s
        return self.speed

    def assess(self, step: Assessment, all_quiet: bool, plant: PlantValues) -> Assessment:
        """The sensor check's assessment of one step, with the alarm `stopped`.

        A frame takes seconds. So where only the vibration tells the speed, a quiet step is a stop at once.
        """
        self._note_command(step.time_s, plant)
        driven = self.speed.estimate.reported
        reason = _QUIET if all_quiet and not driven else self._reason
        findings, absent = step.findings, step.absent
        runs = self.speed.state != "stopped" and (driven or (absent and not all_quiet))
        if plant.running is False or runs:
            absent |= {STOPPED}
        if reason or self._may_be_on_a_ramp(step.time_s):
            # One sensor of a fan that stands or coasts hears far less than another.
            findings = tuple(finding for finding in findings if finding.severity != "quiet")
        if reason and not self._is_starting(step.time_s, plant):
            findings += (
                Finding("stopped", "stopped", "sensors", reason, wait_s=self._wait_s(reason, plant)),
            )
        return Assessment(step.witness, step.time_s, step.span_s, findings, absent)

    def _is_starting(self, time_s: float, plant: PlantValues) -> bool:
        return plant.awaits_command or time_s - self._commanded_s < START_S

    def _may_be_on_a_ramp(self, time_s: float) -> bool:
        """A steep ramp hides the shaft's lines."""
        return self.speed.moving or (self.speed.state == "unknown" and time_s - self._moved_s < START_S)

    def _wait_s(self, reason: str, plant: PlantValues) -> float | None:
        """One frame alone may be mistaken."""
        if reason != _QUIET:
            return 2.5 * self._span_s
        return AT_ONCE_S if plant.running else None

    def _note_command(self, time_s: float, plant: PlantValues) -> None:
        """The time to start counts from the run command, and again from each new highest speed.

        A drive that hunts rises again and again, but gets no higher.
        A ramp smears a rotor's blade pass, so the drive's speed stands in until that is heard.
        """
        estimate = self.speed.estimate
        hz, followed = estimate.hz or 0, estimate.measured or estimate.blade_pass == "lost"
        rising = self._reason and followed and len(self._steps) > 1 and self._ramp > 0
        if plant.running is False:
            self._commanded_s, self._reached_hz = time_s, 0.0
        elif rising and hz > SAME_SPEED[1] * self._reached_hz and time_s - self._commanded_s < START_S:
            self._commanded_s, self._reached_hz = time_s, hz
        elif self.speed.state == "steady":
            self._commanded_s = -math.inf

    def _step(self, now: Estimate, last: Estimate) -> float:
        if not (now.hz and last.hz and min(now.confidence, last.confidence) > Confidence.ASSUMED):
            if self.speed.state in ("stopped", "changing"):
                self._steps.clear()
            return 0.0
        step = now.hz / last.hz - 1
        self._steps.append(step / self._span_s)
        return step

    @property
    def _ramp(self) -> int:
        """A speed that has only just been found after a change is taken to be rising still."""
        if all(step > RAMP_A_SECOND for step in self._steps):
            return 1
        return -1 if all(step < -RAMP_A_SECOND for step in self._steps) else 0
