"""Refuses an option that is given twice with different values. The parser would silently keep the last."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from edge.errors import ConfigError


def refuse_repeats(command: Any, words: Sequence[str]) -> None:
    """`command` is the parser's root. An option counts as repeated before and after a subcommand too."""
    given: dict[str, str] = {}
    rest = takewhile(lambda word: word != "--", words)
    for word in rest:
        name, joined, value = word.partition("=")
        option = next((each for each in command.params if name.startswith("-") and name in each.opts), None)
        if option is None:
            command = getattr(command, "commands", {}).get(word, command)
        elif not option.is_flag:
            value = value if joined else next(rest, "")
            if not option.multiple and given.setdefault(option.opts[0], value) != value:
                raise ConfigError(f"{name} is given twice, but takes one value; give it once")
