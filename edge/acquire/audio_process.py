"""The process that reads a sound device through PortAudio.

It writes one line of JSON: the device that it opened, or why it cannot. Each block of 32-bit samples then
follows one byte, which says whether the device's buffer overflowed. A last byte says that the device was
lost. The process also ends when nobody reads its output.
"""

import json
import sys
from typing import Any, NoReturn

from edge.acquire.audio_names import read_calibration

OVERFLOWED, LOST = 1, 2
BUFFER_S = 1.0
DIRECT_APIS = ("ALSA", "Core Audio", "Windows WDM-KS")
"""The preferred host interfaces.

Others list the same devices again, and may resample or filter their signal.
"""
_ACCESS = (
    "check its cable, that no other program has it open, and that this account is in the group audio. "
    "For the service, run `fanwatch install` again"
)


def record(device: str | None, rate_hz: float, inputs: int, size: int) -> None:
    try:
        import sounddevice
    except OSError:
        _fail("PortAudio is not installed", "install it: on Debian and Ubuntu, `apt install libportaudio2`")
    apis = [api["name"] for api in sounddevice.query_hostapis()]
    devices = (each for each in sounddevice.query_devices() if apis[each["hostapi"]] in DIRECT_APIS)
    chosen = _choose([each for each in devices if each["max_input_channels"]], device)
    name, most = chosen["name"], chosen["max_input_channels"]
    if inputs > most:
        _fail(f"{name} has no input {inputs}", "correct each channel's input")
    # If only one input were requested, a sound server would mix both inputs of a stereo device.
    inputs = min(max(inputs, 2), most)
    try:
        stream = sounddevice.RawInputStream(
            rate_hz, device=chosen["index"], channels=inputs, dtype="int32", latency=BUFFER_S, dither_off=True
        )
    except sounddevice.PortAudioError as error:
        advice = f"check daq.rate_hz; the device prefers {chosen['default_samplerate']:g}"
        _fail(f"{name} cannot be opened: {error.args[0]}", advice)
    with stream:
        _send(_line(name=name, inputs=inputs, rate_hz=stream.samplerate))
        while True:
            try:
                data, overflowed = stream.read(size)
            except sounddevice.PortAudioError:
                _send(bytes([LOST]))
                return
            _send(bytes([OVERFLOWED * overflowed]) + data)


def _choose(devices: list[dict[str, Any]], wanted: str | None) -> dict[str, Any]:
    """Choose the device.

    It is never the default input, which is a microphone once the sensor is unplugged.
    """
    if wanted is None:
        what, matches = "calibrated USB sensor", [each for each in devices if read_calibration(each["name"])]
    else:
        what = f"sound input named {wanted!r}"
        matches = [each for each in devices if wanted.casefold() in each["name"].casefold()]
        matches = [each for each in matches if len(each["name"]) == len(wanted)] or matches
    if len(matches) > 1:
        _fail(f"there is more than one {what}: {_names(matches)}", "give daq.device, with more of its name")
    if not matches:
        _fail(f"there is no {what} (the free inputs are: {_names(devices) or 'none'})", _ACCESS)
    return matches[0]


def _names(devices: list[dict[str, Any]]) -> str:
    return ", ".join(repr(each["name"]) for each in devices)


def _fail(cause: str, advice: str) -> NoReturn:
    _send(_line(cause=cause, advice=advice))
    sys.exit(1)


def _line(**fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _send(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    record(**json.loads(sys.argv[1]))
