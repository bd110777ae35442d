import math
import random
import socket
import struct
from contextlib import ExitStack, suppress
from functools import partial

import psutil
import pytest

from edge.errors import ConfigError
from testbed.mosquitto import wait_for
from testbed.plc_clients import (
    HOST,
    ClientError,
    connect,
    exchange,
    frame,
    mbpoll,
    read_registers,
    read_request,
)
from tests.plc.plant import PROCESS, Plant

GOOD, BAD, STALE = 1, 3, 4
DAQ_BIT = 1 << 16
WRITABLE = {"port": 0, "write": True, "write_clients": [HOST]}


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with Plant(tmp_path_factory.mktemp("state"), modbus=WRITABLE, process=PROCESS) as plant:
        yield plant


def get(plant, name, function=3):
    point = plant.points[name]
    (number,) = mbpoll(plant.port, point.address, kind=point.modbus_type, function=function)
    words = {code: word for word, code in point.codes.items()} if point.datatype == "string" else {}
    return words.get(number, number)


def quality(plant, name):
    return mbpoll(plant.port, plant.points[name].quality_address)[0]


def put(plant, name, *numbers):
    mbpoll(plant.port, plant.points[name].address, kind=plant.points[name].modbus_type, write=numbers)


def refusal(plant):
    with connect(plant.port) as plc:
        return exchange(plc, read_request(700, 100))[2:].rstrip(b"\0").decode()


def test_both_read_functions_give_the_fans_values(plant):
    wait_for(lambda: get(plant, "state") == "steady")
    for function in (3, 4):
        assert get(plant, "rpm", function) == pytest.approx(1480, rel=0.01)
        assert 1 < get(plant, "DE/velocity_mm_s", function) < 2
        assert (get(plant, "DE/zone", function), get(plant, "daq_ok", function)) == ("A", 1)
    assert (get(plant, "summary/status"), get(plant, "summary/severity")) == ("watching", "none")
    assert quality(plant, "rpm") == GOOD


def test_without_samples_the_heartbeat_stops_and_values_are_nan(plant):
    plant.condition = "unplugged"
    wait_for(lambda: get(plant, "summary/status") == "not_watching")
    heartbeat = get(plant, "summary/heartbeat")
    plant.run_on(3)
    assert (get(plant, "summary/heartbeat"), get(plant, "summary/watched")) == (heartbeat, 0)
    assert math.isnan(get(plant, "DE/velocity_mm_s"))
    assert (get(plant, "DE/zone"), quality(plant, "DE/velocity_mm_s")) == (0xFFFF, BAD)
    plant.condition = "running"
    wait_for(lambda: get(plant, "summary/heartbeat") > heartbeat)


def test_a_short_alarm_stays_flagged_until_it_is_acknowledged(plant):
    plant.short_alarm()
    wait_for(lambda: not get(plant, "alarms/daq/active"))
    assert get(plant, "alarms/daq/unacknowledged") == 1
    assert (get(plant, "summary/active"), get(plant, "summary/unacknowledged")) == (0, DAQ_BIT)
    put(plant, "commands/acknowledge", DAQ_BIT - 1)
    assert get(plant, "summary/unacknowledged") == DAQ_BIT
    put(plant, "commands/acknowledge", DAQ_BIT)
    assert (get(plant, "summary/unacknowledged"), get(plant, "alarms/daq/state")) == (0, "normal")
    assert plant.alarms[-1].by == f"Modbus {HOST}"


def test_a_read_never_mixes_two_moments(plant):
    seen = set()
    with connect(plant.port) as plc:
        for plant.condition in ("unplugged", "running"):
            end_s = plant.time_s + 7
            while plant.time_s < end_s:
                block = read_registers(plc, plant.points["DE/velocity_mm_s"].address, 100)
                floats = struct.unpack(">5f", struct.pack(">10H", *block[:10]))
                seen |= {(*map(math.isnan, floats), *(code != GOOD for code in block[64:69]))}
    assert seen == {(True,) * 10, (False,) * 10}


def test_process_values_come_in_and_go_stale(plant):
    put(plant, "inputs/running", 1)
    put(plant, "inputs/DE/temperature_c", 61.5)
    wait_for(lambda: get(plant, "DE/temperature_c") == 61.5)
    assert (get(plant, "run_command"), get(plant, "inputs/DE/temperature_c")) == (1, 61.5)
    wait_for(lambda: put(plant, "inputs/load", 410) or get(plant, "load") == 410)
    wait_for(lambda: quality(plant, "load") == STALE)
    assert math.isnan(get(plant, "load"))
    with pytest.raises(ClientError, match="Illegal data value"):
        put(plant, "inputs/DE/temperature_c", 3276.7)
    assert refusal(plant) == "DE/temperature_c must be a number from -45 to 300"
    wait_for(lambda: quality(plant, "DE/temperature_c") == BAD)


def test_a_value_in_the_wrong_layout_is_not_taken_for_zero(plant):
    with pytest.raises(ClientError, match="Illegal data address"):
        mbpoll(plant.port, plant.points["inputs/running"].address, kind="uint32", write=[1])
    assert "has one register" in refusal(plant)
    with pytest.raises(ClientError, match="Illegal data value"):
        mbpoll(plant.port, plant.points["inputs/DE/temperature_c"].address, write=[0, 0x4248])
    assert "swapped" in refusal(plant)


def test_a_possible_value_is_refused_while_its_client_swaps_words(plant):
    def write(value, swap):
        data = struct.pack(">f", value)
        return write_block(plant, 504, data[2:] + data[:2] if swap else data)[0]

    either_way = struct.unpack(">f", bytes.fromhex("42484310"))[0]  # 50.07 or 144.3
    assert [write(value, swap=True) for value in (50, either_way)] == [0x90, 0x90]
    assert "word_order" in refusal(plant)
    assert [write(value, swap=False) for value in (50, either_way)] == [16, 16]


def write_block(plant, address, data):
    with connect(plant.port) as plc:
        return exchange(plc, frame(struct.pack(">BHHB", 16, address, len(data) // 2, len(data)) + data))


def test_a_block_of_inputs_is_taken_whole_or_not_at_all_and_skips_those_not_configured(plant):
    assert write_block(plant, 500, struct.pack(">2H2f", 1, 0, -1e30, 55))[0] == 16
    wait_for(lambda: (get(plant, "run_command"), get(plant, "load")) == (1, 55))
    assert write_block(plant, 500, struct.pack(">2H2f", 0, 0, 990, 1e30)) == b"\x90\x03"
    assert write_block(plant, 500, struct.pack(">2H6f", 0, 0, 990, 60, 0, 0, 0, 0)) == b"\x90\x02"
    wait_for(lambda: quality(plant, "load") == BAD)
    plant.run_on(3)
    assert (get(plant, "run_command"), quality(plant, "load")) == (1, BAD)


def test_the_air_and_the_pitch_are_written_as_one_block(plant):
    assert write_block(plant, 506, struct.pack(">3f", -2400, 180.5, -5))[0] == 16
    names = "pressure_pa", "flow_m3_s", "pitch_deg"
    wait_for(lambda: [get(plant, name) for name in names] == [-2400, 180.5, -5])


def test_a_block_of_commands_is_taken_whole_or_not_at_all(plant):
    plant.short_alarm()
    assert write_block(plant, 600, struct.pack(">IH", DAQ_BIT, 2)) == b"\x90\x03"
    acknowledge = plant.points["alarms/daq/acknowledge"].address
    assert write_block(plant, acknowledge, struct.pack(">2HI", 1, 0, 10**9)) == b"\x90\x03"
    assert get(plant, "alarms/daq/unacknowledged") == 1
    assert write_block(plant, acknowledge, struct.pack(">2HI", 1, 0, 0))[0] == 16
    assert get(plant, "alarms/daq/unacknowledged") == 0


def test_function_23_writes_and_then_reads_or_does_neither(plant):
    def scan(read_at, out_of_service):
        with connect(plant.port) as plc:
            return exchange(plc, frame(struct.pack(">B4HBH", 23, read_at, 1, 602, 1, 2, out_of_service)))

    assert scan(6000, 1) == b"\x97\x02" and get(plant, "commands/out_of_service") == 0
    assert scan(602, 1) == b"\x17\x02\x00\x01"
    assert scan(602, 0) == b"\x17\x02\x00\x00"


def test_the_word_order_holds_for_reads_and_writes_and_the_test_float_shows_it(plant, tmp_path):
    assert mbpoll(plant.port, 98, kind="float32") == [123.456]
    with Plant(tmp_path, modbus=WRITABLE | {"word_order": "low_first"}, process=PROCESS) as modicon:
        low_first = partial(mbpoll, modicon.port, high_first=False)
        assert low_first(98, kind="float32") == [123.456]
        temperature = modicon.points["inputs/DE/temperature_c"].address
        low_first(temperature, kind="float32", write=[110.1])
        wait_for(lambda: low_first(temperature, kind="float32") == [110.1])
        low_first(modicon.points["alarms/ball/shelve_s"].address, kind="uint32", write=[60])
        modicon.short_alarm()
        wait_for(lambda: low_first(6, kind="uint32") == [DAQ_BIT])
        with pytest.raises(ClientError, match="Illegal data value"):
            put(modicon, "inputs/DE/temperature_c", 110.1)


def test_alarms_are_shelved_and_the_fan_is_taken_out_of_service(plant):
    for seconds, state in ((3600, "shelved"), (0, "normal"), (0, "normal")):
        put(plant, "alarms/ball/shelve_s", seconds)
        assert get(plant, "alarms/ball/state") == state
    for flag in (1, 1, 0):
        put(plant, "commands/out_of_service", flag)
        assert (get(plant, "summary/status") == "out_of_service") == flag


@pytest.mark.parametrize(
    ("name", "number", "exception", "reason"),
    [
        ("alarms/gear/acknowledge", 1, "server failure", "cannot acknowledge gear: it is normal"),
        ("alarms/gear/shelve_s", 10**9, "server failure", "alarms.longest_shelf_h"),
        ("commands/out_of_service", 2, "Illegal data value", "must be 0 or 1"),
        ("inputs/speed_rpm", 990, "Illegal data address", "add it under [[process]]"),
        ("summary/heartbeat", 1, "Illegal data address", "register 0 cannot be written"),
    ],
)
def test_a_refused_write_is_answered_with_its_reason(plant, name, number, exception, reason):
    before = get(plant, "commands/refusals")
    with pytest.raises(ClientError, match=exception):
        put(plant, name, number)
    assert reason in refusal(plant)
    assert get(plant, "commands/refusals") == before + 1


def test_only_listed_clients_write_and_only_whole_values(plant):
    half_a_float = frame(struct.pack(">BHH", 6, plant.points["inputs/load"].address, 1))
    with socket.create_connection((HOST, plant.port), source_address=("127.0.0.2", 0)) as stranger:
        assert exchange(stranger, frame(struct.pack(">BHH", 6, 602, 1))) == b"\x86\x01"
    assert refusal(plant) == "127.0.0.2 is not in modbus.write_clients"
    with connect(plant.port) as plc:
        assert exchange(plc, half_a_float) == b"\x86\x02"


def test_what_does_not_exist_is_an_exception_and_never_zero(plant):
    with pytest.raises(ClientError, match="Illegal data address"):
        mbpoll(plant.port, 6000)
    with pytest.raises(ClientError, match="Illegal function"):
        mbpoll(plant.port, 0, function=1)
    assert math.isnan(mbpoll(plant.port, 50, kind="float32")[0])
    with connect(plant.port) as plc:
        assert exchange(plc, read_request(0, 126)) == b"\x83\x03"
        assert exchange(plc, read_request(65_535, 2)) == b"\x83\x02"
        assert exchange(plc, frame(struct.pack(">BHH", 3, 10, 1), unit=255)) == b"\x03\x02\x00\x01"


def test_malformed_frames_and_many_half_open_clients_do_not_lock_the_plc_out(plant):
    chance, servers = random.Random(1), psutil.Process().children()
    with connect(plant.port) as plc, ExitStack() as stack:
        (heartbeat,) = read_registers(plc, 0, 1)
        for number in range(300):
            junk = chance.randbytes(chance.randrange(300))
            requests = (b"", read_request(0, 1)[:9], junk, frame(bytes([number % 45]) + junk[: number % 13]))
            stack.enter_context(connect(plant.port)).sendall(requests[number % 4])
        with connect(plant.port) as greedy, suppress(ConnectionError):
            while True:
                greedy.sendall(read_request(0, 125) * 100)
        pollers = [stack.enter_context(connect(plant.port)) for _ in range(100)]
        assert all(read_registers(each, 10, 1) == (1,) for each in pollers)
        for _ in range(200):  # these ask once and vanish, while the PLC keeps asking
            assert read_registers(stack.enter_context(connect(plant.port)), 10, 1) == read_registers(
                plc, 10, 1
            )
        plant.short_alarm()
        wait_for(lambda: read_registers(plc, 6, 1) == (DAQ_BIT >> 16,))
        wait_for(lambda: read_registers(plc, 0, 1)[0] > heartbeat)
    assert psutil.Process().children() == servers


def test_a_hung_daemon_shows_as_stalled_and_takes_no_command(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.plc.child.STALLED_AFTER_S", 0.5)
    with Plant(tmp_path, modbus=WRITABLE) as plant:
        wait_for(lambda: quality(plant, "DE/velocity_mm_s") == GOOD)
        plant.condition = "hung"
        wait_for(lambda: get(plant, "summary/status") == "stalled")
        assert (get(plant, "summary/watched"), get(plant, "daq_ok")) == (0, 0)
        assert math.isnan(get(plant, "DE/velocity_mm_s"))
        assert {quality(plant, name) for name in ("DE/velocity_mm_s", "alarms/ball/active")} == {STALE}
        with pytest.raises(ClientError, match="busy"):
            put(plant, "commands/out_of_service", 1)
        plant.condition = "running"
        wait_for(lambda: get(plant, "summary/status") == "watching")


def test_a_taken_port_is_refused_but_a_service_keeps_trying_and_restarts_a_dead_server(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.supervisor.RESTART_S", 0.1)
    others = set(psutil.Process().children())
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ConfigError, match=f"Modbus server: cannot listen on {HOST} port {port}"):
            Plant(tmp_path, modbus={"port": port})
        with Plant(tmp_path, modbus={"port": port, "keep_trying": True}) as plant:
            wait_for(lambda: "cannot listen" in (plant.server.problem or ""))
            taken.close()
            wait_for(lambda: not plant.server.problem)
            (server,) = set(psutil.Process().children()) - others
            server.kill()
            wait_for(lambda: plant.server.problem)
            wait_for(lambda: not plant.server.problem)
            assert get(plant, "summary/live") == 1
    assert set(psutil.Process().children()) == others


def test_a_frozen_server_delays_no_alarm_and_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.supervisor.RESTART_S", 0.1)
    others = set(psutil.Process().children())
    with Plant(tmp_path, modbus={"port": 0}) as plant:
        (server,) = set(psutil.Process().children()) - others
        server.suspend()
        plant.run_on(8)  # the pipe is full by now
        plant.short_alarm()
        monkeypatch.setattr("edge.supervisor.UNRESPONSIVE_S", 0.3)
        wait_for(lambda: plant.server.problem)
        wait_for(lambda: not plant.server.problem)
        assert get(plant, "alarms/daq/unacknowledged") == 1


def test_it_is_read_only_by_default(tmp_path):
    with Plant(tmp_path, modbus={"port": 0}, process=PROCESS) as plant:
        with pytest.raises(ClientError, match="Illegal function"):
            put(plant, "inputs/running", 0)
        assert "writing is off" in refusal(plant)
