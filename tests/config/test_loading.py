"""A configuration as people type it gives the clean file's settings, or one line that says why not."""

import os
import re

import pytest

from edge.config import load_config, override
from edge.errors import ConfigError

CLEAN = """state = "state/main"
[machine]
rpm = 990.5
mounting = "rigid"
bearing = "6205"
[[channels]]
name = "DE"
[model]
file = "models/fan.onnx"
channels = ["DE"]
[alarms.on_delay_s]
inner_race = 4
"""


@pytest.fixture
def loaded(tmp_path):
    def load(text):
        (tmp_path / "fan.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "fan.toml")

    return load


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("state =", "\ufeffstate ="),
        ("\n", "\r\n"),
        ("[machine]\nrpm", "[Machine]\nRPM"),
        ("on_delay_s]\ninner_race", "On-Delay-S]\nInner-Race"),
        ('"rigid"', '"Rigid "'),
        ("990.5", '"990.5"'),
        ("990.5", '"990,5"'),
        ('"6205"', "6205"),
        ("[[channels]]", "[channels]"),
        ('["DE"]', '"DE"'),
        ('"models/fan.onnx"', r"'models\fan.onnx'"),
    ],
)
def test_each_way_of_typing_gives_the_clean_settings(loaded, clean, typed):
    assert clean in CLEAN
    assert loaded(CLEAN.replace(clean, typed)) == loaded(CLEAN)


def test_paths_start_at_the_configurations_folder(loaded, tmp_path):
    config = loaded(CLEAN + '[mqtt]\nusername = "fan"\npassword_file = "secret"\n')
    assert (config.state, config.mqtt.password_file) == (tmp_path / "state/main", tmp_path / "secret")
    assert config.model.file == str(tmp_path / "models/fan.onnx")
    assert loaded('[model]\nfile = "cwru"').model.file == "cwru"


def test_options_lie_over_the_file_and_keep_their_own_paths(loaded):
    config = override(loaded(CLEAN), machine={"rpm": 1485, "bearing": None}, model={"file": "here.onnx"})
    assert (config.machine.rpm, config.machine.bearing, config.model.file) == (1485, "6205", "here.onnx")
    with pytest.raises(ConfigError, match=r"options: machine\.rpm: should be greater"):
        override(config, machine={"rpm": -1})


REFUSED = {
    "machine.rmp: unknown key; did you mean rpm?": "[machine]\nrmp = 1",
    "machine.power: unknown key; did you mean power_kw?": "[machine]\npower = 1",
    "rpm: unknown key; it belongs under [machine]": "rpm = 990",
    "channels[2].nmae: unknown key; did you mean name?": '[[channels]]\nname = "a"\n[[channels]]\nnmae = "b"',
    "machine.rpm: is given twice": "[machine]\nrpm = 990\nRPM = 991",
    "machine.rpm: should be a number such as": '[machine]\nrpm = "1,500"',
    "machine.rpm: should be a number": "[machine]\nrpm = true",
    "machine: should be a table": "machine = 5",
    "line 2, column 10); write numbers with a decimal point": "[machine]\nrpm = 990,5",
    "put text in quotes": "name = main",
    "one is a special space": 'name =\xa0"main"',
    "delete the lines of ```": '```toml\nname = "main"\n```',
    "name: is empty": 'name = ""',
    "characters that cannot be seen": 'name = "main\u200b"',
    "write a Windows path in single quotes": r'state = "C:\Users\fan"',
    "state: holds a control character": r'state = "data\temp"',
    "nested too deeply": "name = " + "[\n" * 5000,
    "too large": "#\n" * 100_000,
    "not UTF-8": CLEAN.encode("utf-16"),
}
if os.name != "nt":
    REFUSED["state: is a Windows drive"] = r"state = 'C:\fans'"


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_file_key_and_cause(loaded, cause):
    with pytest.raises(ConfigError, match=r"fan\.toml: .*" + re.escape(cause)):
        loaded(REFUSED[cause])


@pytest.mark.parametrize(
    "line",
    ['url = "mqtt://fan:hunter2@host"', 'password = "hunter2"', "password = hunter2", 'url = ["hunter2"]'],
)
def test_a_secret_is_never_repeated(loaded, line):
    with pytest.raises(ConfigError) as refusal:
        loaded(f"[mqtt]\n{line}")
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.__cause__ is None


def test_outside_the_service_its_password_and_key_are_found_beside_the_file(loaded, tmp_path, monkeypatch):
    def secrets(more=""):
        mqtt = loaded(
            f'[mqtt]\nurl = "mqtts://127.0.0.1"\nusername = "fan"\ncert_file = "a.pem"\n{more}'
        ).mqtt
        return [file and file.name for file in (mqtt.password_file, mqtt.key_file)]

    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    (tmp_path / "fan.mqtt-password").touch()  # as `install` leaves it
    assert secrets() == [None, None]
    for name in ("fan.mqtt-password", "fan.key"):
        (tmp_path / name).write_text("secret")
    assert secrets() == ["fan.mqtt-password", "fan.key"]
    assert secrets('password_file = "own"') == ["own", "fan.key"]
    assert loaded("").mqtt.password_file is None
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert secrets() == [None, None]
