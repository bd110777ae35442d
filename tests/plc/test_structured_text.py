"""The manual's watchdog: parsed as TwinCAT's dialect, and its statements run on the server's registers."""

import re
from pathlib import Path

from blark.parse import parse_source_code

from testbed.mosquitto import wait_for
from testbed.plc_clients import HOST, connect, mbpoll, read_registers
from tests.plc.plant import Plant

PAGE = Path(__file__).parents[2] / "docs/plc.md"
(TEXT,) = re.findall(r"```iecst\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
STATEMENTS = re.sub(r"\(\*.*?\*\)|END_FUNCTION_BLOCK", "", TEXT.rpartition("END_VAR")[2])
AS_PYTHON = {" = ": " == ", "<>": "!=", ":=": "=", "NOT": "not", "AND": "and", "OR": "or", "T#15s": "15"}
LAMPS = ("Watched", "MonitorFault", "Alarm", "Attention", "Urgent")


class OnDelay:
    """IEC 61131-3's TON, in a PLC that scans once a second."""

    def __init__(self):
        self.Q, self._elapsed_s = False, 0

    def __call__(self, IN, PT):
        self._elapsed_s = self._elapsed_s + 1 if IN else 0
        self.Q = self._elapsed_s >= PT


class Watchdog:
    def __init__(self):
        self._code = re.sub("|".join(AS_PYTHON), lambda found: AS_PYTHON[found[0]], STATEMENTS)
        self._variables = {"Silence": OnDelay(), "LastBeat": 0}

    def scan(self, registers):
        """The outputs that are set."""
        exec(self._code, {"Summary": registers}, self._variables)
        return {name for name in LAMPS if self._variables[name]}


def test_the_watchdog_is_a_whole_block_that_declares_every_name_and_no_reserved_one():
    (block,) = parse_source_code(TEXT).transform().items
    declared = {str(name) for group in block.declarations for item in group.items for name in item.variables}
    used = set(re.findall(r"(?<![.#])\b[A-Za-z]\w*\b(?!#)", STATEMENTS))
    assert used - {"IN", "PT", "NOT", "AND", "OR"} == declared
    assert not declared & {"R", "S", "R1", "S1", "IN", "PT", "Q", "ET"}


def test_its_lamps_follow_the_monitor_and_show_a_dead_link(tmp_path):
    modbus = {"port": 0, "write": True, "write_clients": [HOST]}
    with Plant(tmp_path, modbus=modbus) as plant, connect(plant.port) as plc:

        def lamps():
            return Watchdog().scan(read_registers(plc, 0, 12))

        assert Watchdog().scan([0] * 12) == {"MonitorFault"}
        wait_for(lambda: lamps() == {"Watched"})
        watchdog, frozen = Watchdog(), read_registers(plc, 0, 12)
        assert [watchdog.scan(frozen) for _ in range(16)] == [{"Watched"}] * 15 + [{"MonitorFault"}]
        plant.condition = "unplugged"
        wait_for(lambda: lamps() == {"MonitorFault", "Alarm", "Attention", "Urgent"})
        plant.condition = "running"
        wait_for(lambda: lamps() == {"Watched", "Attention"})
        mbpoll(plant.port, 600, kind="uint32", write=[2**31 - 1])
        assert lamps() == {"Watched"}
        mbpoll(plant.port, 602, write=[1])
        wait_for(lambda: lamps() == set())
