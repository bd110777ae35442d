"""What a module itself reports about its inputs: open, shorted or overloaded."""

from typing import Any

import structlog
from nidaqmx.errors import Error

from edge.acquire.daq_errors import is_refusal, summary
from edge.acquire.daq_plan import TaskPlan
from edge.acquire.source import BLOCK_S
from edge.records import ModuleFlag

log = structlog.get_logger()

# By the driver's name. Modules report an open input in one of two ways.
# A later flag wins, as an open input also overloads.
PROPERTIES: dict[str, ModuleFlag] = {
    "overloaded": "overload",
    "overcurrent": "short",
    "open": "open",
    "open_current_loop": "open",
}
_SWITCHES = ("ai_open_chan_detect_enable", "ai_overcurrent_detect_enable")


def enable_detection(channel: Any) -> None:
    """Switch on the module's fault detection.

    A module without these switches either always detects faults, or cannot. Reading its flags shows which.
    """
    for switch in _SWITCHES:
        try:
            setattr(channel, switch, True)
        except Error as error:
            if not is_refusal(error):
                raise


class Flags:
    """The module's fault flags, read once a block. The first reading shows which of them are `working`."""

    def __init__(self, in_stream: Any, plan: TaskPlan) -> None:
        self.working: set[ModuleFlag] = set()
        self._refused: dict[str, str] = {}
        self.shorted = False
        self._expected = set(plan.module.flags)
        self._in_stream, self._first = in_stream, True
        self._names = {each.physical.casefold(): each.channel.name for each in plan.inputs}
        self._settling_blocks = round(plan.settle_s / BLOCK_S)
        self._settling: dict[str, tuple[ModuleFlag, int]] = {}

    @property
    def missing(self) -> dict[str, str]:
        """The driver's reason, by property, for each flag that is in the profile and does not work."""
        flags = self._expected - self.working
        return {key: why for key, why in self._refused.items() if PROPERTIES[key] in flags}

    def read(self) -> dict[str, ModuleFlag]:
        """The flags by channel name. A sensor whose current has returned keeps its flag while it settles."""
        reported = {name: flag for key, flag in PROPERTIES.items() for name in self._flagged(key)}
        if self._first:
            self._first = False
            if missing := self.missing:
                log.warning("the driver refuses flags that this module should have", refused=missing)
        self.shorted = "short" in reported.values()
        settling = {name: (flag, left - 1) for name, (flag, left) in self._settling.items() if left}
        unpowered = {name: flag for name, flag in reported.items() if flag != "overload"}
        self._settling = settling | {name: (flag, self._settling_blocks) for name, flag in unpowered.items()}
        return reported | {name: flag for name, (flag, _) in self._settling.items()}

    def _flagged(self, key: str) -> list[str]:
        if key in self._refused:
            return []
        try:
            # The driver fills the list of channels only when it is asked whether any has the flag.
            exist = getattr(self._in_stream, f"{key}_chans_exist")
        except Error as error:
            if not (self._first and is_refusal(error)):
                raise
            self._refused[key] = summary(error)
            return []
        self.working.add(PROPERTIES[key])
        listed = getattr(self._in_stream, f"{key}_chans") if exist else ()
        return [name for physical in listed if (name := self._names.get(physical.casefold()))]
