"""Parquet and Feather, through Apache Arrow. It runs in a child process, with a limit on memory."""

import json
from pathlib import Path

import pyarrow as pa
from pyarrow import feather, parquet, types

from edge.formats.arrow_csv import floats, stamp_seconds
from edge.formats.columns import Column, from_columns
from edge.formats.contents import Contents, check_signals, in_memory
from edge.formats.isolation import read_isolated
from edge.formats.labels import SECONDS, Facts, stated_unit, time_unit_s
from edge.formats.layout import check_one_sensor
from edge.formats.stamps import is_stamp
from edge.records import Samples


def read(path: Path) -> Contents:
    format, columns, signals, facts, worded = read_isolated(_load, path)
    return from_columns(format, columns, in_memory(signals), facts, worded=worded)


def _load(path: Path) -> tuple[str, list[Column], list[Samples], Facts, list[str]]:
    with path.open("rb") as file:
        if (format := "Parquet" if file.peek().startswith(b"PAR1") else "Feather") == "Parquet":
            table = parquet.ParquetFile(file).read(use_threads=False)
        else:
            table = feather.read_table(file, use_threads=False)
    check_signals(table.num_columns)
    check_one_sensor(table.column_names, [[*map(str, row.values())] for row in table[:12].to_pylist()])
    columns, signals, facts = [], [], [*_facts(table.schema.metadata)]
    for field, values in zip(table.schema, table.columns, strict=True):
        if types.is_timestamp(field.type) or types.is_duration(field.type) or types.is_time64(field.type):
            columns.append(Column("time", "s"))
            signals.append(_numbers(values.cast(pa.int64())) * SECONDS[field.type.unit])
        elif any(kind(field.type) for kind in (types.is_floating, types.is_integer, types.is_decimal)):
            columns.append(Column(field.name, stated_unit(own := _facts(field.metadata))))
            signals.append(_numbers(values))
            facts += [fact for fact in own if not stated_unit([fact])]
        elif time_unit_s(field.name) and is_stamp(first := str(values[0])):
            columns.append(Column(field.name, stamp=first))
            signals.append(stamp_seconds(values.cast(pa.binary()).fill_null(b"").combine_chunks(), first))
    return format, columns, signals, facts, [f.name for f in table.schema if "string" in str(f.type)]


def _numbers(values: pa.ChunkedArray) -> Samples:
    return floats(pa.concat_arrays(values.cast(pa.float64(), safe=False).chunks))


def _facts(metadata: dict[bytes, bytes] | None) -> Facts:
    """pandas keeps a table's `attrs` together, as JSON."""
    stated = {k.decode(errors="replace"): v.decode(errors="replace") for k, v in (metadata or {}).items()}
    return [*stated.items(), *json.loads(stated.get("PANDAS_ATTRS", "{}")).items()]
