"""The samples and plant values of the fan that a configuration describes."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from threading import RLock

import numpy as np

from edge.config import Config
from edge.config.daq import tachometer_name
from edge.config.process import ProcessInput
from edge.diagnose.limits import limits_of
from edge.errors import ConfigError
from edge.records import Channel, Samples, Stream
from hwsim.fan import RATE_HZ, Ramp
from hwsim.machine.drive import Drive
from hwsim.machine.faults import FAULTS
from hwsim.machine.layout import Housing, housings_of, rotors_of
from hwsim.machine.outside import FIXED, Effect
from hwsim.machine.sources import Excitation, ExcitationLine, Place, healthy_impeller, healthy_motor
from hwsim.machine.structure import Active, Structure
from hwsim.machine.synthesis import Singles, add_tones, fill_with_pulses
from hwsim.surroundings import tone_g

CHUNK_S = 1.0
FAULT_ALARM_LIMITS = 1.3
"""At size 1, a fault's lines are this many times the velocity alarm limit, in their strongest direction."""
MM_S_PER_GRAM = 0.005
"""What a balance weight adds to the horizontal 1× at full speed."""
AMBIENT_C, WARMING_S = 25.0, 600.0


class SimulatedMachine:
    """The same configuration, seed and calls give the same samples.

    `healthy_mm_s` is the velocity of the roughest sensor at full speed. With `tachometers`, every rotor
    has one, and not only those that the configuration wires. These fields may be set at any time: `flow`
    multiplies the turbulence, as a damper or the blades' pitch does, and `effects` changes what a sensor
    delivers, by its row.
    """

    def __init__(
        self,
        config: Config,
        seed: int = 0,
        rate_hz: float = RATE_HZ,
        healthy_mm_s: float = 1.4,
        tachometers: bool = False,
    ) -> None:
        if not config.channels:
            raise ConfigError("the configuration has no [[channels]], so there is no sensor to simulate")
        self.config, self.random = config, np.random.default_rng(seed)
        random = self.random
        self.housings = housings_of(config, random)
        self.drives = {rotor.name: Drive(rotor) for rotor in rotors_of(config)}
        wired = [each.name for each in config.tachometers]
        names = [tachometer_name(), *map(tachometer_name, config.rotor_names[1:])]
        self._tachometers = {
            name: drive.rotor
            for name, drive in zip(names, self.drives.values(), strict=True)
            if tachometers or name in wired
        }
        channels = [Channel(each.name, "g") for each in config.channels]
        channels += [Channel(name, "V", "tachometer") for name in self._tachometers]
        self.stream = Stream(rate_hz, tuple(channels))
        self.flow, self.time_s, self.effects = 1.0, 0.0, dict[int, Effect]()
        self.active: dict[tuple[str, str], Active] = {}
        self._lock = RLock()
        self._structure = Structure(self.housings, rate_hz, healthy_mm_s, random)
        # A rigid support has its first resonance above the running speed, and a flexible one far below.
        self._resonance = random.uniform(*((1.8, 4) if config.machine.mounting == "rigid" else (0.15, 0.3)))
        self._vertical, self._heavy_spot = random.uniform(0.5, 0.9), cmath.exp(2j * math.pi * random.random())
        self._cell_order, self._surge_hz = random.uniform(0.55, 0.78), random.uniform(0.4, 2.5)
        self._creep = random.uniform(0.005, 0.025)
        self._rise_c = {each.name: random.uniform(15, 35) for each in self.housings}
        self._celsius = {name: AMBIENT_C + rise for name, rise in self._rise_c.items()}
        self._wander, self._hz, self._turns = 0.0, dict[str, float](), defaultdict[str, float](float)
        self._left = np.empty((len(channels), 0))
        self._add_healthy_lines(healthy_mm_s)

    def place(self, housing: Housing) -> Place:
        return Place(housing, self.housings, self.random, self._heavy_spot, self._vertical)

    def housing_for(self, fault: str, name: str | None = None) -> Housing:
        """The named housing, or else the first that can have this fault. The fan's come first."""
        fitting = [each for each in self.housings if FAULTS[fault].fits(each)]
        named = [each for each in fitting if not name or each.name.casefold() == name.casefold()]
        if not named:
            places = f"it can be at {', '.join(each.name for each in fitting)}" if fitting else ""
            raise ConfigError(f"{fault}: {places or 'this fan has no sensor on a part that can have it'}")
        return min(named, key=lambda each: each.part != "fan")

    def set_fault(self, fault: str, size: float = 1.0, over_s: float = 0.0, at: str | None = None) -> None:
        """Grow or mend one of `FAULTS` at a housing. Size 1 is one that no analyst would miss; 0 is none."""
        housing = self.housing_for(fault, at)
        with self._lock:
            if (fault, housing.name) not in self.active:
                scale = FAULT_ALARM_LIMITS * limits_of(self.config).mm_s.alarm
                self.add(fault, FAULTS[fault].source(self.place(housing)), 0, scale)
            self.active[fault, housing.name].size.go(size, over_s)

    def set_weight(self, weight_g: complex) -> None:
        """Fit a balance weight in place of any earlier one. Its angle counts against the turning."""
        at = self.place(self.housing_for("unbalance"))
        line = at.line(1, MM_S_PER_GRAM * weight_g.conjugate(), at.rotating(), "rotating", 0.8, 0.35)
        with self._lock:
            self.add("weight", Excitation(at.housing, [line]), 1)

    def add(self, name: str, source: Excitation, size: float, scale: float = 1.0) -> Active:
        """The source stays until its size has been sent to 0."""
        active = self.active[name, source.housing.name] = Active(source, scale, Ramp(size))
        self._table: _Table | None = None
        return active

    def set_speed(self, rpm: float, over_s: float = 0.0, rotor: str | None = None) -> None:
        """Set the named rotor's speed.

        With no name, set the first rotor's, and change the others in proportion.
        """
        drives = [
            each for name, each in self.drives.items() if not rotor or name.casefold() == rotor.casefold()
        ]
        if not drives:
            raise ConfigError(f"no rotor is named {rotor!r}; the fan has {', '.join(self.drives)}")
        for drive in drives:
            drive.set_speed(rpm / drives[0].rotor.rpm, over_s)

    def knock(self, peak_g: float = 10.0) -> None:
        """One blow on the casing, as from a dropped tool or a stone."""
        self._structure.knock(peak_g)

    def velocities_mm_s(self, sources: Iterable[Active] | None = None) -> Samples:
        """By sensor, the true RMS in the lines of these sources or of all, from 2 to 1,000 Hz."""
        sums: defaultdict[float, Samples] = defaultdict(lambda: np.zeros(len(self.config.channels), complex))
        for active in self.active.values() if sources is None else sources:
            for line in active.source.lines:
                if 2 <= (hz := self._frequency(line)) <= 1000:
                    gain = active.scale * active.size.value * self._law(line, active.source.housing)
                    sums[round(hz, 6)][list(line.mm_s)] += gain * np.array(list(line.mm_s.values()))
        return np.sqrt(sum((abs(each) ** 2 for each in sums.values()), np.zeros(len(self.config.channels))))

    def plant_value(self, wanted: ProcessInput) -> float:
        """What the plant reports now. A drive knows only its motor's speed, and only while it feeds it."""
        drive = list(self.drives.values())[self.config.rotor_number(wanted.rotor)]
        if wanted.channel:
            first = self.config.sensor(self.config.housing_of(wanted.channel)[0])
            return self._celsius[first.housing or first.name] + self.random.normal(0, 0.1)
        rough = sum(each.size.value * each.source.turbulence for each in self.active.values())
        stalled, speed = min(rough / 2, 1), drive.fan_speed
        values = {
            "running": float(drive.commanded),
            "speed_rpm": drive.motor_speed * drive.rotor.rpm * drive.powered,
            "load": 100 * drive.current,
            "pitch_deg": 30 * self.flow,
            "flow_m3_s": 150 * speed * self.flow * (1 - 0.4 * stalled),
            "pressure_pa": 2500 * speed**2 * (1 - 0.25 * stalled),
        }
        noisy = wanted.name in ("load", "flow_m3_s", "pressure_pa")
        return values[wanted.name] * (self.random.normal(1, 0.005) if noisy else 1)

    def read(self, count: int) -> Samples:
        """The next samples of every channel."""
        pieces = [self._left] if self._left.size else []
        while sum(each.shape[1] for each in pieces) < count:
            with self._lock:
                pieces.append(self._chunk())
        samples = pieces[0] if len(pieces) == 1 else np.hstack([self._left[:, :0], *pieces])
        self._left = samples[:, count:]
        return samples[:, :count]

    def _add_healthy_lines(self, mm_s: float) -> None:
        for name in self.drives:
            own = [each for each in self.housings if each.rotor.name == name]
            for part, lines in (("fan", healthy_impeller), ("motor", healthy_motor)):
                # Where the part has no sensor, its forces still reach the other part's.
                housing = next((each for each in own if each.part == part), None)
                housing = housing or Housing(f"{name} {part}", own[0].rotor, part, True, None, ())
                self.add(f"healthy {part}", Excitation(housing, list(lines(self.place(housing)))), 1)
        self._hz = self._frequencies(0)
        scale = 0.9 * mm_s / self.velocities_mm_s().max()
        for active in self.active.values():
            active.scale = scale

    def _frequencies(self, seconds: float) -> dict[str, float]:
        self._wander = 0.98 * self._wander + self.random.normal(0, 1e-4)
        hz = {FIXED: 1.0}
        slip = self._creep + sum(each.size.value * each.source.belt_slip for each in self.active.values())
        for name, drive in self.drives.items():
            drive.torque = 0.85 * self.flow**0.5
            drive.belt_slip = min(slip, 0.9) if drive.rotor.belt else 0
            hz |= drive.advance(seconds, self.time_s, self._wander)
            cell_hz = self._cell_order * hz[f"{name} fan"]
            hz[f"{name} steady cell"], hz[f"{name} cell"] = cell_hz, cell_hz * self.random.normal(1, 0.04)
            hz[f"{name} surge"] = self._surge_hz * self.random.normal(1, 0.05)
        return hz

    def _frequency(self, line: ExcitationLine) -> float:
        return abs(sum(multiple * self._hz[name] for name, multiple in line.multiples.items()))

    def _speed(self, housing: Housing) -> float:
        """The speed of the housing's shaft, as a share of its full speed."""
        rotor = housing.rotor
        full_hz = rotor.motor_hz if housing.shaft.endswith("motor") else rotor.rpm / 60
        return self._hz[housing.shaft] / full_hz

    def _law(self, line: ExcitationLine, housing: Housing) -> float:
        """A line's velocity now, over that at full speed."""
        speed = self._speed(housing)
        match line.law:
            case "rotating":  # the force grows with the square of the speed, and drives the support's mode
                now, full = (
                    abs(complex(1 - r**2, r / 3)) for r in (speed / self._resonance, 1 / self._resonance)
                )
                return speed**3 * full / now
            case "forced":  # the displacement is fixed
                return speed
            case "air":
                return speed**2 * self.flow
            case "magnetic":
                return min(speed, 1) * self.drives[housing.rotor.name].powered
        return 1.0

    def _chunk(self) -> Samples:
        rate_hz, sensors = self.stream.rate_hz, len(self.config.channels)
        count = round(CHUNK_S * rate_hz)
        for key, active in list(self.active.items()):
            if active.size.value == active.size.target == 0:
                del self.active[key]
                self._table = None
            active.size.advance(CHUNK_S)
        before_hz, self._hz = self._hz, self._frequencies(CHUNK_S)
        seconds = count / rate_hz
        cycles = {
            name: (self._turns[name], seconds * before_hz[name], seconds * (hz - before_hz[name]) / 2)
            for name, hz in self._hz.items()
        }
        out = np.zeros((sensors, count), np.float32)
        self._add_lines(out, np.array(list(cycles.values())))
        speeds = {each.name: self._speed(each) for each in self.housings}
        air = {name: drive.fan_speed**2 * self.flow for name, drive in self.drives.items()}
        self._structure.add_noise_and_impacts(out, list(self.active.values()), cycles, speeds, air)
        samples = np.empty((len(self.stream.channels), count))
        samples[:sensors] = out
        for row, effect in self.effects.items():
            samples[row] = effect(samples[row], self.time_s + np.arange(count) / rate_hz)
        for row, rotor in enumerate(self._tachometers.values(), sensors):
            fill_with_pulses(samples[row], rotor.pulses_per_turn * np.array(cycles[f"{rotor.name} fan"]))
        self._turns.update((name, sum(terms)) for name, terms in cycles.items())
        self._warm(speeds)
        self.time_s += seconds
        return samples

    def _add_lines(self, out: Singles, cycles: Samples) -> None:
        table = self._table = self._table or _Table(self._lines(), list(self._hz), len(out))
        hz = table.multiples @ list(self._hz.values())
        # A converter's filter takes out what is too high for its rate.
        g_per_mm_s = tone_g(1, 1) * hz * (abs(hz) < 0.45 * self.stream.rate_hz)
        before, after, at = [], [], 0
        for active in self.active.values():
            source, size = active.source, active.scale * active.size.value
            gains = g_per_mm_s[at : at + len(source.lines)] * [
                size * self._law(line, source.housing) for line in source.lines
            ]
            before.append(active.gains if active.gains is not None else gains * (self.time_s == 0))
            after.append(gains)
            active.gains, at = gains, at + len(gains)
        both = np.array([np.concatenate(before), np.concatenate(after)])
        add_tones(out, np.ascontiguousarray((table.multiples @ cycles).T), both, table.vectors)

    def _lines(self) -> Iterator[ExcitationLine]:
        return (line for active in self.active.values() for line in active.source.lines)

    def _warm(self, speeds: dict[str, float]) -> None:
        rises_c = dict(self._rise_c)
        for active in self.active.values():
            if active.source.heat_c:
                rises_c[active.source.housing.name] += active.size.value * active.source.heat_c
        for name, rise_c in rises_c.items():
            wanted_c = AMBIENT_C + rise_c * speeds[name] ** 0.5
            self._celsius[name] += (wanted_c - self._celsius[name]) * CHUNK_S / WARMING_S


class _Table:
    """The lines of all sources as arrays: by line and named frequency, and by line and sensor."""

    def __init__(self, lines: Iterable[ExcitationLine], names: list[str], sensors: int) -> None:
        lines = list(lines)
        self.multiples = np.array([[line.multiples.get(name, 0.0) for name in names] for line in lines])
        self.vectors = np.array([[line.mm_s[row] for row in range(sensors)] for line in lines], np.complex64)
