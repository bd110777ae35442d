import tomllib

import pytest

from edge.shipped import FIRMWARE_CONFIG
from testbed.plc_clients import mbpoll
from testbed.rig import ScriptedDaemon, quick_standin


@pytest.mark.parametrize(("name", "rpm"), [("a", 1480), ("b", 0)])
def test_each_fan_of_the_shipped_station_alarms_only_when_it_disobeys_or_runs_hot(tmp_path, name, rpm):
    settings = tomllib.loads((FIRMWARE_CONFIG / f"station-{name}.toml").read_text(encoding="utf-8"))
    del settings["opcua"]
    settings["modbus"]["port"] = 0

    def plc(seconds, running, celsius=50):
        """With the registers that docs/plc.md gives."""
        port = run.context.outputs["modbus"].port
        for _ in range(seconds // 20):
            mbpoll(port, 500, write=[running])
            for address, number in ((504, 400 * running), (6096, celsius), (6196, 50)):
                mbpoll(port, address, kind="float32", write=[number])
            yield run.after(20)

    def script():
        device.fan.set_speed(rpm)
        yield from plc(40, running=int(rpm > 0))
        assert (run.alarms, run.context.health().watched) == ([], True)
        if rpm:
            yield from plc(20, running=1, celsius=90)
            assert run.active() == {"temperature"}
        else:
            yield from plc(40, running=1)
            assert run.active() == {"stopped"}

    with quick_standin() as device:
        settings["daq"] |= {"standin_port": device.port, "settle_s": 0}
        run = ScriptedDaemon(settings)
        run.play(tmp_path, script())
