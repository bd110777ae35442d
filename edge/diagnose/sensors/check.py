"""Whether each accelerometer can be believed, by the shape and the level of its signal."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from edge.diagnose.sensors.shape import Shape, measure
from edge.records import M_S2_PER_UNIT, Assessment, Channel, Finding, ModuleFlag, Samples, Stream

# Condition → NAMUR NE 107 status (0 normal, 1 failure, 3 out of specification), and what was seen.
CONDITIONS = {
    "good": (0, "gives a live signal"),
    "open": (1, "is open-circuit, says the module: a broken cable or a loose connector"),
    "short": (1, "is short-circuited, says the module: a crushed cable or water in a connector"),
    "non_finite": (1, "gives samples that are not finite numbers"),
    "flat": (1, "gives one unchanging value: a dead input, sensor or cable"),
    "stuck": (1, "sticks at one value for moments: a loose contact or a failing input"),
    "quiet": (1, "is implausibly quiet: off its mounting, unpowered or disconnected"),
    "clipped": (3, "clips, so its levels are lower bounds: violent vibration, or too small a range"),
    "detached": (1, "hears far less than it did, while the fan runs: it may be loose, or the wrong type"),
    "ski_slope": (3, "has a wandering bias, a ski slope: water in a connector, or impacts that overload it"),
    "hum": (3, "picks up the supply's hum: a ground loop or a broken screen"),
}
OF_THE_SPECTRUM = ("detached", "ski_slope", "hum")
"""These conditions show only in a whole frame, so `signs.py` finds them."""

QUIET_G = 0.003
"""Convention. Ten times an industrial accelerometer's own noise. A fan at a running speed has more."""
RUNNING_G = 0.01
"""Convention. High frequencies below this are little more than a sensor's own noise."""
QUIET_RATIO = 20.0
"""Derived: a fan at a third of its speed falls 9- to 16-fold. A deeper fall is quiet, below `RUNNING_G`."""
COLLAPSE = 50.0
"""Convention. A fall this deep is quiet at any level if it is sudden, or if the level has no unit."""
RECOVERY = 4.0
"""Convention: 12 dB. A collapse lasts until the level has risen by this much."""
BELOW_PEERS_WITHOUT_UNIT = 300.0
"""Convention. With no unit, a channel is quiet this far below the loudest. With one, `COLLAPSE` is enough."""
RUNS_ABOVE_QUIET = 1.5
"""Convention. A channel is plainly alive this far above its quiet level."""
CONTRAST = 8.0
"""Tuned. A quiet channel is at fault only beside one that is this much louder."""
SPREAD = 3.0
"""Tuned. The levels of a coasting fan's sensors, and of the eighths of one step, stay within this ratio."""
LULL = 0.1
"""Convention. A part of a step with under this share of its level is a dropout."""
RAILS_ABOVE_G = 0.05
"""Convention. A signal of two values that is louder than this is no converter's last bit."""
CLIPPED_SAMPLES = 3
"""Convention. One peak has fewer samples at the range."""
SPOILING_HOLD = 0.02
"""Derived: a value held for under this share of a step changes no level, so it counts only if it recurs."""
PROVEN_QUIET_S = 0.5
"""Convention. A channel that was quiet for this long stays faulty until its own signal returns."""
QUICKLY_S = 5.0
"""Convention. The time constant with which the running level rises."""
SLOWLY_S = 3600.0
"""Convention. The time constant with which the running level falls, and the usual level moves."""
EPISODES_WITHIN_S = 15.0
"""Convention. A defect that comes twice within this time is held. A minor one must come three times."""
HOLD_S = 6.0
"""Derived: how long a defect is held. It exceeds the off-delay, so the alarm stays between episodes."""


@dataclass(frozen=True, slots=True)
class SensorHealth:
    """`condition` is `good`, or what is wrong. `ne107` is the NAMUR NE 107 status number."""

    channel: str
    condition: str = "good"
    ne107: int = 0

    @property
    def trusted(self) -> bool:
        """Its signal may name a fault, or clear one."""
        return self.condition == "good"

    @property
    def lower_bound(self) -> bool:
        """It clips, so the true level is at least the measured one."""
        return self.condition == "clipped"

    @property
    def measurable(self) -> bool:
        """Its samples are true, though they may not be the fan's whole vibration."""
        return self.condition in ("good", "clipped", *OF_THE_SPECTRUM)

    @property
    def evidence(self) -> str:
        return f"{self.channel} {CONDITIONS[self.condition][1]}."


@dataclass(frozen=True, slots=True)
class SensorReading:
    """`all_quiet` says that every channel has gone quiet together."""

    time_s: float
    channels: tuple[SensorHealth, ...]
    all_quiet: bool
    assessment: Assessment

    def with_conditions(self, conditions: Mapping[str | None, str | None]) -> "SensorReading":
        """By channel, those that the frames have found. A fault of the signal's shape outranks them."""
        channels = (
            SensorHealth(each.channel, found, CONDITIONS[found][0])
            if each.trusted and (found := conditions.get(each.channel))
            else each
            for each in self.channels
        )
        return replace(self, channels=tuple(channels)) if conditions else self


class _Track:
    """One channel through time. Levels are in g where the unit allows, else as sampled."""

    def __init__(self, channel: Channel) -> None:
        self.name, self.unit = channel.name, channel.unit
        self.in_g = channel.unit in M_S2_PER_UNIT
        self.health = SensorHealth(channel.name)
        self.defect: str | None = None
        self._blip: str | None = None
        self.health_since_s = 0.0
        self.level = self.quiet_below = self._running_level = self._usual_level = 0.0
        self.level_before = self._collapsed_below = self._calmest = 0.0
        self._scale = M_S2_PER_UNIT[channel.unit or ""] / M_S2_PER_UNIT["g"] if self.in_g else 1.0
        self._faded = self._fell = self._in_episode = False
        self._quantum = math.inf
        self._episodes_s: list[float] = []
        self._held, self._held_until_s = "good", 0.0

    @property
    def quiet(self) -> bool:
        return self.level <= self.quiet_below

    @property
    def runs(self) -> bool:
        return self.level > RUNS_ABOVE_QUIET * self.quiet_below

    def outdone_by(self, peer: "_Track") -> bool:
        """A blast that starts or ends in this step leaves part of it calm on every channel."""
        if not (peer.runs and min(peer.level, SPREAD * peer._calmest) > CONTRAST * self.level):
            return False
        if not (self._running_level and peer._running_level):
            return True
        return peer.level / peer._running_level > SPREAD * self.level / self._running_level

    def measure(self, shape: Shape, flag: ModuleFlag | None, length: int) -> None:
        """What this step says of the channel, without regard to the others."""
        resolved = shape.stride >= 3 and shape.rms >= 3 * shape.quantum
        # A coarse converter shows a machine at rest as its last bit flickering, or as nothing at all.
        # An input that is thrown from rail to rail has two values too: only its size tells them apart.
        loud = RAILS_ABOVE_G if self.in_g else RUNS_ABOVE_QUIET * self._running_level or math.inf
        railed = bool(shape.railed and self._scale * shape.rms > loud)
        if shape.rms:
            # The last few samples of a dying input look like flicker too, but of a far larger bit.
            flickers = shape.ties > 0.5 and shape.rms < 0.8 * shape.quantum < 1.2 * self._quantum
            self._faded, self._quantum = flickers and not railed, shape.quantum
        self._blip = "stuck" if shape.held and resolved else None
        self.defect = self._broken(shape, flag, railed) or (
            self._blip if shape.held > SPOILING_HOLD * length else None
        )
        self._follow_level(shape, resolved)

    def _broken(self, shape: Shape, flag: ModuleFlag | None, railed: bool) -> str | None:
        if flag in ("open", "short"):
            return flag
        if math.isnan(shape.rms):
            return "non_finite"
        if shape.rms == 0:
            return None if self._faded else "flat"
        piled = shape.piled and shape.rms > shape.quantum
        return "clipped" if flag or railed or piled or shape.at_full_scale >= CLIPPED_SAMPLES else None

    def _follow_level(self, shape: Shape, resolved: bool) -> None:
        # A step that is silent in part counts as its silent part: a dropout, or a knock on a fan at rest.
        self._calmest = self._scale * shape.rms * (shape.lull if resolved else 1)
        level = self._calmest if shape.lull < LULL else self._scale * shape.rms
        self._watch_for_collapse(level)
        self._fell = self.level > max(CONTRAST * level, self._running_level / 3)
        self.level_before, self.level = self.level, level
        if self.in_g:
            fallen = min(self._running_level / QUIET_RATIO, RUNNING_G)
            self.quiet_below = max(QUIET_G, fallen, self._collapsed_below)
        else:
            self.quiet_below = max(self._running_level / COLLAPSE, shape.quantum * self._faded)

    def _watch_for_collapse(self, level: float) -> None:
        before = min(self._running_level, max(self.level, self.level_before))
        if level < min(before / COLLAPSE, self._usual_level / RECOVERY):
            self._collapsed_below = RECOVERY * level
        elif level > self._collapsed_below:
            self._collapsed_below = 0.0
        else:  # it follows the level down, so a fan that stops and starts again has recovered
            self._collapsed_below = min(self._collapsed_below, RECOVERY * level)

    def compare(self, loudest: float) -> None:
        below = min(loudest / COLLAPSE, RUNNING_G) if self.in_g else loudest / BELOW_PEERS_WITHOUT_UNIT
        self.quiet_below = max(self.quiet_below, below)

    def judge(self, defect: str | None, now_s: float, span_s: float, alone: bool) -> None:
        """Take the step's verdict, and hold a defect that comes and goes."""
        # A fan does not fall silent again and again. Blasts do, but on every channel at once.
        episode = defect or self._blip or ("quiet" if self._fell and self.quiet and alone else None)
        self._count(episode, now_s, minor=episode == "clipped" or bool(self._blip and not defect))
        condition = defect or (self._held if now_s < self._held_until_s else "good")
        if condition != self.health.condition:
            self.health = SensorHealth(self.name, condition, CONDITIONS[condition][0])
            self.health_since_s = now_s
        if condition == "good" and not self.quiet:
            follow_s = QUICKLY_S if self.level > self._running_level else SLOWLY_S
            self._running_level = _towards(self._running_level, self.level, span_s / follow_s)
            self._usual_level = _towards(self._usual_level, self.level, span_s / SLOWLY_S)

    def _count(self, episode: str | None, now_s: float, minor: bool) -> None:
        if episode and not self._in_episode:
            self._episodes_s = [
                *(at_s for at_s in self._episodes_s if now_s - at_s < EPISODES_WITHIN_S),
                now_s,
            ]
        self._in_episode = episode is not None
        if episode and len(self._episodes_s) >= (3 if minor else 2):
            self._held, self._held_until_s = episode, now_s + HOLD_S


class SensorCheck:
    """Remembers each channel by name and unit, across gaps and recordings."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str | None], _Track] = {}
        self._stream: Stream | None = None
        self._tracks: list[_Track] = []
        self._full_scales = np.empty(0)
        self._elapsed_s = 0.0
        self._was_quiet = False

    def check(
        self,
        samples: Samples,
        stream: Stream,
        end_s: float,
        flags: Mapping[str, ModuleFlag],
    ) -> SensorReading:
        """Judge one step: a row for each of the stream's accelerometers, as sampled."""
        if stream is not self._stream:
            self._follow(stream)
        tracks, span_s = self._tracks, samples.shape[1] / stream.rate_hz
        self._elapsed_s += span_s
        for track, shape in zip(tracks, measure(samples, self._full_scales), strict=True):
            track.measure(shape, flags.get(track.name), samples.shape[1])
        live = [track for track in tracks if track.defect in (None, "clipped")]
        loudest = {
            track.unit: track.level for track in sorted(live, key=attrgetter("level")) if not track.defect
        }
        for track in live:
            track.compare(loudest.get(track.unit, 0.0))
        self._was_quiet = all_quiet = self._all_quiet(live)

        findings, absent = [], set[tuple[str, str | None]]()
        for track in tracks:
            defect = track.defect or self._lone_quiet(track, live)
            track.judge(defect, self._elapsed_s, span_s, alone=len(live) < 2 or not all_quiet)
            if not track.health.trusted:
                health = track.health
                findings.append(
                    Finding("sensor", "sensor", "sensors", health.evidence, track.name, health.condition)
                )
            elif not track.quiet:
                absent.add(("sensor", track.name))
        assessment = Assessment("sensors", end_s, span_s, tuple(findings), frozenset(absent))
        return SensorReading(end_s, tuple(track.health for track in tracks), all_quiet, assessment)

    def _lone_quiet(self, track: _Track, live: list[_Track]) -> str | None:
        proven = track.health.condition == "quiet" and self._elapsed_s - track.health_since_s > PROVEN_QUIET_S
        return "quiet" if track.quiet and (proven or any(map(track.outdone_by, live))) else None

    def _all_quiet(self, live: list[_Track]) -> bool:
        if live:
            return all(track.quiet and not track.defect for track in live)
        # Dead inputs say nothing of the fan, but if several die at one instant it may have lost power.
        tracks = self._tracks
        together = self._was_quiet or all(track.health.condition != "flat" for track in tracks)
        return together and len(tracks) > 1 and all(track.defect == "flat" for track in tracks)

    def _follow(self, stream: Stream) -> None:
        channels = stream.accelerometers
        self._stream = stream
        self._tracks = [self._known.setdefault((each.name, each.unit), _Track(each)) for each in channels]
        for track in self._tracks:
            track.level = track.level_before = 0.0  # a fall across a break was not seen to be sudden
        self._full_scales = np.array([each.full_scale or math.inf for each in channels], float)


def _towards(average: float, level: float, share: float) -> float:
    """One step of an average in decibels. It starts from the first level."""
    return average * math.pow(level / average, min(share, 1)) if average else level
