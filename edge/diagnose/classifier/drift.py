"""How well a model still fits its fan: how often it says `unknown`, and how often physics disagrees."""

SPAN_S = 300.0
"""The shares are running means over about this much of the signal that the model judged."""
LEAST_S = 60.0
"""A model is not called a misfit before it has judged this much."""
MISFIT_FROM = 0.5
"""The share of unexplained verdicts from which a model is a misfit."""
MISFIT_UNTIL = 0.3
"""A model stays a misfit until the share falls under this, so that the message does not come and go."""


class Drift:
    """The shares are None until a window has been judged."""

    def __init__(self, hop_s: float) -> None:
        self._hop_s, self._count = hop_s, 0
        self._unknown = self._disagreement = self._unexplained = 0.0
        self.misfit = False

    @property
    def unknown_share(self) -> float | None:
        return self._unknown if self._count else None

    @property
    def disagreement_share(self) -> float | None:
        return self._disagreement if self._count else None

    def add(self, unknown: bool, disagrees: bool, fault_found: bool) -> None:
        """`unknown` is the right verdict on a new fault, so it is no misfit while a fault is found."""
        self._count += 1
        weight = max(1 / self._count, self._hop_s / SPAN_S)
        self._unknown += weight * (unknown - self._unknown)
        self._disagreement += weight * (disagrees - self._disagreement)
        self._unexplained += weight * ((disagrees or (unknown and not fault_found)) - self._unexplained)
        limit = MISFIT_UNTIL if self.misfit else MISFIT_FROM
        self.misfit = self._count * self._hop_s >= LEAST_S and self._unexplained >= limit
