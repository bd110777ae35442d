"""Users' labels. `Inner race`, `inner-race` and `inner_race` are one word."""

import re
from unicodedata import normalize

from edge.config.kinds import NAMED_FAULTS

_SPELLINGS = {name.replace("_", ""): name for name in (*NAMED_FAULTS, "normal", "unknown")}
_SPELLINGS |= {"healthy": "normal", "good": "normal", "ok": "normal", "imbalance": "unbalance"}


def spelling_key(word: str) -> str:
    """Equal for words that differ only in case, spacing or their decimal mark."""
    key = re.sub(r"(?<=\d),(?=\d)", ".", normalize("NFKC", word).casefold().rstrip("."))
    return re.sub(r"\s|(?<=[^\W\d])[_-](?=[^\W\d])", "", key)


def usual_label(label: str) -> str:
    """fanwatch's name for a label that it knows. Any other label stays as it is."""
    return _SPELLINGS.get(spelling_key(label), label)
