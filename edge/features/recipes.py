"""The table of recipes. A model names its recipe, and the name is only ever looked up here."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge.acquire.windows import Window
from edge.errors import ModelError
from edge.features import entropy, spectral
from edge.records import WINDOW, Samples

Settings = Mapping[str, float]
ENTRY_POINTS = "fanwatch.recipes"
_NOT_ORDERS = frozenset({"rpm", *entropy.Parameters._fields})


@dataclass(frozen=True, slots=True)
class Recipe:
    """`extract(window, **settings)` gives the vector, and `names(channels, rate_hz, **settings)` its names.

    `fit(windows, labels, seed)` learns the settings from training windows; the model then stores them.
    Raise `version` when the vector changes, so that older models are refused and not misread.
    `at_speed(window, speed_ratio, **settings)` serves a shaft that turns `speed_ratio` times as fast as in
    training. It gives the vectors that the window may have had at the trained speed, the likeliest first.
    """

    name: str
    extract: Callable[..., ArrayLike]
    names: Callable[..., list[str]] | None = None
    fit: Callable[[Sequence[Samples], Any, int], Settings] | None = None
    version: int = 1
    at_speed: Callable[..., Sequence[Samples]] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and callable(self.extract)):
            raise ModelError("a recipe takes a name, and then a function of a window")

    def vector(self, window: Window, /, **settings: float) -> Samples:
        """Flat and float64, whether `extract` gives a list, a table or one number."""
        given = self.extract(window, **settings)
        with suppress(TypeError, ValueError):
            if (vector := np.asarray(given, np.float64).ravel()).size:
                return vector
        raise ModelError(f"the recipe {self.name!r} must give a list of real numbers, not {given!r:.60}")

    def feature_names(self, channels: Sequence[str], rate_hz: float, /, **settings: float) -> list[str]:
        """Numbered, if the recipe gives no `names`."""
        if self.names:
            return self.names(channels, rate_hz, **settings)
        noise = Window(np.random.default_rng(0).standard_normal((len(channels), WINDOW)), rate_hz)
        return [f"{self.name} {number + 1}" for number in range(len(self.vector(noise, **settings)))]


def _robust(window: Window, **settings: float) -> Samples:
    spectrum = np.fft.rfft(window.samples)
    envelope = spectral.envelope_spectrum(spectrum)
    bands, peaks = spectral.band_levels(spectrum)
    parts = [entropy.curve(window, **settings), peaks, bands, spectral.envelope_levels(envelope)]
    return np.concatenate([*parts, _line_evidence(window, envelope, settings)], axis=None)


def _robust_at_speed(window: Window, speed_ratio: float, **settings: float) -> list[Samples]:
    """The envelope's bands follow the shaft. So do the low bands, in the second vector only.

    Low bands hold the rotor's tones on one rig, and on another resonances, which do not move with the speed.
    """
    spectrum = np.fft.rfft(window.samples)
    envelope = spectral.envelope_spectrum(spectrum)
    bands, peaks = spectral.band_levels(spectrum)
    before = [entropy.curve(window, **settings), peaks]
    after = [spectral.envelope_levels_at(envelope, speed_ratio), _line_evidence(window, envelope, settings)]
    moved = spectral.move_tones(bands, window.samples, speed_ratio)
    return [np.concatenate([*before, each, *after], axis=None) for each in (bands, moved)]


def _line_evidence(window: Window, envelope: spectral.Spectrum, settings: Settings) -> Samples:
    """For each fault whose order is in the settings. Their `rpm` serves a window that has no speed."""
    if not (orders := _orders(settings)):
        return np.empty(0)
    shaft_bins = (window.rpm or settings.get("rpm", 0)) / 60 * WINDOW / window.rate_hz
    return spectral.line_evidence(envelope, [*orders.values()], shaft_bins)


def _orders(settings: Settings) -> dict[str, float]:
    return {name: value for name, value in settings.items() if name not in _NOT_ORDERS}


def peak_columns(channels: int, settings: Settings) -> range:
    """Where the peaks lie in the default recipe's vector."""
    first = int(entropy.Parameters.of(settings).scales)
    return range(first, first + channels * (len(spectral.PEAK_EDGES) - 1))


def _robust_names(channels: Sequence[str], rate_hz: float, **settings: float) -> list[str]:
    kinds = {"peak": spectral.PEAK_EDGES, "band": spectral.BAND_EDGES, "envelope": spectral.ENVELOPE_EDGES}
    bands = [
        f"{channel} {kind} {low:.0f}-{high:.0f} Hz"
        for kind, edges in kinds.items()
        for channel in channels
        for low, high in pairwise(edges * rate_hz / WINDOW)
    ]
    lines = [f"{fault} line" for fault in _orders(settings)]
    return entropy.curve_names(channels, rate_hz, **settings) + bands + lines


def _vmd(window: Window, modes: float, alpha: float) -> Samples:
    from edge.dsp.modal import mode_measures

    if not (1 <= modes <= 32 and alpha > 0):
        raise ValueError(f"VMD cannot take {modes:g} modes with alpha {alpha:g}")
    return mode_measures(window.samples, int(modes), alpha)


def _vmd_names(channels: Sequence[str], rate_hz: float, modes: float, alpha: float) -> list[str]:
    from edge.dsp.modal import MEASURES

    return [
        f"{name} mode {n + 1} {what}" for name in channels for n in range(int(modes)) for what in MEASURES
    ]


DEFAULT_RECIPE = "robust"
ENTROPY_RECIPES = (DEFAULT_RECIPE, "rcmvmaape", "entropy")
"""The recipes that take RCmvMAAPE's settings."""
_BUILT_IN = {
    recipe.name: recipe
    for recipe in (
        Recipe(DEFAULT_RECIPE, _robust, _robust_names, version=2, at_speed=_robust_at_speed),
        Recipe("rcmvmaape", entropy.curve, entropy.curve_names),
        Recipe("entropy", entropy.channel_curves, entropy.channel_curve_names),
        Recipe("vmd", _vmd, _vmd_names),
    )
}
_RECIPES = dict(_BUILT_IN)


def register(recipe: Recipe) -> Recipe:
    """Make a recipe known to this process. An installed entry point makes it known to every one."""
    if _BUILT_IN.get(recipe.name, recipe) != recipe:
        raise ModelError(f"there is already a recipe named {recipe.name!r}; give yours another name")
    _RECIPES[recipe.name] = recipe
    return recipe


def find_recipe(name: str) -> Recipe:
    if name in _RECIPES:
        return _RECIPES[name]
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = ", ".join([*_RECIPES, *sorted(installed.names)])
        raise ModelError(f"no recipe is named {name!r} (there are {known}); install the package that adds it")
    try:
        recipe = installed[name].load()
    except Exception as error:
        raise ModelError(f"the recipe {name!r} is installed, but does not load: {error!r}") from error
    if not isinstance(recipe, Recipe) or recipe.name != name:
        raise ModelError(f"{installed[name].value} is not a Recipe named {name!r}; mend its entry point")
    return recipe
