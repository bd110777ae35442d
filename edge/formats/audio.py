"""WAV and FLAC, through libsndfile. Neither states a unit, and a full scale is ±1."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from edge.formats.contents import Contents, FileRate, Unreadable, check_size
from edge.records import Channel, Samples
from edge.units import Raw

_AS_READ = {"PCM_16": (np.int16, 2.0**-15), "PCM_24": (np.int32, 2.0**-31), "PCM_32": (np.int32, 2.0**-31)}
# What a recorder writes while it does not know the length yet.
_UNKNOWN_BYTES = 0x7FFF_0000


def read(path: Path) -> Contents:
    with soundfile.SoundFile(path) as file:
        format, subtype, frames, count = file.format, file.subtype, file.frames, file.channels
        rate_hz, log, comment = float(file.samplerate), file.extra_info, file.comment
    if not subtype.startswith(("PCM", "FLOAT", "DOUBLE")):
        raise Unreadable(f"is compressed as {subtype}, which distorts vibration; record as PCM or float")
    # libsndfile reads a short file as far as it goes, and says so only in its log.
    short = re.search(r"(?m)^(?:data|riff|  Riff size) : (\d+) \(should be (\d+)\)", log)
    held, declared = (int(short[2]), int(short[1])) if short else (0, 0)
    if held < declared and (format in ("RF64", "W64") or declared < _UNKNOWN_BYTES):
        raise Unreadable(f"cut off: {held:,} bytes of the {declared:,} it declares; copy it again")
    # Integers are scaled as they are transposed, which spares libsndfile a pass over them.
    dtype, factor = _AS_READ.get(subtype, (np.float64, 1.0))

    def table(rows: Sequence[int], values: int) -> Iterator[Samples]:
        step = min(max(values // count, 1), frames)
        check_size(8 * count * step, "reading it whole")
        with soundfile.SoundFile(path) as file:
            for start in range(0, frames, step or 1):
                if len(piece := file.read(step, dtype, always_2d=True)) < min(step, frames - start):
                    raise Unreadable(f"cut off: {start + len(piece):,} samples of {frames:,}; copy it again")
                yield np.multiply(piece.T if [*rows] == [*range(count)] else piece.T[rows], factor, order="C")

    bits = int(re.sub(r"\D", "", subtype) or 0)
    # A recorder keeps its calibration in a chunk of its own, or in words.
    own = re.findall(r"(?m)^\*\*\* (\w+) ?: \d+ \(unknown marker", log) if bits else []
    scale = f"chunk {own[0]}" if own else comment[-80:] if re.search(r"(?i)full.scale", comment) else ""
    sizes: dict[Raw | None, float] = {"FS": 1, "count": 2 ** max(bits - 1, 0)}
    sizes |= {} if scale else {None: 1, "V": 1}
    channels = [Channel("", full_scale=1.0 if bits else None)] * count
    name, rate = "FLAC" if format == "FLAC" else "WAV", FileRate(rate_hz, "the file's header")
    return Contents(name, channels, table, rate, sample_size=sizes, unapplied_scale=scale)
