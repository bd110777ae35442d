"""What a file's own words say: which quantity a signal is, its unit, the sample rate, the shaft speed."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from edge.records import Channel, Quantity
from edge.units import ACCELERATIONS, RAW_UNITS, spelling

Facts = Sequence[tuple[str, object]]

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_TELLING_UNITS = {*ACCELERATIONS, *SECONDS, *RAW_UNITS, "mv/g"}
_NO_UNITS = {"-", "none", "unknown", "eu", "au", "a.u.", "arb", "amplitude", "n/a", "1", "?"}
# A row of units may have these over the row numbers.
_NUMBERING = ("sequence", "index", "sample", "samples", "points")
_RPM_UNITS = ("rpm", "r/min", "1/min", "u/min", "rev/min")
_OTHER_UNITS: dict[Quantity, str] = {
    "velocity": "m/s mm/s cm/s um/s in/s ips",
    "displacement": "m mm um micron microns mil mils in",
    "other": "n kn newton newtons lbf nm pa kpa mpa bar psi db c f k °c °f degc degf ℃ a ma amps w kw % "
    "hz rpm r/min 1/min rad/s deg/s °/s dps deg ° "
    "ut nt mt gauss mgauss hpa mbar atm mmhg mmh2o inh2o %rh rh dba dbm dbspl lx lux ppm ue uε strain "
    "mmwg mmwc inwg inwc kcfm "
    "ustrain rad mrad rad/s2 deg/s2 mdps rps rev/s ka ua amp ampere amperes kv kva kvar kwh watt watts hp "
    "ohm ohms kg knm n.m lb m3/s m3/h m3/min l/s l/min cfm celsius degree degrees pascal pascals",
}
_UNIT_QUANTITY = {unit: quantity for quantity, units in _OTHER_UNITS.items() for unit in units.split()}
# In brackets, these are units though no table has them: `klux`, `kg/h`, `°Bx`. `I/B` is a place.
_UNIT_FORM = re.compile(
    r"[kMGmμunpdch](Ohm|ohm|Ω|lux|lx|Pa|bar|Hz|N|W|J|A|T)|pp[bt]|[°%].{0,5}|(?=.*[a-z])\w{1,4}/\w{1,3}(\^\d)?"
)
_UNIT_AT_END = re.compile(r"(?i).+[_ :-](m?g|m?m[/_]s\^?2?|mps2|ms2|um|ips|mils|mv|volts?|counts|lsb)")
_PROCESS = (
    r"temp|temperature?|rpm|speed|drehzahl|encoder|current|torque|force|pressure|humidity|gyro\w*"
    r"|mic|microphone|battery"
)
_NAME_QUANTITY: dict[Quantity, re.Pattern[str]] = {
    "tachometer": re.compile(r"\b(tach\w*|key ?phasor|kph|pulses?|once per rev)\b"),
    "acceleration": re.compile(r"\b(acc|accel\w*)\b"),
    "velocity": re.compile(r"\b(vel|velo\w*)\b"),
    "displacement": re.compile(r"\b(disp|displ\w*|prox\w*)\b"),
    # These count only as a first or last word, because "high speed shaft" names an accelerometer.
    "other": re.compile(rf"^({_PROCESS})\b|\b({_PROCESS})( \d+)?$|^(load|label|class|fault|status|trigger)$"),
}
_TIME_NAME = re.compile(
    r"(t|x value|zeit|temps|tiempo|时间|(elapsed|rel|relative|abs|absolute|unix|epoch|utc|local|sample|date)"
    r" ?time|time|time ?stamps?|time (elapsed|utc)|elapsed|epoch|ts|secs?|seconds|millis|micros"
    r"|(milli|micro)seconds|[mun]s)"
)
_SPECTRUM_NAME = re.compile(r"(f|hz|cpm|orders?|频率)( k?hz)?|(freq|freqs|fr[eé]quen[cz]\w*)( .*)?")
COUNTER_NAME = re.compile(
    r"(|#|unnamed 0|i|n|no|nr|id|idx|index|row|count|counter"
    r"|(sample|packet)( (no|nr|number|index|count|counter))?)"
)
_RATE_KEY = re.compile(
    r"(fs|sr|sf|odr|s ?rate|(sampl(e|es|ing)|scan|data|acquisition|update) ?(rate|freq|frequency)"
    r"|rate(?= k?hz)|samples per second|abtastrate|采样频率|采样率)( k?hz)?"
)
_STEP_KEY = re.compile(
    r"(dt|(wf |x ?)?increment|delta [tx]|time ?step|(sampl(e|ing)|time) (interval|period))( [mun]?s)?"
)
_RPM_KEY = re.compile(
    r"ni cm speed"
    r"|((shaft|motor|fan|nominal|rotational|running|rotor|measured|actual) )?(rpm|speed)( rpm)?"
)
UNIT_KEY = re.compile(r"((channel|column|signal|engineering|physical|vertical|y|v) ?)?units?")
_SCALE_KEY = re.compile(
    r"((sensor|channel) )?(sensitivity|scal(e|ing)|calibration|gain|slope|multiplier|conversion)"
    r"( factor| m ?v .*)?"
)
_SCALE_UNIT = re.compile(r"m?v/(g|m/s2)|(m?g|m/s2)/(lsb|count|digit)|(lsb|counts?)/m?g")
_AMOUNT = re.compile(r"\s*(\d+(?:[,.]\d+| \d{3}\b)*(?:[eE][-+]?\d{1,3})?)\s*([^\s,;]*)")


@lru_cache(1024)
def words(name: str) -> str:
    """`AccelX_1` as `accel x 1`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


def is_unit(text: str) -> bool:
    unit = spelling(text)
    return unit in _TELLING_UNITS or unit in _UNIT_QUANTITY


def is_unit_row(cells: Sequence[str]) -> bool:
    """Whether the cells are units.

    Names such as `a`, `b` and `c` also look like units, so at least one cell must be a unit that cannot be a
    name.
    """
    telling = any(spelling(cell) in {*_TELLING_UNITS, "mm/s", "-"} for cell in cells)
    count = sum(is_unit(cell) or cell[0] in "([-" or cell.lower() in _NUMBERING for cell in cells)
    return telling and (count == len(cells) or (count > 1 and 2 * count >= len(cells)))


@lru_cache(1024)
def split_unit(heading: str) -> tuple[str, str | None]:
    """The name and unit in `DE (g)`, `DE [m/s^2]` or `DE/g`. `DE_g` has a unit too, and keeps its name."""
    heading = unicodedata.normalize("NFKC", heading[:200]).strip()
    match = re.fullmatch(r"(.*?)(?:[(\[{<]([^(\[]*)[)\]}>]| (?:/|in) (\S+))", heading)
    if match and (is_unit(unit := match[2] or match[3] or "") or _UNIT_FORM.fullmatch(unit)):
        return match[1].strip(" _/"), unit.strip()
    name, _, unit = heading.partition("/")
    # In `fan mm/s` or `pulses/min` the slash is part of a unit.
    whole = is_unit(re.split(r"[_ ]", heading)[-1]) and " " not in unit
    if is_unit(unit) and not whole and (spelling(unit) not in SECONDS or _TIME_NAME.fullmatch(words(name))):
        return name.strip(), unit.strip(" ()")
    if match := _UNIT_AT_END.fullmatch(heading):
        return heading, match[1].replace("_", "/")
    return heading, None


def describe(heading: str, unit: str | None = None, full_scale: float | None = None) -> Channel:
    """A signal is an acceleration unless its unit or its name says otherwise."""
    name, in_heading = split_unit(heading)
    stated = ((unit or "").strip().strip("[]()"), in_heading)
    unit = next((each for each in stated if each and spelling(each) not in _NO_UNITS), None)
    spelled, plain_name = spelling(unit or ""), words(name)
    named = next((q for q, pattern in _NAME_QUANTITY.items() if pattern.search(plain_name)), None)
    if spelled in ACCELERATIONS:
        return Channel(name, unit, "acceleration", full_scale)
    quantity = _UNIT_QUANTITY.get(spelled) or named or "acceleration"
    return Channel(name, "V" if spelled == "v" else unit, quantity, full_scale)


def time_unit_s(heading: str, unit: str | None = None) -> float | None:
    """Seconds in one unit of a time column: NaN if it does not say, None if it is no time column."""
    column = describe(heading, unit)
    spelled, plain_name = spelling(column.unit or ""), words(column.name)
    if spelled in SECONDS or spelled in ACCELERATIONS:
        return SECONDS.get(spelled)
    stem, suffix = plain_name.rpartition(" ")[0], suffix_s(column.name)
    if _TIME_NAME.fullmatch(plain_name) or (suffix and _TIME_NAME.fullmatch(stem.removesuffix(" in"))):
        return suffix or math.nan
    return None


def suffix_s(name: str) -> float | None:
    """Seconds in the unit that a name such as `offset_ms` ends with."""
    last = words(name).rpartition(" ")[2]
    return SECONDS.get(spelling({"millis": "ms", "micros": "us"}.get(last, last)))


def is_frequency(heading: str, unit: str | None = None) -> bool:
    column = describe(heading, unit)
    return bool(_SPECTRUM_NAME.fullmatch(words(column.name))) or spelling(column.unit or "") in ("hz", "khz")


def stated_rate(facts: Facts) -> tuple[float, float, str] | None:
    """The rate under a key such as `fs` or `Sample interval (ms)`, its rounding as a share, and the key."""
    for key, value in facts:
        plain_key = words(key)
        # A bare `rate` may be the shaft's speed, and `Ts` a timestamp. Their size tells which is meant.
        if isinstance(value, int | float) and plain_key == "rate" and value >= 1000:
            return float(value), 0.0, key
        if isinstance(value, float) and plain_key == "ts" and 0 < value <= 0.01:
            return 1 / value, 1e-7, key
        if isinstance(value, float) and plain_key == "fs" and value < 100 and value % 1:
            continue  # This is the shaft's frequency.
        if _RATE_KEY.fullmatch(plain_key) and (found := _amount(value)):
            if found[1].startswith("k") or plain_key.endswith("khz"):
                return float(found[0]) * 1e3, 0.0, key
            # In text, 25.600 Hz may be the German spelling of 25,600 Hz.
            if not (isinstance(value, str) and re.match(r"\s*\d\d?\.\d{3}\b", value)):
                return float((_amount(value, grouped=True) or found)[0]), 0.0, key
        elif _STEP_KEY.fullmatch(plain_key) and (found := _amount(value)):
            step, unit = found
            rate_hz = 1 / (float(step) * (SECONDS.get(unit) or SECONDS.get(plain_key.split()[-1], 1.0)))
            last_digit = 10.0 ** int(step.normalize().as_tuple().exponent)
            exact = abs(rate_hz - round(rate_hz)) < 1e-6 or not isinstance(value, str)
            return rate_hz, 1e-7 if exact else min(last_digit / 2 / float(step), 0.02), key
    return None


def stated_rpm(facts: Facts) -> float | None:
    for key, value in facts:
        plain_key = words(key)
        found = _RPM_KEY.fullmatch(plain_key) and _amount(value, grouped=True)
        # A bare "speed" may be in Hz, or a belt's.
        if found and (found[1] in _RPM_UNITS or plain_key.endswith(("rpm", "cm speed"))):
            return float(found[0])
    return None


def stated_unit(facts: Facts) -> str | None:
    """The unit of all signals, if the file states just one."""
    stated = {spelling(v): v for k, v in facts if isinstance(v, str) and UNIT_KEY.fullmatch(words(k))}
    units = [unit for spelled, unit in stated.items() if is_unit(unit) and spelled not in SECONDS]
    return units[0] if len(units) == 1 else None


def stated_scale(facts: Facts) -> str:
    """The first key and value that say how samples are to be scaled."""
    for key, value in facts:
        number, unit = _amount(value) or (1, "")
        if _SCALE_UNIT.fullmatch(unit) or (number != 1 and _SCALE_KEY.fullmatch(words(key))):
            return f"{key.strip()} = {value}"[:80]
    return ""


def _amount(value: object, grouped: bool = False) -> tuple[Decimal, str] | None:
    """A positive number and the unit after it. Where `grouped`, `12,000` is twelve thousand."""
    match = _AMOUNT.match(str(value)[:100])
    if not match:
        return None
    digits = match[1].replace(" ", "")
    if grouped and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    if digits.count(",") + digits.count(".") > 1:
        return None
    number = Decimal(digits.replace(",", "."))
    return (number, spelling(match[2])) if 1e-12 < number < 1e12 else None
