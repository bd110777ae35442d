import json
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge.config import Config
from edge.config.kinds import KINDS
from edge.errors import ConfigError
from edge.plc.addresses import channel_addresses, displaced
from edge.plc.output import modbus_output
from edge.plc.points import points
from edge.plc.registers import MISSING, QUALITIES, TEXT_REGISTERS, Registers, encode
from testbed.mosquitto import free_port
from testbed.plc_clients import HOST
from testbed.rig import output_context

WIDTHS = {"float32": 2, "uint32": 2, "uint16": 1, "bool": 1, "text": TEXT_REGISTERS}
USUAL_NAMES = ["DE", "NDE", "FE", "BA", "motor DE", "motor NDE", "fan DE", "fan NDE", "axial", "X", "Y", "Z"]


def addresses(names, config=None):
    return {point.name: point.address for point in points(config or Config(), names)}


def test_every_address_and_code_that_was_ever_released_is_still_there():
    """Add to the stored map when tags or words are added. Never change what it has."""
    released = json.loads((Path(__file__).parents[1] / "stored" / "modbus-map.json").read_text())
    present = {point.name: point for point in points(Config(), ["DE", "ch7"])}
    for name, (address, quality_address, modbus_type, *words) in released["tags"].items():
        point = present[name]
        assert (point.address, point.quality_address, point.modbus_type) == (
            address,
            quality_address,
            modbus_type,
        )
        assert point.words[: len(words)] == tuple(words)


def test_a_channel_added_anywhere_moves_no_address():
    chance, names, before = random.Random(1), [], {}
    for name in USUAL_NAMES:
        names.insert(chance.randint(0, len(names)), name)
        after = addresses(names)
        assert before.items() < after.items()
        assert after[f"{name}/velocity_mm_s"]
        before = after


def test_every_number_flag_and_word_has_registers_of_its_own():
    taken = []
    for point in points(Config(), [f"ch{number}" for number in range(32)]):
        if point.datatype in ("float", "int", "bool") or point.words:
            taken += range(point.address, point.address + WIDTHS[point.modbus_type])
            taken += [point.quality_address] if point.quality_address else []
    assert len(set(taken)) == len(taken)
    assert max(taken) < 2**16
    assert len(KINDS) <= 32, "the short block has no more alarm bits"


def test_any_32_names_get_blocks_of_their_own_and_a_new_last_one_moves_none():
    chance, clashes = random.Random(1), 0
    for _ in range(20):
        names = [f"{chance.choice(USUAL_NAMES)}_{n}{chance.choice(['', 'h', 'v'])}" for n in range(32)]
        every = channel_addresses(Config(), names)
        assert len(set(every.values())) == 32
        assert all(channel_addresses(Config(), names[:n]).items() < every.items() for n in range(32))
        clashes += len(displaced(Config(), names))
    assert clashes


def test_a_replay_has_the_addresses_of_the_configuration_whatever_its_order():
    config = Config(channels=[{"name": "ch1"}, {"name": "ch01"}])
    live = channel_addresses(config, ["ch1", "ch01"])
    assert channel_addresses(config, ["CH01"]) == {"CH01": live["ch01"]}


def test_the_daemon_refuses_to_move_a_sensor_and_says_how_to_keep_it(tmp_path):
    def start(*channels):
        config = Config(channels=channels, modbus={"port": 0})
        context = output_context(tmp_path, config, names=[each["name"] for each in channels])
        with closing(context.journal), closing(modbus_output(context)):
            return channel_addresses(config, context.channel_names)

    old, new = {"name": "ch1"}, {"name": "ch01"}
    first = start(old)["ch1"]
    with pytest.raises(ConfigError, match=f"would move ch1 .* modbus_address = {first}"):
        start(new, old)
    assert start(new, old | {"modbus_address": first}) == {"ch1": first, "ch01": first + 100}


def test_bands_have_registers_of_their_own_which_no_other_row_moves():
    rows = [
        {"name": name, "channel": "de", "hz": [1, 9], "limits": [1, 2]} for name in ("pump", "shaft", "b")
    ]
    rows[2]["modbus_address"] = 5004
    every, fewer = (addresses(["DE"], Config(bands=each)) for each in (rows, rows[1:]))
    assert addresses(["DE"]).items() < fewer.items() < every.items()
    own = [address for name, address in every.items() if "/band_" in name]
    assert len(set(own)) == 3 and own[2] == 5004 and all(5000 <= address < 6000 for address in own)


def test_two_sensors_cannot_be_given_one_address():
    with pytest.raises(ValueError, match="two channels have modbus_address = 6000"):
        Config(channels=[{"name": name, "modbus_address": 6000} for name in ("DE", "NDE")])


def test_a_label_of_the_users_own_has_the_code_of_other_fault():
    fault = next(point for point in points(Config(), []) if point.name == "fault")
    assert encode(fault, "bent blade") == [fault.codes["other_fault"]]


def test_a_word_without_a_code_is_missing_and_of_bad_quality():
    every = {point.name: point for point in points(Config(), [])}
    registers, point = Registers(list(every.values())), every["alarms/inner_race/severity"]
    for word, code, quality in (("0.007 in", MISSING, "bad"), ("marked", point.codes["marked"], "good")):
        registers.show({point.name: (word, "good")})
        assert registers.read(point.address, 1) == [code]
        assert registers.read(point.quality_address, 1) == [QUALITIES.index(quality) + 1]


def test_the_tag_list_says_how_to_get_the_tags_of_channels(fanwatch, tmp_path):
    path = tmp_path / "fan.toml"
    path.write_text('name = "north"')
    assert "give --config" in fanwatch("tags").err
    assert f"add [[channels]] to {path}" in fanwatch("tags", "--config", path).err


def test_the_tag_list_has_the_map_with_its_codes(fanwatch):
    rows = {row["name"]: row for row in fanwatch("tags", "--channels", "DE", "--json").json}
    zone = rows["DE/zone"]
    assert (zone["modbus_address"], zone["modbus_type"]) == (addresses(["DE"])["DE/zone"], "uint16")
    assert (zone["modbus_codes"], zone["opcua_node"]) == ({"A": 1, "B": 2, "C": 3, "D": 4}, "ns=2;s=DE/zone")
    assert rows["summary/heartbeat"]["modbus_address"] == 0
    assert rows["summary/active"]["modbus_codes"]["ball"] == 4
    assert '"1=A, 2=B, 3=C, 4=D"' in fanwatch("tags", "--channels", "DE").out


@pytest.fixture
def replay(tmp_path):
    """The words of a replay whose configuration has both servers, and the port of its Modbus server."""
    port, config, recording = free_port(), tmp_path / "fan.toml", tmp_path / "noise.npy"
    config.write_text(f'[modbus]\nport = {port}\naddress = "{HOST}"\n[opcua]\nport = {free_port()}')
    np.save(recording, np.random.default_rng(0).normal(size=24_000))
    return ["replay", recording, "--rate", "12000", "--unit", "g", "--speed", "max", "--config", config], port


def test_a_replay_leaves_the_live_ports_alone_and_imports_no_server(replay, fanwatch):
    words, port = replay
    assert "the PLC reads the live fan there" in fanwatch(*words, "--modbus", port).err
    script = "import atexit, sys, edge.cli.main as m; atexit.register(lambda: print(*sys.modules)); m.main()"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    assert "edge.pipeline" in done.stdout
    assert not [name for name in ("edge.plc", "pymodbus", "asyncua") if name in done.stdout]
