"""What `run`, `check` and `record` share: a rig known to fit together before the driver is touched."""

from pathlib import Path

from edge.acquire.daq_plan import Plan, plan_task
from edge.config import Config, load_config
from edge.diagnose.classifier import Classifier, load_model
from edge.errors import ConfigError, ModelError


def open_rig(path: Path) -> tuple[Config, Plan]:
    config = load_config(path)
    try:
        return config, plan_task(config)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def fitting_model(path: Path, config: Config, plan: Plan) -> Classifier | None:
    if not config.model.file:
        return None
    model = load_model(config.model.file)
    try:
        model.rows(plan.stream, config.model.channels)
    except ModelError as error:
        raise ModelError(f"{path}: the model does not fit this rig: {error}") from None
    return model
