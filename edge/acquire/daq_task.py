"""A task of the `nidaqmx` package: setting it up, reading it and closing it."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import nidaqmx
import numpy as np
from nidaqmx import constants as ni
from nidaqmx.errors import DaqError, Error
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.system import Device

from edge.acquire.daq_errors import TIMED_OUT, RepeatError
from edge.acquire.daq_flags import Flags, enable_detection
from edge.acquire.daq_plan import Input, TaskPlan
from edge.acquire.source import BLOCK_S
from edge.records import Samples

BUFFER_S = 8.0
READ_TIMEOUT_S = BLOCK_S + 0.8
# The size of one read is limited. Over gRPC it takes ten times its size in memory, and is refused over 4 MB.
_VALUES_A_READ = 70_000
# Only every 17th sample is compared, which is enough to recognise a repeated block.
_REPEAT_STRIDE = 17


class Task:
    """A committed task: its sensors are powered, and stay so through a stop and a start."""

    def __init__(self, task: Any, plan: TaskPlan) -> None:
        for each in plan.inputs:
            _add_channel(task, each)
        rate_hz = plan.stream.rate_hz
        task.timing.cfg_samp_clk_timing(rate_hz, sample_mode=ni.AcquisitionType.CONTINUOUS)
        # A multiple of 1,024 suits every bus's transfer size.
        task.in_stream.input_buf_size = 1024 * round(BUFFER_S * rate_hz / 1024)
        task.control(ni.TaskMode.TASK_COMMIT)
        self.rate_hz: float = task.timing.samp_clk_rate
        self.start, self.stop = task.start, task.stop
        self.flags = Flags(task.in_stream, plan)
        self._reader = AnalogMultiChannelReader(task.in_stream)
        self._reader.verify_array_shape = False
        self._shape = len(plan.inputs), round(BLOCK_S * self.rate_hz)
        self._previous = np.empty(0)

    def read(self) -> Samples:
        samples = np.empty(self._shape)
        for part in np.array_split(samples, math.ceil(samples.size / _VALUES_A_READ), axis=1):
            buffer, count = np.empty(part.shape), part.shape[1]
            if self._reader.read_many_sample(buffer, count, READ_TIMEOUT_S) != count:
                raise DaqError("The read fell short.", TIMED_OUT)
            part[:] = buffer
        # A converter's noise never repeats. Inputs that are simply flat are left to the sensor check.
        spread = samples[:, ::_REPEAT_STRIDE]
        if np.array_equal(spread, self._previous) and np.ptp(spread, axis=1).any():
            raise RepeatError
        self._previous = spread.copy()
        return samples


@contextmanager
def open_task(plan: TaskPlan) -> Iterator[Task]:
    with _driver(plan) as options:
        task = nidaqmx.Task(grpc_options=options)
        try:
            yield Task(task, plan)
        finally:
            # Close the task, which also stops it. On a lost device that fails, and must not hide the first
            # error.
            with suppress(Error):
                task.close()


def reserve(plan: TaskPlan) -> None:
    """Claim each network chassis, but never from another computer."""
    with _driver(plan) as options:
        for name in dict.fromkeys(_chassis(device, options) for device in plan.devices):
            Device(name, grpc_options=options).reserve_network_device(False)


def product_types(plan: TaskPlan) -> dict[str, str]:
    """The product type of each device for which the driver reports one."""
    with suppress(Error), _driver(plan) as options:
        return {name: Device(name, grpc_options=options).product_type for name in plan.devices}
    return {}


def _chassis(module: str, options: Any) -> str:
    try:
        return Device(module, grpc_options=options).compact_daq_chassis_device.name
    except Error:
        # The modules of a chassis that is not reserved may be unknown, but NI names them after it.
        return re.sub(r"(?i)Mod\d+$", "", module)


@contextmanager
def _driver(plan: TaskPlan) -> Iterator[Any]:
    """The options that lead `nidaqmx` to the stand-in, or None for NI's own driver."""
    if plan.standin_port is None:
        yield None
        return
    import grpc

    # Each call makes a new connection, because gRPC's backoff would delay a reconnection by minutes.
    settings = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(f"127.0.0.1:{plan.standin_port}", settings) as channel:
        yield nidaqmx.GrpcSessionOptions(channel, "")


def _add_channel(task: Any, wanted: Input) -> None:
    if wanted.sensitivity_mv_g is None:
        channel = task.ai_channels.add_ai_voltage_chan(
            wanted.physical, min_val=-wanted.limit, max_val=wanted.limit, units=ni.VoltageUnits.VOLTS
        )
    else:
        source = ni.ExcitationSource.INTERNAL if wanted.excitation_ma else ni.ExcitationSource.NONE
        channel = task.ai_channels.add_ai_accel_chan(
            wanted.physical,
            min_val=-wanted.limit,
            max_val=wanted.limit,
            units=ni.AccelUnits.G,
            sensitivity=wanted.sensitivity_mv_g,
            sensitivity_units=ni.AccelSensitivityUnits.MILLIVOLTS_PER_G,
            current_excit_source=source,
            current_excit_val=wanted.excitation_ma / 1000,
        )
    channel.ai_coupling = ni.Coupling[wanted.coupling.upper()]
    if wanted.excitation_ma:
        enable_detection(channel)
