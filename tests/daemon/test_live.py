"""The whole daemon on the stand-in, from the driver's errors to the alarms."""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from numba.extending import is_jitted
from structlog.testing import capture_logs

from edge.acquire.daq_errors import ERRORS
from edge.diagnose.classifier import load_model
from edge.formats import open_recording
from edge.pipeline import WindowReading
from hwsim.feeds import recording_feed
from testbed.rig import ScriptedDaemon, quick_standin, rig, write_rig

CODES = [-200279, -200361, -200284, -201003, -200045, -88705, -88708, -88709, -50405, -201390, -201388,
         -201420, -50103, -200220, -200170, -200077, -201172, -201498, -200452]  # fmt: skip


def test_every_code_in_the_table_is_tested():
    assert sorted(CODES) == sorted(ERRORS)


@pytest.mark.parametrize("code", CODES)
def test_an_error_at_start_and_mid_run_raises_daq_says_why_and_ends_by_itself(code, tmp_path):
    def script():
        for _ in ("at start", "mid-run"):
            device.fail(code)
            yield lambda: run.active() == {"daq"}
            assert f"{ERRORS[code].cause} (NI error {code})" in json.dumps(run.alarms[-1])
            device.mend()
            run.readings.clear()
            yield lambda: not run.active()
            assert run.readings[-1].mvaape is not None

    with quick_standin() as device:
        run = ScriptedDaemon(rig(device.port, ["DE"]))
        run.play(tmp_path, script())
    assert [(alarm["kind"], alarm["active"]) for alarm in run.alarms] == [("daq", True), ("daq", False)] * 2


def test_with_default_settling_the_alarm_clears_within_10_s_of_the_return(tmp_path):
    def script():
        device.unplug()
        yield run.after(1.5)  # by now the retries are at their slowest
        device.mend()
        returned_s = run.time_s
        yield lambda: not run.active()
        assert 5 < run.time_s - returned_s < 10

    with quick_standin(settle_s=4) as device:
        run = ScriptedDaemon(rig(device.port, daq={"settle_s": 5}))
        run.play(tmp_path, script())
    assert len(run.alarms) == 2


def test_an_ordinary_start_and_one_overrun_raise_nothing_but_the_gap_is_counted(tmp_path):
    def script():
        yield run.after(7)
        device.fail(-200279, times=1)
        yield run.after(4)

    with quick_standin(settle_s=4) as device, capture_logs() as logs:
        run = ScriptedDaemon(rig(device.port, daq={"settle_s": 5}))
        run.play(tmp_path, script())
    assert run.alarms == []
    assert [entry["gaps"] for entry in logs if "gaps" in entry] == [1]


@pytest.mark.parametrize("mishap", ["flat", "clipped", "open", "stuck"])
def test_a_sensor_that_breaks_on_a_healthy_machine_raises_sensor_and_names_no_fault(mishap, cwru, tmp_path):
    def script():
        yield run.after(2)
        device.break_sensor(0, mishap)
        broken_s = run.time_s
        yield run.active
        assert run.time_s - broken_s < 5
        yield run.after(7)

    with quick_standin(recording_feed(open_recording(cwru / "97.mat"))) as device:
        run = ScriptedDaemon(rig(device.port, ["DE", "FE"], machine={"rpm": 1796, "bearing": "6205"}))
        run.play(tmp_path, script(), load_model("cwru"))
    assert run.active() - {"velocity", "velocity_shutdown"} == {"sensor"}
    assert {each.fault for each in run.readings if isinstance(each, WindowReading)} == {"normal", None}


def test_no_kernel_is_left_to_compile_once_the_daemon_is_ready(tmp_path):
    # In a process of its own, as other tests have loaded every kernel into this one.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        assert process.submit(kernels_loaded_late, tmp_path).result() == set()


def loaded_kernels():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("edge.")]
    kernels = [each for module in modules for each in vars(module).values() if is_jitted(each)]
    return {f"{kernel.__name__}{signature}" for kernel in kernels for signature in kernel.signatures}


def kernels_loaded_late(folder):
    def script():
        at_ready.update(loaded_kernels())
        device.fan.set_fault("outer_race")
        yield lambda: "outer_race" in run.active()
        device.break_sensor(0, "clipped")
        yield lambda: "sensor" in run.active()
        device.unplug()
        yield lambda: "daq" in run.active()

    at_ready = set()
    with quick_standin() as device:
        run = ScriptedDaemon(rig(device.port, daq={"rate_hz": 25_600, "tachometer": "cDAQ1Mod1/ai3"}))
        run.play(folder, script(), load_model("sim-fan"))
    assert at_ready
    return loaded_kernels() - at_ready


def test_record_105_raises_the_same_alarm_as_in_replay(cwru, tmp_path, fanwatch):
    with quick_standin(recording_feed(open_recording(cwru / "105.mat"))) as device:
        run = ScriptedDaemon(rig(device.port, ["DE", "FE"], machine={"rpm": 1797, "bearing": "6205"}))
        run.play(tmp_path / "live", [run.after(10)], load_model("cwru"))

    path = write_rig(tmp_path, run.settings)
    replayed = fanwatch(
        "replay", cwru / "105.mat", "--config", path, "--model", "cwru", "--speed", "max", "--json"
    )
    said = [json.loads(line) for line in replayed.out.splitlines() if line.startswith("{")]
    assert run.active() == {line["kind"] for line in said if line["type"] == "alarm"} == {"inner_race"}
