"""Where the data folders are: beside this file in a wheel, at the top of a checkout otherwise."""

from pathlib import Path

_HERE = Path(__file__).parent
_ROOT = _HERE if (_HERE / "models").is_dir() else _HERE.parents[1]

MODELS = _ROOT / "models"
FIRMWARE_CONFIG = _ROOT / "firmware-config"
SYSTEMD = _ROOT / "systemd"
