"""MATLAB files from measuring systems, which keep a signal's name, unit and rate in structs of their own.

Each is rewritten as plain structs with the fields that `arrays` reads.
"""

import re
from typing import Any

import numpy as np

from edge.formats.arrays import Variables, whole
from edge.formats.contents import Unreadable
from edge.formats.labels import is_frequency, words
from edge.formats.timebase import simplest_hz
from edge.records import M_S2_PER_UNIT
from edge.units import ACCELERATIONS, spelling


def dspace(variables: Variables) -> Variables | None:
    """dSPACE, as in Paderborn's bearing data: time bases `X` and signals `Y`, paired by `Raster`."""
    records = [found for name in variables if (found := re.fullmatch(r"((?:.*\.)?([XY])\d*)\.Data", name))]
    bases = {found[1]: whole(variables[found[0]]) for found in records if found[2] == "X"}
    plain: dict[str, Any] = {}
    for own in (found[1] for found in records if found[2] == "Y" and f"{found[1]}.Name" in variables):
        data, name = variables[f"{own}.Data"], str(variables[f"{own}.Name"])
        fitting = [base for base in bases if len(bases[base]) == data.size]
        raster = variables.get(f"{own}.Raster")
        fitting.sort(key=lambda base: variables.get(f"{base}.Raster") != raster)
        unit = variables.get(f"{own}.Unit", "")
        plain |= {f"{own}.data": data, f"{own}.channel": name, f"{own}.unit": unit}
        # The stamps are the host computer's, and jitter, so only their mean step is believed.
        if fitting and (span_s := np.ptp(bases[fitting[0]])) > 0:
            plain[f"{own}.sample rate"] = np.array(simplest_hz((data.size - 1) / span_s, 1e-4))
        if words(name) in ("speed", "rpm") and spelling(unit) in ("", "rpm", "1/min"):
            plain["rpm"] = np.array(float(f"{np.median(whole(data)):.4g}"))
    return plain if bases and plain else None


def testlab(variables: Variables) -> Variables | None:
    """Siemens Testlab. Values are stored in SI units, and `factor` takes them to the unit on the label."""
    plain: dict[str, Any] = {}
    owners = [name.removesuffix("y_values.values") for name in variables if name.endswith("y_values.values")]
    waveforms = [o for o in owners if not is_frequency("", variables.get(f"{o}x_values.quantity.label"))]
    if owners and not waveforms:
        raise Unreadable("is a spectrum; export the time waveform")
    for own in waveforms:
        data, quantity = variables[f"{own}y_values.values"], f"{own}y_values.quantity"
        unit = str(variables.get(f"{quantity}.label", ""))
        factor = _number(variables, f"{quantity}.unit_transformation.factor")
        offset = _number(variables, f"{quantity}.unit_transformation.offset")
        ours, size = ACCELERATIONS.get(spelling(unit), (None, 0.0))
        if ours and factor and np.isclose(factor * size * M_S2_PER_UNIT[ours], 1, rtol=1e-3):
            unit = "m/s2"
        elif (factor and factor != 1) or offset:
            data = whole(data).reshape(data.shape) * (factor or 1) + offset
        name_key = re.compile(rf"{re.escape(own)}function_record\d*\.name")
        each = [variables[name] for name in variables if name_key.fullmatch(name)]
        names = each if len(each) > 1 else next(iter(each), own.strip("."))
        plain |= {f"{own}data": data, f"{own}channel": names, f"{own}unit": unit}
        if step_s := _number(variables, f"{own}x_values.increment"):
            plain[f"{own}sample rate"] = np.array(simplest_hz(1 / abs(step_s), 1e-7))
    return plain or None


def _number(variables: Variables, name: str) -> float:
    return float(whole(variables[name])[0]) if name in variables else 0.0
