"""Finds the Modbus clients that write their floats with the two words swapped.

About one swapped float in seven is still a possible value. The client's other writes then show the mistake.
"""

import struct

from edge.config.process import RANGES, SMALLEST, ProcessInput

MOST_CLIENTS = 1024
_LARGEST = max(high for _, high in RANGES.values())


class WordOrder:
    """Remembers the clients that swap words.

    A client is judged by its last float that was possible in only one order.
    """

    def __init__(self) -> None:
        self._swapping: set[str] = set()

    def problem(self, client: str, process: ProcessInput, number: float) -> str | None:
        """Why a value is refused, although it is possible."""
        if process.name == "running" or not number:
            return None
        packed = struct.pack(">f", number)
        swapped_is_possible = not process.problem(*struct.unpack(">f", packed[2:] + packed[:2]))
        if process.problem(number):
            # A failed transmitter gives the end of its scale, which says nothing about the order.
            is_garbled = not SMALLEST <= abs(number) <= _LARGEST
            if is_garbled and swapped_is_possible and len(self._swapping) < MOST_CLIENTS:
                self._swapping.add(client)
        elif not swapped_is_possible:
            self._swapping.discard(client)
        elif client in self._swapping:
            return f"{process.label} is refused, as {client} sends swapped words; check modbus.word_order"
        return None
