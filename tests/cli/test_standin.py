"""The stand-in as a fan that a configuration describes."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from edge.cli.standin import obey
from edge.config import Config, load_config
from edge.dynamics.balancing import correct, degrees, learn_influence, parse_weight
from edge.dynamics.runs import measure_run
from edge.errors import ConfigError
from edge.records import Block
from edge.shipped import FIRMWARE_CONFIG
from hwsim.machine.simulated import SimulatedMachine
from hwsim.plant import StandInPlc
from testbed.rig import ScriptedDaemon, quick_standin


def described(name):
    return quick_standin(config=load_config(FIRMWARE_CONFIG / f"{name}.toml"))


def test_a_fault_is_given_at_a_housing_and_removed():
    with described("sleeve-fan") as device:
        obey(device, "fault whirl 2 at fan NDE")
        device.fan.read(1)
        assert device.fan.active["whirl", "fan NDE"].size.value == 2
        obey(device, "fault whirl 0 at fan NDE")
        device.fan.read(3 * round(device.fan.stream.rate_hz))
        assert ("whirl", "fan NDE") not in device.fan.active


def test_the_advised_weight_balances_the_fan():
    def run(line):
        obey(device, line)
        rate = round(device.fan.stream.rate_hz)
        block = Block(device.fan.stream, 0, device.fan.read(6 * rate)[:, 2 * rate :])
        return measure_run(line, [block], device.fan.config)

    with described("sleeve-fan") as device:
        first, trial = run("fault unbalance"), run("weight 500@90")
        (advised,) = correct(first, learn_influence(first, [trial], [parse_weight("500@90")])).weights_g
        after = run(f"weight {abs(advised)}@{degrees(advised)}")
    assert abs(after.vectors).max() < 0.1 * abs(first.vectors).max()


def test_one_rotor_stops_and_only_its_tachometer_falls_silent():
    with described("contra-rotating") as device:
        obey(device, "rpm 0 stage2")
        rate = round(device.fan.stream.rate_hz)
        first, second = device.fan.read(7 * rate)[-2:, -rate:]
        assert first.std() > 1 and second.std() == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fault whirl", "whirl needs --config"),
        ("fault unbalance at fan DE", "needs --config"),
        ("rpm 0 stage2", "needs --config"),
        ("weight 500@90", "needs --config"),
        ("fault unbalance nan", "is not understood"),
        ("fault unbalance 1 2", "is not understood"),
        ("fault rust", "faults are inner_race"),
    ],
)
def test_what_the_plain_fan_cannot_do_is_refused(line, message):
    with quick_standin() as device, pytest.raises(ConfigError, match=message):
        obey(device, line)


def test_the_monitor_reads_a_described_fan_and_its_plc(tmp_path):
    settings = tomllib.loads((FIRMWARE_CONFIG / "sleeve-fan.toml").read_text(encoding="utf-8"))
    settings["modbus"] |= {"port": 0, "word_order": "low_first"}

    def script():
        modbus = settings["modbus"] | {"port": run.context.outputs["modbus"].port}
        pool.submit(StandInPlc(SimulatedMachine(Config(**settings | {"modbus": modbus}))).run, stop)
        yield lambda: all(run.value(tag)[0] for tag in ("rpm", "pitch_deg", "fan NDE H/temperature_c"))
        assert run.value("rpm")[0] == pytest.approx(592, rel=0.01) and run.value("pitch_deg")[0] == 30
        assert 40 < run.value("fan NDE H/temperature_c")[0] < 60

    stop = Event()
    with quick_standin(config=Config(**settings), speed=5) as device, ThreadPoolExecutor(1) as pool:
        settings["daq"] |= {"standin_port": device.port, "settle_s": 0}
        try:
            (run := ScriptedDaemon(settings)).play(tmp_path, script())
        finally:
            stop.set()


def test_the_plc_refuses_a_configuration_that_reads_real_hardware():
    config = load_config(FIRMWARE_CONFIG / "sleeve-fan.toml")
    real = config.model_copy(update={"daq": config.daq.model_copy(update={"standin_port": None})})
    with pytest.raises(ConfigError, match=r"needs daq\.standin_port"):
        StandInPlc(SimulatedMachine(real))
