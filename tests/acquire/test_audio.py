"""Sound devices through the real PortAudio: ALSA devices that play a file, and a PulseAudio server."""

import io
import json
import os
import shutil
import subprocess
from contextlib import ExitStack, closing, contextmanager
from ctypes.util import find_library
from threading import Event

import numpy as np
import pytest

from edge.acquire.audio import AudioSource
from edge.acquire.audio_names import read_calibration
from edge.cli.live import open_rig
from edge.config import Config
from edge.errors import ConfigError
from edge.shipped import FIRMWARE_CONFIG
from testbed.mosquitto import wait_for
from testbed.rig import write_rig
from tests.acquire.outages import blocks, failure

SENSOR = "333D01 10123453300065000250101"
# As Linux names an interface: 31 characters, which cut its date short.
INTERFACE = "485B39 200123408000000810000250"
COUNTS = np.random.default_rng(0).integers(-(2**23), 2**23, (8 * 8000, 2)) * 256
SHARES = COUNTS.T / 2**31


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Makes these the only sound devices. Each plays `COUNTS`, unless its definition is given."""
    if not find_library("portaudio"):
        pytest.skip("needs PortAudio: install the system package libportaudio2")
    raw, conf = tmp_path / "in.raw", tmp_path / "alsa.conf"
    raw.write_bytes(COUNTS.astype("<i4").tobytes())
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(conf))
    monkeypatch.setenv("JACK_DEFAULT_SERVER", tmp_path.name)
    playing = f'type file; slave.pcm {{ type null }} file "{os.devnull}"; infile "{raw}"; format raw'

    def plug(*names, definition=playing):
        # PortAudio 19.6 aborts if every device in the list can be opened.
        conf.write_text(
            "pcm.broken { type file }\n" + "".join(f'pcm."{n}" {{ {definition} }}\n' for n in names)
        )

    return plug


def settings(*channels, **daq):
    named = [{"name": f"S{number}"} | each for number, each in enumerate(channels or [{}])]
    return {"daq": {"source": "audio", "rate_hz": 8000, "settle_s": 0} | daq, "channels": named}


def items(*channels, **daq):
    return closing(AudioSource(Config(**settings(*channels, **daq))).read(Event()))


@pytest.mark.parametrize(
    ("name", "unit", "full_scales"),
    [
        (f"{SENSOR}: USB Audio (hw:1,0)", "m/s2", (2**23 / 33_000, 2**23 / 65_000)),
        (f"Microphone ({INTERFACE}101)", "V", (2**23 / 800_000, 2**23 / 810_000)),
        ("485B39 300123408000000810000250", "V", (2**23 / 16e6, 2**23 / 16.2e6)),
    ],
)
def test_the_calibration_is_read_from_a_name(name, unit, full_scales):
    calibration = read_calibration(name)
    assert calibration.unit == unit and calibration.full_scales == pytest.approx(full_scales)


@pytest.mark.parametrize("name", ["USB Audio", SENSOR[:22], INTERFACE[:27], "333D01 1012345" + "0" * 16])
def test_a_name_that_is_cut_or_empty_of_counts_gives_none(name):
    assert read_calibration(name) is None


def test_the_example_finds_a_sensor_that_is_plugged_in_later_and_takes_its_calibration(plug_in):
    example = FIRMWARE_CONFIG / "usb-sensor.toml"
    assert len(example.read_text().splitlines()) <= 10 and open_rig(example)[0].web.port
    plug_in("Built-in microphone")
    with items() as source:
        assert "no calibrated USB sensor (the free inputs are: 'Built-in microphone')" in failure(source)
        plug_in("Built-in microphone", SENSOR)
        block = next(blocks(source))
    range_g = 2**23 / 33_000 / 9.80665
    assert block.stream.channels[0].full_scale == pytest.approx(range_g)
    np.testing.assert_allclose(block.samples[0], SHARES[0, :4000] * range_g, rtol=1e-12)


def test_an_interface_gives_each_input_its_own_calibration_and_sensitivity(plug_in):
    plug_in(INTERFACE)
    with items({"input": "2", "sensitivity_mv_g": 100}, {"input": "1", "sensitivity_mv_g": 500}) as source:
        samples = next(blocks(source)).samples
    volts = SHARES[:, :4000] * 2**23 / np.array([[800_000], [810_000]])
    np.testing.assert_allclose(samples, [volts[1] / 0.1, volts[0] / 0.5], rtol=1e-12)


def test_check_says_what_a_sound_card_cannot_hear(plug_in, fanwatch, tmp_path):
    plug_in("card", "card two")
    rig = settings(device="CARD", unit="100 mV/g", range_v=2, tachometer="2") | {"machine": {"rpm": 742}}
    rows = {
        row["check"]: row for row in fanwatch("check", "--config", write_rig(tmp_path, rig), "--json").json
    }
    assert rows["daq"]["detail"].startswith("card, with the configured scale, at 8000 samples a second")
    assert rows["lowest_hz"]["verdict"] == "warning"
    assert "passes 20 Hz" in rows["lowest_hz"]["detail"] and "12.4 Hz" in rows["lowest_hz"]["detail"]


@pytest.mark.parametrize(
    ("devices", "channels", "daq", "cause"),
    [
        ([SENSOR], [{}, {}], {}, "is one sensor, at two gains"),
        ([INTERFACE], [{}], {}, "measures volts; give S0 its sensitivity_mv_g"),
        ([SENSOR, INTERFACE], [{}], {}, "more than one calibrated USB sensor"),
        (["card"], [{}], {"device": "card"}, "card has no calibration in its name"),
    ],
)
def test_a_device_that_does_not_fit_gives_no_samples_and_says_why(plug_in, devices, channels, daq, cause):
    plug_in(*devices)
    with items(*channels, **daq) as source:
        assert cause in failure(source)


@pytest.mark.parametrize(
    ("channels", "daq", "cause"),
    [
        ([{}], {"unit": "5 g/FS"}, "daq.device: is required"),
        ([{}], {"device": "card", "unit": "g"}, "give a full scale"),
        ([{}], {"device": "card", "unit": "100 mV/g"}, "daq.range_v: is required"),
        ([{"input": "cDAQ1Mod1/ai0"}], {}, "give the number of the signal"),
        ([{"input": "2"}, {}], {}, "2 is already another channel's input"),
    ],
)
def test_settings_that_cannot_work_are_refused(channels, daq, cause):
    with pytest.raises(ConfigError, match=cause):
        AudioSource(Config(**settings(*channels, **daq)))


def test_without_portaudio_it_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with items() as source:
        assert "apt install libportaudio2" in failure(source)


def test_a_block_in_which_the_device_overflowed_is_a_gap():
    opened = json.dumps({"name": SENSOR, "inputs": 2, "rate_hz": 8000}).encode() + b"\n"
    pipe = io.BytesIO(opened + b"".join(bytes([flag]) + bytes(8 * 4000) for flag in (0, 1, 0)) + b"\0cut")
    assert [block.start for block in AudioSource(Config(**settings())).decode(pipe)] == [0, 8000]


@contextmanager
def pulseaudio(folder):
    """A server whose null sink plays a tone of 200 Hz at half of full scale, on its left channel alone."""
    address = f"unix:{folder}/socket"
    own = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(folder))
    own |= dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), f"unix:path={folder}/none")
    server = [
        "pulseaudio",
        "-n",
        "--exit-idle-time=30",
        "--disable-shm",
        "--use-pid-file=no",
        "--realtime=no",
    ]
    server += ["-L", "module-null-sink rate=8000 format=s32le channels=2 norewinds=1"]
    server += ["-L", f"module-native-protocol-unix auth-anonymous=1 socket={folder}/socket"]
    tone = 2**30 * np.sin(2 * np.pi * 200 * np.arange(60 * 8000) / 8000)
    (folder / "tone.raw").write_bytes(np.outer(tone, [1, 0]).astype("<i4").tobytes())
    player = ["pacat", "--server", address, "--rate=8000", "--format=s32le", folder / "tone.raw"]
    (folder / "socket").unlink(missing_ok=True)
    with ExitStack() as stack:
        for words in (server, player):
            process = stack.enter_context(subprocess.Popen(words, env=os.environ | own))
            stack.callback(process.kill)
            wait_for((folder / "socket").exists)
        yield


def test_a_device_in_real_time_is_lost_and_found_again(plug_in, tmp_path_factory, monkeypatch):
    if not (shutil.which("pulseaudio") and shutil.which("pacat")):
        pytest.skip("needs the system packages pulseaudio, pulseaudio-utils and libasound2-plugins")
    folder = tmp_path_factory.mktemp("pulse")
    monkeypatch.setenv("HOME", str(folder))
    plug_in("cable", definition=f'type pulse; server "unix:{folder}/socket"; device "null.monitor"')

    def tone(source):
        return next(each for each in blocks(source) if abs(each.samples.std() * 2**0.5 - 5) < 0.01)

    with items(device="cable", unit="10 g/FS") as source:
        with pulseaudio(folder):
            before = tone(source)
        assert failure(source) == "cable was lost; check its cable"
        with pulseaudio(folder):
            after = tone(source)
    assert np.abs(np.fft.rfft(after.samples[0])).argmax() == 100
    assert after.stream.origin_s >= before.end_s
