"""Sparkplug B payloads: the part of the schema that an edge node needs, on the protobuf runtime."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from edge.tags import Datatype, Quality, Value

# Message → field → number and type. A leading * repeats it.
_SCHEMA = {
    "PropertyValue": {"type": (1, "uint32"), "int_value": (3, "uint32"), "string_value": (8, "string")},
    "PropertySet": {"keys": (1, "*string"), "values": (2, "*PropertyValue")},
    "Metric": {
        "name": (1, "string"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "PropertySet"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "string"),
    },
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "*Metric"), "seq": (3, "uint64")},
}
_INT32, _STRING = 3, 12
# Sparkplug's Int64, Double, Boolean, String and DateTime, and the field that holds each.
_DATATYPES: dict[Datatype, tuple[int, str]] = {
    "int": (4, "long_value"),
    "float": (10, "double_value"),
    "bool": (11, "boolean_value"),
    "string": (_STRING, "string_value"),
    "time": (13, "long_value"),
}
# Sparkplug has no code for uncertain, and a mere lower bound must not pass as good.
_QUALITY: dict[Quality, int] = {"good": 192, "uncertain": 0, "bad": 0, "stale": 500}


@dataclass(slots=True)
class Metric:
    name: str
    datatype: Datatype
    value: Value
    utc_s: float
    quality: Quality | None = None
    unit: str = ""


def _payload_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, spelling) in fields.items():
            label = kinds.LABEL_REPEATED if spelling.startswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if (kind := spelling.lstrip("*")) in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


_Payload = _payload_class()


def encode(
    metrics: Iterable[Metric], utc_s: float, seq: int | None, typed: bool, historical: bool = False
) -> bytes:
    payload = _Payload(timestamp=round(utc_s * 1000), seq=seq)
    add = payload.metrics.add
    for metric in metrics:
        wire = add()
        wire.MergeFromString(
            _heading(metric.name, metric.datatype, metric.quality, metric.unit, typed, historical)
        )
        wire.timestamp = round(metric.utc_s * 1000)
        if metric.value is None:
            wire.is_null = True
        elif metric.datatype == "time":
            wire.long_value = round(datetime.fromisoformat(str(metric.value)).timestamp() * 1000)
        else:
            setattr(wire, _DATATYPES[metric.datatype][1], metric.value)
    return payload.SerializeToString()


@lru_cache(maxsize=4096)
def _heading(
    name: str, datatype: Datatype, quality: Quality | None, unit: str, typed: bool, historical: bool
) -> bytes:
    """All of a metric but its time and value. Building this anew would be most of the cost of backfill."""
    wire = _Payload().metrics.add(name=name)
    if typed:
        wire.datatype = _DATATYPES[datatype][0]
    if historical:
        wire.is_historical = True
    if quality:
        wire.properties.keys.append("Quality")
        wire.properties.values.add(type=_INT32, int_value=_QUALITY[quality])
    if unit:
        wire.properties.keys.append("engUnit")
        wire.properties.values.add(type=_STRING, string_value=unit)
    return wire.SerializeToString()


def decode(payload: bytes | bytearray) -> dict[str, float | bool | None]:
    """The numbers and Booleans that a command writes, by name. Raises ValueError if it is no payload."""
    try:
        metrics = _Payload.FromString(payload).metrics
    except DecodeError as error:
        raise ValueError("not a Sparkplug B payload") from error
    fields = ("boolean_value", "long_value", "int_value", "double_value", "float_value")
    return {
        str(metric.name): next((getattr(metric, field) for field in fields if metric.HasField(field)), None)
        for metric in metrics
    }
