import configparser

import pytest

from edge.acquire.daq_plan import find_module, plan_task
from edge.cli.live import fitting_model, open_rig
from edge.config import Config
from edge.errors import ConfigError
from edge.shipped import FIRMWARE_CONFIG
from testbed.rig import rig

EXAMPLES = ["mine-fan", "standin", "cwru-bench", "qpzz-bench"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_rig_fits_its_module_and_its_model(name):
    path = FIRMWARE_CONFIG / f"{name}.toml"
    config, source = open_rig(path)
    assert (fitting_model(path, config, source) is not None) == (name == "standin")
    assert len(source.stream.accelerometers) == 2


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_settings_that_an_example_only_suggests_are_valid_too(name, tmp_path):
    lines = (FIRMWARE_CONFIG / f"{name}.toml").read_text().splitlines()
    path = tmp_path / "all.toml"
    suggested = (line[2:] if line.split()[2:3] == ["="] and line[0] == "#" else line for line in lines)
    path.write_text("\n".join(line for line in suggested if not line.startswith("geometry")))
    config, source = open_rig(path)
    assert (fitting_model(path, config, source) is not None) == (name in ("standin", "cwru-bench"))


def test_the_simulated_device_is_the_one_that_the_starter_rig_names():
    devices = configparser.ConfigParser()
    devices.read(FIRMWARE_CONFIG / "ni-simulated.ini")
    plan = open_rig(FIRMWARE_CONFIG / "mine-fan.toml")[1].plan
    assert [devices[f"DAQmxCDAQModule {name}"]["ProductType"] for name in plan.devices] == [plan.module.name]


@pytest.mark.parametrize(
    ("module", "wanted_hz", "rate_hz"),
    [
        *((name, 12_000, 12_800) for name in ("9234", "ni-9232", "NI 9230", "NI9231", "NI 9250 (BNC)")),
        ("usb-4431", 12_000, 12_000),
        ("9234", 17_067, 51_200 / 3),
        ("9234", 5120, 5120),
    ],
)
def test_the_rate_is_the_modules_next_higher(module, wanted_hz, rate_hz):
    assert find_module(module, "").rate_hz(wanted_hz) == rate_hz


def test_an_input_may_be_typed_in_any_case_and_with_a_leading_slash():
    plan = plan_task(Config(**rig(names=["a"], wiring={"input": " /cDAQ9185-1F2AMod1/AI01 "})))
    assert plan.inputs[0].physical == "cDAQ9185-1F2AMod1/ai1"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"daq": {"module": "9215"}}, "daq.module: .*NI 9234"),
        ({"daq": {"module": "9230", "rate_hz": 25_600}}, "daq.rate_hz: .*12800"),
        ({"daq": {"tachometer": "CDAQ1MOD1/ai0"}}, "daq.tachometer: .*already"),
        ({"daq": {"tachometer": "cDAQ1Mod1/ai3"}, "names": ["Tach"]}, "tachometer's name"),
        ({"names": []}, "channels: there are none"),
        ({"wiring": {"input": None}}, r"channels\[1\].input"),
        ({"wiring": {"input": "cDAQ1Mod1/ai0:1"}}, "one analog input"),
        ({"wiring": {"input": "cDAQ1Mod1/ai4"}}, "ai0 to ai3"),
        ({"wiring": {"input": "cDAQ1Mod1/ai2"}}, r"channels\[2\].input: .*already"),
        ({"wiring": {"sensitivity_mv_g": None}}, "calibration sheet"),
        ({"wiring": {"range_g": 80}}, "clips at 50 g"),
        ({"wiring": {"excitation_ma": 4}}, "supplies 2 mA"),
        ({"wiring": {"coupling": "dc"}}, "coupling"),
    ],
)
def test_what_the_module_cannot_do_is_refused_by_key(change, said):
    with pytest.raises(ConfigError, match=said):
        plan_task(Config(**rig(**change)))
