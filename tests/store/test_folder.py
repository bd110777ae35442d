import io
from pathlib import Path

import pytest

from edge.config import Config
from edge.errors import StateError
from edge.store.folder import claim, in_use, state_folder
from edge.store.spreadsheet import write_csv


def test_a_second_daemon_is_refused_until_the_first_has_gone(tmp_path):
    with claim(tmp_path, "live"):
        assert in_use(tmp_path)
        with pytest.raises(StateError, match="in use"), claim(tmp_path, "live", wait_s=0):
            pass
    assert not in_use(tmp_path)


@pytest.mark.parametrize(("first", "second"), [("live", "replay"), ("live", "test"), ("replay", "live")])
def test_live_and_replayed_state_never_mix(tmp_path, first, second):
    with claim(tmp_path, first):
        pass
    with pytest.raises(StateError, match="may not use"), claim(tmp_path, second):
        pass


def test_a_file_is_no_state_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StateError, match="cannot be used"), claim(tmp_path / "file", "live"):
        pass


def test_the_option_beats_the_setting_which_beats_systemd(monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "systemd")
    config = Config(state=Path("setting"))
    chosen = [state_folder(config, Path("option")), state_folder(config, None), state_folder(Config(), None)]
    assert [folder.name for folder in chosen] == ["option", "setting", "systemd"]


def test_a_trial_on_the_stand_in_leaves_the_real_fan_nothing_to_inherit(monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "systemd")
    assert state_folder(Config(daq={"standin_port": 31763}), None) == Path("systemd", "standin")
    assert state_folder(Config(state="set", daq={"standin_port": 31763}), None) == Path("set", "standin")


def test_csv_keeps_text_from_becoming_a_formula_and_numbers_as_numbers():
    write_csv(text := io.StringIO(), ["=a", "b"], [["\t@x", -1.5], ["a\r=b,c", None]])
    assert text.getvalue() == "'=a,b\n'\t@x,-1.5\n\"a =b,c\",\n"
