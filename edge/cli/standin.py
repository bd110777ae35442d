"""`fanwatch standin`: a DAQ for someone who has none."""

import sys
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import print_error
from edge.errors import ConfigError, RecordingError

if TYPE_CHECKING:
    from hwsim.machine.simulated import SimulatedMachine
    from hwsim.standin import StandIn

app = Typer()

USUAL_PORT = 31763
FASTEST_RPM = 10_000
LARGEST_FAULT = 100
COMMANDS = (
    "unplug, hang, error CODE, mend, break CHANNEL HOW, repair CHANNEL, fault NAME [SIZE] [at HOUSING],"
    " rpm N [ROTOR], weight [GRAMS@DEGREES ...]"
)


@app.command()
def standin(
    file: Annotated[Path | None, Argument(help="A recording to play in a loop, instead of the fan.")] = None,
    config_file: Annotated[
        Path | None, Option("--config", metavar="FILE", help="Simulate the fan that this file describes.")
    ] = None,
    plc: Annotated[
        bool,
        Option("--plc", help="Also write that fan's process values to its Modbus port on this computer."),
    ] = False,
    port: Annotated[
        int | None, Option(min=0, max=65535, help=f"By default --config's daq.standin_port, or {USUAL_PORT}.")
    ] = None,
    fault: Annotated[str | None, Option(help="A fault of the simulated fan, such as outer_race.")] = None,
    rpm: Annotated[float | None, Option(help="The simulated fan's speed. 0 is a stopped fan.")] = None,
    module: Annotated[
        str | None, Option(help="The module to imitate. By default --config's, or NI 9234.")
    ] = None,
    sensitivity: Annotated[
        float, Option(metavar="MV/G", help="The sensitivity of the simulated sensors.")
    ] = 100,
    commands: Annotated[bool, Option("--commands", help=f"Read commands from stdin: {COMMANDS}.")] = False,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    seed: options.Seed = 0,
) -> None:
    """Imitate NI's driver and a DAQ on this computer, for `run`, `check` and `record`."""
    from edge.config import load_config
    from edge.daemon.signals import stop_on_signal
    from edge.formats import open_recording
    from hwsim.feeds import recording_feed
    from hwsim.standin import StandIn

    if not 0 < sensitivity <= 20_000:
        raise ConfigError(f"--sensitivity {sensitivity:g}: give millivolts for each g, up to 20,000")
    if file and (fault or rpm is not None or config_file):
        raise ConfigError(
            "--config, --fault and --rpm are for the simulated fan; leave out them or the recording"
        )
    if rpm is not None and not 0 <= rpm <= FASTEST_RPM:
        raise ConfigError(f"--rpm {rpm:g}: give from 0 to {FASTEST_RPM:,}")
    config, feed = load_config(config_file), None
    port = (config.daq.standin_port or USUAL_PORT) if port is None else port
    if file:
        recording = open_recording(file, channels=options.split_channels(channels), rate_hz=rate, unit=unit)
        if not recording.stream.accelerometers:
            raise RecordingError(f"{file}: holds no accelerometer")
        feed = recording_feed(recording)
    with (
        stop_on_signal() as stop,
        StandIn(
            feed,
            port=port,
            module=module or config.daq.module,
            sensitivity_mv_g=sensitivity,
            seed=seed,
            config=config if config_file else None,
        ) as device,
    ):
        if rpm is not None:
            device.fan.set_speed(rpm)
        if fault:
            obey(device, f"fault {fault}")
        if plc:
            _start_plc(device, stop)
        print(
            f"Standing in for an {device.chassis.module.name}. Under [daq], set standin_port = {device.port}",
            flush=True,
        )
        if commands:
            Thread(target=_listen, args=(device,), daemon=True).start()
        _wait(stop)


def _start_plc(device: "StandIn", stop: Event) -> None:
    from hwsim.plant import StandInPlc

    Thread(target=StandInPlc(_described(device, "--plc")).run, args=(stop,), daemon=True).start()


def _described(device: "StandIn", what: str) -> "SimulatedMachine":
    from hwsim.machine.simulated import SimulatedMachine

    if not isinstance(device.fan, SimulatedMachine):
        raise ConfigError(f"{what} needs --config, which describes the fan")
    return device.fan


def _wait(stop: Event) -> None:
    # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
    while not stop.wait(0.5):
        pass


def _listen(device: "StandIn") -> None:
    # Unbuffered, as Python cannot exit while a thread holds the lock of a buffered stdin.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            try:
                obey(device, line.decode(errors="replace"))
            except ConfigError as error:
                print_error(error)


def obey(device: "StandIn", line: str) -> None:
    """Channels are counted from 1, in the rig's order."""
    from edge.dynamics.balancing import parse_weight
    from hwsim.machine.faults import FAULTS
    from hwsim.mishaps import MISHAPS

    try:
        match line.lower().split():
            case []:
                pass
            case ["unplug" | "hang" | "mend" as verb]:
                getattr(device, verb)()
            case ["error", code] if int(code):
                device.fail(-abs(int(code)))
            case ["break", number, how] if how in MISHAPS and int(number) > 0:
                device.break_sensor(int(number) - 1, how)
            case ["repair", number]:
                device.break_sensor(int(number) - 1, None)
            case ["fault", name, *words] if name in FAULTS:
                _give_fault(device, name, words)
            case ["rpm", rpm] if 0 <= float(rpm) <= FASTEST_RPM:
                device.fan.set_speed(float(rpm), over_s=5)
            case ["rpm", rpm, *rotor] if 0 <= float(rpm) <= FASTEST_RPM:
                _described(device, "a rotor's name").set_speed(float(rpm), 5, " ".join(rotor))
            case ["weight", *weights]:
                _described(device, "a weight").set_weight(sum(map(parse_weight, weights), 0j))
            case _:
                raise ValueError(line)
    except ValueError:
        choices = {"fault": f"faults are {', '.join(FAULTS)}", "break": f"ways are {', '.join(MISHAPS)}"}
        known = choices.get(line.lower().split()[0], f"commands are {COMMANDS}")
        raise ConfigError(f"{line.strip()[:80]!r} is not understood; the {known}") from None


def _give_fault(device: "StandIn", name: str, words: list[str]) -> None:
    """`words` are [SIZE] [at HOUSING]. The fan that needs no configuration has only the simpler faults."""
    from hwsim.fan import FAULTS

    size_text, _, housing = f" {' '.join(words)} ".partition(" at ")
    size, housing = float(size_text.strip() or 1), housing.strip()
    if not 0 <= size <= LARGEST_FAULT:
        raise ValueError(size)
    if housing or name not in FAULTS:
        _described(device, f"{name} at a housing" if housing else name).set_fault(name, size, at=housing)
    else:
        device.fan.set_fault(name, size)
