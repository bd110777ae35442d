"""TOML to frozen settings."""

from edge.config.loading import load_config, override
from edge.config.rig import Config

__all__ = ["Config", "load_config", "override"]
