"""What the daemon asks of anything that delivers samples."""

from collections.abc import Iterator
from threading import Event
from typing import Protocol

from edge.records import Assessment, Block, Maintenance, Outage, ProcessValue

# The length of a block. Longer blocks cost less processor time, but each alarm waits for one.
BLOCK_S = 0.5
# The margin for clock drift: ten times what a DAQ's clock may lose against the computer's in one block.
DRIFT_S = 1e-3 * BLOCK_S

Item = Block | Outage | Assessment | ProcessValue | Maintenance


class Source(Protocol):
    live: bool
    """Whether the source cannot wait. It is then read by its own thread, and its time is steered to UTC."""

    channel_names: tuple[str, ...]
    """Its accelerometers, known before the first sample."""

    def read(self, stop: Event) -> Iterator[Item]:
        """Blocks in time order, each the caller's to keep, until the end or until `stop` is set.

        A simulator may add assessments of its own, to raise an alarm on request.
        """
        ...
