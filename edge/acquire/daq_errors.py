"""The table of driver errors: what each means, how fanwatch responds, and what a person can do."""

from dataclasses import dataclass, replace
from typing import Literal

from nidaqmx.errors import DaqError, DaqNotFoundError, DaqNotSupportedError, RpcError


@dataclass(frozen=True, slots=True)
class Trouble:
    """A driver error, with the response to it.

    `restart` stops and starts the same task, once. `reserve` claims the chassis before the task is rebuilt.
    `reload` is for a driver that cannot be used at all, and searches for it again.
    """

    response: Literal["restart", "rebuild", "reserve", "reload"]
    cause: str
    advice: str
    code: int | None = None

    @property
    def of_driver(self) -> bool:
        return self.response == "reload" or self is NO_STANDIN

    def __str__(self) -> str:
        return f"{self.cause}; {self.advice}"


class RepeatError(Exception):
    """The driver gave the same block twice."""


class LibraryError(Exception):
    """NI's library ended the process that loaded it. The message is the library's output."""


TIMED_OUT, IN_USE = -200284, -50103
_BAD_VALUE, _NO_PROPERTY = -200077, -200452
_CABLE = "check its power and cable"
_SETTINGS = "compare daq.module and the channels' settings with the module that is fitted"
_DC = 'set coupling = "dc" on each channel that has excitation_ma = 0'

# fmt: off
ERRORS = {
    -200279: Trouble("restart", "the computer's buffer overran", "look for what loads the computer"),
    -200361: Trouble("restart", "the DAQ's own buffer overran", "give the DAQ a port of its own"),
    TIMED_OUT: Trouble("restart", "the DAQ sent no samples in time", _CABLE),
    -201003: Trouble("rebuild", "the DAQ cannot be reached", _CABLE),
    -200045: Trouble("rebuild", "the DAQ was removed", _CABLE),
    -88705: Trouble("rebuild", "the driver cannot find the DAQ", _CABLE),
    -88708: Trouble("rebuild", "the DAQ was reset or removed", _CABLE),
    -88709: Trouble("rebuild", "the acquisition was aborted", _CABLE),
    -50405: Trouble("rebuild", "a transfer from the DAQ was aborted", _CABLE),
    -201390: Trouble("reserve", "the network connection to the chassis was lost", _CABLE),
    -201388: Trouble("reserve", "the chassis is not reserved", "try `nidaqmxconfig --reserve`"),
    -201420: Trouble("reserve", "another computer has reserved the chassis", "release it there"),
    IN_USE: Trouble("rebuild", "another task holds the DAQ", "stop the other program, or the running daemon"),
    -200220: Trouble("rebuild", "the driver knows no such device", "`nilsdev` lists the devices it knows"),
    -200170: Trouble("rebuild", "the device has no such input", "compare each input with the module's label"),
    _BAD_VALUE: Trouble("rebuild", "configuration error: the driver refuses a value", _SETTINGS),
    -201172: Trouble("rebuild", "configuration error: IEPE current with DC coupling", _SETTINGS),
    -201498: Trouble("rebuild", "configuration error: AC coupling without IEPE current", _DC),
    _NO_PROPERTY: Trouble("rebuild", "configuration error: the module lacks a property", _SETTINGS),
}
# fmt: on

NO_DRIVER = Trouble(
    "reload",
    "the NI-DAQmx driver is not installed",
    "on Ubuntu, RHEL, openSUSE or Windows install it with `python -m nidaqmx installdriver` or from"
    " ni.com/downloads, and restart the computer. With no hardware, use `fanwatch standin`",
)
NO_STANDIN = Trouble(
    "rebuild", "the stand-in does not answer", "start `fanwatch standin` on the port in daq.standin_port"
)
REPEATS = Trouble("rebuild", "the driver repeats old samples", "switch the DAQ off and on again")
NO_ANSWER = Trouble("rebuild", "the driver has stopped answering", "restart the computer")
_AFTER_UPDATE = (
    "this follows an update of the driver or the kernel. Run `dkms autoinstall` as root,"
    " then restart the computer"
)


def explain(error: Exception) -> Trouble:
    if isinstance(error, RepeatError):
        return REPEATS
    if isinstance(error, LibraryError):
        return Trouble("reload", f"NI's library fails as it is loaded: {_first_line(error)}", _AFTER_UPDATE)
    if isinstance(error, DaqNotFoundError | DaqNotSupportedError):
        return NO_DRIVER
    if isinstance(error, RpcError):
        return NO_STANDIN
    if isinstance(error, DaqError) and (known := ERRORS.get(error.error_code)):
        return replace(known, cause=f"{known.cause} (NI error {error.error_code})", code=error.error_code)
    advice = "look this error up at ni.com: the cause may be a setting, the DAQ or its cable"
    return Trouble("rebuild", f"the driver failed: {summary(error)}", advice)


def is_refusal(error: Exception) -> bool:
    """Whether the driver only refuses one property. A lost DAQ must not be mistaken for that."""
    return isinstance(error, DaqError) and error.error_code not in ERRORS.keys() - {_BAD_VALUE, _NO_PROPERTY}


def summary(error: Exception) -> str:
    what = f"NI error {error.error_code}" if isinstance(error, DaqError) else type(error).__name__
    return f"{_first_line(error)} ({what})"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200].rstrip(".")
