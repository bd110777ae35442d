"""Names, numbers and lengths of time, as alarms, commands and the page all write them."""


def words(name: str) -> str:
    return name.replace("_", " ")


def kind_in_words(kind: str) -> str:
    """A kind of alarm, as it is written within a sentence."""
    return "DAQ" if kind == "daq" else words(kind)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the capitals of a name."""
    return text[:1].upper() + text[1:]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    """To two figures, or in whole units."""
    units = ((3 * 86_400, 86_400, "days"), (3600, 3600, "h"), (60, 60, "min"))
    size_s, unit = next(((size_s, unit) for least_s, size_s, unit in units if seconds >= least_s), (1, "s"))
    count = seconds / size_s
    return f"{number(round(count, 1 if count < 10 else 0))} {unit}"


def time_left(soonest_h: float, likely_h: float) -> str:
    """A forecast. It follows the name of what grows."""
    soonest, likely = duration(3600 * soonest_h), duration(3600 * likely_h)
    return f"may be severe after {soonest} of running (more likely {likely})"
