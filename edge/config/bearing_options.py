"""`--bearing` and `--orders`, laid over a configuration."""

from edge.config.loading import override
from edge.config.rig import Config
from edge.errors import ConfigError

_NO_BEARING = {"bearing": None, "geometry": None, "orders": None}


def with_bearing(config: Config, bearing: str | None, orders: str | None = None) -> Config:
    """The option stands for every channel, whatever the configuration says."""
    if bearing is None and orders is None:
        return config
    if bearing is not None and orders is not None:
        raise ConfigError("give --bearing or --orders, not both")
    if orders is not None and orders.count(",") != 3:
        raise ConfigError(f"--orders {orders}: give four numbers, INNER,OUTER,SPIN,CAGE")
    machine = config.machine.model_copy(update=_NO_BEARING)
    sensors = tuple(sensor.model_copy(update=_NO_BEARING) for sensor in config.channels)
    config = config.model_copy(update={"machine": machine, "channels": sensors})
    given = orders and [order.strip() for order in orders.split(",")]
    return override(config, machine={"bearing": bearing, "orders": given})
