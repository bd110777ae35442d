"""The stand-in's side of NI's gRPC protocol: the calls that `nidaqmx` makes to read accelerometers."""

import time
import uuid
from collections.abc import Callable
from functools import wraps
from typing import Any

import grpc
from nidaqmx._stubs import nidaqmx_pb2 as ni
from nidaqmx._stubs.nidaqmx_pb2_grpc import NiDAQmxServicer
from nidaqmx.constants import AccelSensitivityUnits, AccelUnits, AcquisitionType, Coupling, ExcitationSource

from edge.records import ModuleFlag
from hwsim.chassis import (
    BAD_VALUE,
    LIST_READ_FIRST,
    NO_PROPERTY,
    NO_TASK,
    TIMED_OUT,
    Chassis,
    DriverRefusal,
    SimulatedInput,
    SimulatedTask,
)

_TASK_NAME, _COUPLING, _PRODUCT_TYPE = 0x1276, 0x64, 0x631
# Whether any channel has the flag. The next number lists them.
_OVERLOADED, _OVERCURRENT, _OPEN, _OPEN_LOOP = 0x2174, 0x29E6, 0x3100, 0x2A09
# Each switch that enables detection, and what it is for.
_SWITCHES = {0x30FF: _OPEN, 0x3194: _OVERCURRENT}


def _rpc(answer: Callable[[Any, Any], dict[str, Any] | None]) -> Callable[[Any, Any, Any], Any]:
    """Builds the response from the fields returned, and sends a refusal as NI's server does."""
    name = answer.__name__

    @wraps(answer)
    def serve(self: Any, request: Any, context: Any) -> Any:
        try:
            return getattr(ni, f"{name}Response")(**answer(self, request) or {})
        except DriverRefusal as refusal:
            partial = [("ni-samps-per-chan-read", "0")] if name == "ReadAnalogF64" else []
            context.set_trailing_metadata([("ni-error", str(refusal.code)), *partial])
            context.abort(grpc.StatusCode.UNKNOWN, f"The stand-in refuses {name}.")

    return serve


class Driver(NiDAQmxServicer):
    def __init__(self, chassis: Chassis) -> None:
        self._chassis = chassis
        self._listed: dict[int, set[str]] = {}

    def _task(self, request: Any, on_device: bool = True) -> SimulatedTask:
        if (task := self._chassis.tasks.get(request.task.name)) is None:
            raise DriverRefusal(NO_TASK)
        task.used_at_s = time.monotonic()
        if on_device:
            self._chassis.reach(type(request).__name__.removesuffix("Request"), task)
        return task

    def _flag(self, attribute: int | None) -> ModuleFlag:
        opened = _OPEN_LOOP if self._chassis.current_loop else _OPEN
        flags: dict[int | None, ModuleFlag] = {_OVERLOADED: "overload", _OVERCURRENT: "short", opened: "open"}
        if flags.get(attribute) not in self._chassis.module.flags:
            raise DriverRefusal(NO_PROPERTY)
        return flags[attribute]

    @_rpc
    def GetSystemInfoAttributeUInt32(self, request: Any) -> dict[str, Any]:
        return {"value": 0}

    @_rpc
    def GetDeviceAttributeString(self, request: Any) -> dict[str, Any]:
        self._chassis.reach("GetDeviceAttributeString")
        if request.attribute_raw != _PRODUCT_TYPE:
            raise DriverRefusal(NO_PROPERTY)
        return {"value": self._chassis.module.name}

    @_rpc
    def ReserveNetworkDevice(self, request: Any) -> None:
        self._chassis.reach("ReserveNetworkDevice")
        self._chassis.reserved = True

    @_rpc
    def CreateTask(self, request: Any) -> dict[str, Any]:
        name = uuid.uuid4().hex
        self._chassis.tasks[name] = SimulatedTask()
        return {"task": {"name": name}, "new_session_initialized": True}

    @_rpc
    def GetTaskAttributeString(self, request: Any) -> dict[str, Any]:
        inputs = ", ".join(each.physical for each in self._task(request, on_device=False).inputs)
        return {"value": request.task.name if request.attribute_raw == _TASK_NAME else inputs}

    @_rpc
    def CreateAIAccelChan(self, request: Any) -> None:
        task = self._task(request)
        if request.units_raw != AccelUnits.G.value:
            raise DriverRefusal(BAD_VALUE)
        in_volts = request.sensitivity_units_raw == AccelSensitivityUnits.VOLTS_PER_G.value
        powered = request.current_excit_source_raw == ExcitationSource.INTERNAL.value
        volts_per_g = request.sensitivity * (1 if in_volts else 1e-3)
        current_ma = 1000 * request.current_excit_val * powered
        self._chassis.add(
            task, SimulatedInput(request.physical_channel, True, volts_per_g, request.max_val, current_ma)
        )

    @_rpc
    def CreateAIVoltageChan(self, request: Any) -> None:
        self._chassis.add(
            self._task(request), SimulatedInput(request.physical_channel, False, 1.0, request.max_val)
        )

    @_rpc
    def SetChanAttributeInt32(self, request: Any) -> None:
        if request.attribute_raw != _COUPLING:
            raise DriverRefusal(NO_PROPERTY)
        for each in self._task(request).inputs:
            if each.physical == request.channel:
                each.ac = request.value_raw == Coupling.AC.value

    @_rpc
    def SetChanAttributeBool(self, request: Any) -> None:
        task, flag = self._task(request), self._flag(_SWITCHES.get(request.attribute_raw))
        for each in task.inputs:
            if each.physical == request.channel and request.value:
                each.detecting.add(flag)

    @_rpc
    def CfgSampClkTiming(self, request: Any) -> None:
        if request.sample_mode_raw != AcquisitionType.CONTINUOUS.value:
            raise DriverRefusal(BAD_VALUE)
        self._task(request).rate_hz = request.rate

    @_rpc
    def SetBufferAttributeUInt32(self, request: Any) -> None:
        self._task(request).buffer = request.value

    @_rpc
    def TaskControl(self, request: Any) -> None:
        self._chassis.commit(self._task(request))

    @_rpc
    def GetTimingAttributeDouble(self, request: Any) -> dict[str, Any]:
        return {"value": self._chassis.module.rate_hz(self._task(request).rate_hz)}

    @_rpc
    def StartTask(self, request: Any) -> None:
        self._chassis.start(self._task(request))

    @_rpc
    def GetReadAttributeUInt32(self, request: Any) -> dict[str, Any]:
        return {"value": len(self._task(request, on_device=False).inputs)}

    @_rpc
    def ReadAnalogF64(self, request: Any) -> dict[str, Any]:
        try:
            samples = self._chassis.read(self._task(request), request.num_samps_per_chan)
        except DriverRefusal as refusal:
            if refusal.code == TIMED_OUT:
                time.sleep(request.timeout / self._chassis.speed)
            raise
        return {"read_array": samples.ravel().tolist(), "samps_per_chan_read": samples.shape[1]}

    @_rpc
    def GetReadAttributeBool(self, request: Any) -> dict[str, Any]:
        task = self._task(request, on_device=False)
        self._chassis.reach("GetReadAttributeBool", task, only_if_named=True)
        flag = self._flag(request.attribute_raw)
        # NI documents an error here, but not its number.
        if flag == "short" and not all(each.excitation_ma for each in task.inputs):
            raise DriverRefusal(NO_PROPERTY)
        listed = self._listed[request.attribute_raw + 1] = task.flags.pop(flag, set())
        return {"value": bool(listed)}

    @_rpc
    def GetReadAttributeString(self, request: Any) -> dict[str, Any]:
        if request.attribute_raw not in self._listed:
            raise DriverRefusal(LIST_READ_FIRST)
        return {"value": ", ".join(sorted(self._listed.pop(request.attribute_raw)))}

    @_rpc
    def StopTask(self, request: Any) -> None:
        self._task(request)

    @_rpc
    def ClearTask(self, request: Any) -> None:
        """The task is gone even if the call fails."""
        try:
            self._task(request)
        finally:
            self._chassis.tasks.pop(request.task.name, None)
