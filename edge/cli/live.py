"""What `run`, `check` and `record` share: they check the settings before they touch the hardware."""

from pathlib import Path

from edge.acquire.live import LiveSource
from edge.config import Config, load_config, override
from edge.config.loading import log_corrections
from edge.diagnose.classifier import Classifier, load_model
from edge.errors import ConfigError, ModelError


def choose_source(config: Config) -> LiveSource:
    """The one place that knows which inputs there are. Each is imported only when it is chosen."""
    match config.daq.source:
        case "audio":
            from edge.acquire.audio import AudioSource

            return AudioSource(config)
        case "stream":
            from edge.acquire.stream import StreamSource

            return StreamSource(config)
        case "ni":
            from edge.acquire.daq import DaqSource
            from edge.acquire.daq_plan import plan_task

            return DaqSource(plan_task(config))


def open_rig(path: Path) -> tuple[Config, LiveSource]:
    config = load_config(path)
    log_corrections(config)
    if config.daq.source == "stream" and not config.daq.folder:
        config = override(config, daq={"folder": path.absolute().parent})
    try:
        return config, choose_source(config)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def fitting_model(path: Path, config: Config, source: LiveSource) -> Classifier | None:
    if not config.model.file:
        return None
    model = load_model(config.model.file)
    try:
        model.rows(source.stream, config.model.channels)
    except ModelError as error:
        raise ModelError(f"{path}: the model does not fit this rig: {error}") from None
    return model
