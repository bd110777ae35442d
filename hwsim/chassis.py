"""The stand-in's hardware: modules that coerce rates, power sensors, clip, overrun and get unplugged."""

import itertools
import math
import re
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from threading import Event, Lock

import numpy as np

from edge.acquire.daq_plan import Module
from edge.records import ModuleFlag, Samples
from hwsim.feeds import Feed
from hwsim.mishaps import MISHAPS, Mishap

# NI's codes, stated apart from fanwatch's own table so that each checks the other.
OVERRUN, FIFO_OVERRUN, TIMED_OUT = -200279, -200361, -200284
NOT_REACHED, ABORTED, IN_USE = -201003, -88709, -50103
NOT_RESERVED, NETWORK_ERRORS = -201388, (-201390, -201388, -201420)
NO_INPUT, BAD_VALUE, IEPE_WITH_DC, NO_PROPERTY, NO_TASK = -200170, -200077, -201172, -200452, -200088
LIST_READ_FIRST = -200362

# A task is freed after this much silence. The real driver frees the tasks of a process that dies.
ABANDONED_S = 2.0
BITS = 24
NOISE_V = 2e-5
BIAS_STEP_V = 4.0


class DriverRefusal(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


@dataclass
class SimulatedInput:
    """`volts_per_unit` is what the task believes of the sensor.

    `detecting` holds the flags that the task has switched on. A short leaves an input `tripped`,
    with no current, until the task starts again.
    """

    physical: str
    accelerometer: bool
    volts_per_unit: float
    limit: float
    excitation_ma: float = 0.0
    ac: bool = False
    detecting: set[ModuleFlag] = field(default_factory=set)
    tripped: bool = False


@dataclass
class SimulatedTask:
    inputs: list[SimulatedInput] = field(default_factory=list)
    rate_hz: float = 1000.0
    buffer: int = 100_000
    committed: bool = False
    powered_s: float = 0.0
    started_at_s: float = 0.0
    used_at_s: float = 0.0
    read: int = 0
    error: int = 0
    flags: dict[ModuleFlag, set[str]] = field(default_factory=dict)


class Chassis:
    def __init__(self, module: Module, feed: Feed, mv_g: float, speed: float, settle_s: float) -> None:
        self.module = module
        self.tasks: dict[str, SimulatedTask] = {}
        self.mishaps: dict[int, Mishap | None] = {}
        self.reserved = True
        # Whether an open input is reported as an open current loop, or else as an open channel.
        self.current_loop = True
        self.answering = Event()
        self.answering.set()
        self._feed, self._volts_per_g, self.speed, self._settle_s = feed, mv_g / 1000, speed, settle_s
        self._failure: tuple[int, float, Collection[str]] = (0, 0, ())
        self._random = np.random.default_rng(0)
        self._lock = Lock()

    def fail(self, code: int, times: float, calls: Collection[str] = ()) -> None:
        with self._lock:
            self._failure = code, times, calls

    def reach(self, call: str, task: SimulatedTask | None = None, only_if_named: bool = False) -> None:
        """Raise any error that was injected. Every call that needs the device comes through here."""
        with self._lock:
            code, times, calls = self._failure
            of_reading = code in (OVERRUN, FIFO_OVERRUN, TIMED_OUT)
            by_default = call == "ReadAnalogF64" or not (of_reading or only_if_named)
            if times > 0 and (call in calls if calls else by_default):
                self._failure = code, times - 1, calls
                self.reserved &= code not in NETWORK_ERRORS
                if task and code != TIMED_OUT:
                    task.error = code if of_reading else ABORTED
                raise DriverRefusal(code)
        if task and not self.reserved:
            raise DriverRefusal(NOT_RESERVED)
        if task and task.error == ABORTED:
            raise DriverRefusal(ABORTED)

    def add(self, task: SimulatedTask, wanted: SimulatedInput) -> None:
        number = re.fullmatch(r"[\w-]+/ai(\d+)", wanted.physical)
        if not number or int(number[1]) >= self.module.inputs:
            raise DriverRefusal(NO_INPUT)
        task.inputs.append(wanted)

    def commit(self, task: SimulatedTask) -> None:
        module = self.module
        for each in task.inputs:
            known = any(math.isclose(each.excitation_ma, ma) for ma in (0, module.excitation_ma))
            if not known or not 0 < each.limit * each.volts_per_unit <= module.range_v * (1 + 1e-9):
                raise DriverRefusal(BAD_VALUE)
            if each.excitation_ma and not each.ac:
                raise DriverRefusal(IEPE_WITH_DC)
        if (rate_hz := module.rate_hz(task.rate_hz)) is None:
            raise DriverRefusal(BAD_VALUE)
        with self._lock:
            for name, other in list(self.tasks.items()):
                if other is not task and other.committed and _devices(other) & _devices(task):
                    if time.monotonic() - other.used_at_s < ABANDONED_S:
                        raise DriverRefusal(IN_USE)
                    self.tasks.pop(name, None)
            task.rate_hz, task.committed = rate_hz, True

    def start(self, task: SimulatedTask) -> None:
        self.commit(task)
        task.started_at_s, task.read, task.error = time.monotonic(), 0, 0
        for each in task.inputs:
            each.tripped = False

    def read(self, task: SimulatedTask, count: int) -> Samples:
        """Wait for the samples as the hardware does. A reader that falls a buffer behind has lost them."""
        self.answering.wait()
        if self.speed < math.inf:
            per_s = task.rate_hz * self.speed
            waiting = (time.monotonic() - task.started_at_s) * per_s - task.read
            # The buffer grows with the speed, so that it lasts as long in real time.
            if waiting > task.buffer * self.speed:
                task.error = OVERRUN
            time.sleep(max(count - waiting, 0) / per_s)
        if task.error:
            raise DriverRefusal(task.error)
        with self._lock:
            volts = self._volts(task, count)
        task.read += count
        task.powered_s += count / task.rate_hz
        range_v = self.module.range_v
        for each, row in zip(task.inputs, volts, strict=True):
            if np.abs(row).max() >= range_v:
                task.flags.setdefault("overload", set()).add(each.physical)
        step_v = 2 * range_v / 2**BITS
        converted = np.round(np.clip(volts, -range_v, range_v) / step_v) * step_v
        return converted / [[each.volts_per_unit] for each in task.inputs]

    def _volts(self, task: SimulatedTask, count: int) -> Samples:
        signal, stream = self._feed.read(count, task.rate_hz), self._feed.stream
        accelerometers, tachometers = stream.rows("acceleration"), stream.rows("tachometer")
        volts = self._random.normal(0, NOISE_V, (len(task.inputs), count))
        bias_v: Samples | float = 0.0
        if task.powered_s < 2 * self._settle_s:
            powered_s = task.powered_s + np.arange(count) / task.rate_hz
            bias_v = BIAS_STEP_V * np.exp(-12 * powered_s / self._settle_s)
        pulses = itertools.cycle(tachometers)
        for row, each in enumerate(task.inputs):
            if each.accelerometer:
                volts[row] += signal[accelerometers[row % len(accelerometers)]] * self._volts_per_g + bias_v
            elif tachometers:
                volts[row] += signal[next(pulses)]
            mishap = self.mishaps.get(row)
            if each.tripped or (each.accelerometer and not each.excitation_ma):
                volts[row] = MISHAPS["quiet"].damage(volts[row], self.module.range_v)
            elif mishap:
                volts[row] = mishap.damage(volts[row], self.module.range_v)
            if mishap and mishap.flag in self.module.flags and each.excitation_ma:
                each.tripped |= mishap.flag == "short"
                # An open current loop is always reported, because its detection cannot be switched off.
                if mishap.flag in each.detecting or (mishap.flag == "open" and self.current_loop):
                    task.flags.setdefault(mishap.flag, set()).add(each.physical)
        return volts


def _devices(task: SimulatedTask) -> set[str]:
    return {each.physical.partition("/")[0].casefold() for each in task.inputs}
