"""Recordings in the formats that loggers write, read through one interface."""

from edge.formats.finding import find_recordings
from edge.formats.recording import Recording, open_recording

__all__ = ["Recording", "find_recordings", "open_recording"]
