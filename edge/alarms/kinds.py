"""The table of alarm kinds, which is in `edge.config.kinds`."""

from edge.config.kinds import BEARING_FAULTS, KINDS, NAMED_FAULTS

__all__ = ["BEARING_FAULTS", "KINDS", "NAMED_FAULTS"]
