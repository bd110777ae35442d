"""What is kept for the analyst, and the page that shows it."""

from edge.config.section import Section


class History(Section):
    """Trends and captured waveforms."""


class Web(Section):
    """The live page."""

    port: int | None = None
    """Port to serve the page on. Without one there is no page."""
