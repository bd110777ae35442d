"""Which signals of a recording the configuration and the model are about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edge.config import Config
from edge.config.process import ProcessInput
from edge.diagnose.classifier import Classifier
from edge.errors import ModelError, RecordingError
from edge.formats import Recording, open_recording
from edge.formats.process import ProcessColumn


@dataclass(frozen=True, slots=True)
class Choices:
    """What the user says of the files: `--channels`, `--rate` and `--unit`."""

    channels: tuple[str, ...] | None = None
    rate_hz: float | None = None
    unit: str | None = None


def open_input(
    path: Path, choices: Choices, config: Config, model: Classifier | None
) -> tuple[Recording, Config]:
    """The recording, and the configuration to analyse it with.

    Its channels are the chosen ones, or else the configuration's, the model's, or all. Chosen channels
    whose names differ stand, in order, for the configuration's or the model's.
    """
    configured = [sensor.name for sensor in config.channels]
    modelled = list(config.model.channels or model.channels) if model else []
    wanted = list(choices.channels or configured or modelled)
    distinct = list(dict.fromkeys(wanted))
    recording = _opened(path, choices, config, wanted)
    names = [channel.name for channel in recording.stream.channels[: len(distinct)]]
    if len(names) == len(configured) and not _among(names, configured):
        names = configured
        recording = renamed(recording, names)
    recording = recording.with_sensitivities({s.name.casefold(): s.sensitivity_mv_g for s in config.channels})
    if model:
        if len(wanted) == len(modelled) and not _among(modelled, names):
            fed = tuple(names[distinct.index(name)] for name in wanted)
            config = config.model_copy(update={"model": config.model.model_copy(update={"channels": fed})})
        try:
            model.rows(recording.stream, config.model.channels)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from error
    return recording.with_columns(_process_columns(recording, config)), config


def _opened(path: Path, choices: Choices, config: Config, wanted: Sequence[str]) -> Recording:
    """With the `wanted` channels, which must hold an accelerometer."""
    open_file = partial(open_recording, path, rate_hz=choices.rate_hz, unit=choices.unit)
    try:
        recording = open_file(channels=list(dict.fromkeys(wanted)), tachometers=1 + len(config.rotors))
    except RecordingError as error:
        if choices.channels or not wanted:
            raise
        open_file()  # raises if the fault is another
        asker = "configuration" if config.channels else "model"
        raise RecordingError(
            f"{error}. The {asker} needs {', '.join(wanted)}; --channels names the signals to use for them"
        ) from error
    if not recording.stream.accelerometers:
        held = ", ".join(f"{channel.name} is {channel.quantity}" for channel in recording.stream.channels)
        # Unless channels were chosen, the notes already say why each signal was left out.
        notes = recording.notes[-3:]
        causes = notes if notes and not wanted else [held, *notes]
        raise RecordingError(f"{path}: no accelerometer: {'; '.join(causes)}")
    return recording


def _process_columns(recording: Recording, config: Config) -> list[ProcessColumn]:
    """A column in rpm gives the speed, unless the user gives a fixed speed or names another column."""
    inputs = {each.label: each for each in config.process_inputs}
    from_file = recording.stream.rpm and not config.machine.rpm
    speed = inputs.get("speed_rpm", ProcessInput(name="speed_rpm") if from_file else None)
    if speed and not speed.column and recording.speed_column:
        inputs["speed_rpm"] = speed.model_copy(update={"column": recording.speed_column})
    return [ProcessColumn(i.column or i.label, i.name, i.value, bool(i.column)) for i in inputs.values()]


def renamed(recording: Recording, names: Sequence[str]) -> Recording:
    """With new names for its first channels."""
    old = recording.stream.channels
    new = tuple(replace(channel, name=name) for channel, name in zip(old, names, strict=False))
    return replace(recording, stream=replace(recording.stream, channels=new + old[len(new) :]))


def _among(names: Sequence[str], others: Sequence[str]) -> bool:
    return {name.casefold() for name in names} <= {name.casefold() for name in others}
