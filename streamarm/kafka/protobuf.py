"""Protobuf messages as plain values, by the schema that they were written with.

Protobuf's own JSON would not do: it quotes 64-bit integers, and leaves out a quantity of 0 and an enum's first value.
"""

from base64 import b64decode
from collections.abc import Callable, Mapping, MutableSequence
from decimal import Decimal
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np

# Importing this also puts the types that registries take for granted into the default pool.
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer  # noqa: F401
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from streamarm.errors import InputError
from streamarm.kafka.avro import with_integers

_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
_WITH_OWN_JSON = ("Timestamp", "Duration", "Struct", "Value", "ListValue")
_WELL_KNOWN: dict[str, Callable[[Any], Any]] = {
    **{f"google.protobuf.{name}Value": lambda box: _fields(box, False)["value"] for name in _WRAPPED},
    **{f"google.protobuf.{name}": json_format.MessageToDict for name in _WITH_OWN_JSON},
    "google.type.Date": lambda date: f"{date.year:04}-{date.month:02}-{date.day:02}",
    "google.type.Money": lambda money: _fields(money, False) | {"amount": money.units + Decimal(money.nanos) / 10**9},
    "confluent.type.Decimal": lambda number: with_integers(
        Decimal(f"{int.from_bytes(number.value, signed=True)}e{-number.scale}")
    ),
}


def is_built_in(name: str) -> bool:
    try:
        return name.startswith(("google/", "confluent/")) and bool(descriptor_pool.Default().FindFileByName(name))
    except KeyError:
        return False


def reader(schema: str, references: Mapping[str, str]) -> Callable[[bytes, bool], Any]:
    """The schemas are file descriptors in base64. What is read starts with its frame, which names the message."""
    pool = descriptor_pool.DescriptorPool()

    @cache
    def added(name: str) -> Any:
        if is_built_in(name):
            file = FileDescriptorProto.FromString(descriptor_pool.Default().FindFileByName(name).serialized_pb)
        else:
            file = _described(references[name] if name else schema)
        file.name = name or "default"
        for dependency in file.dependency:
            added(dependency)
        pool.Add(file)
        return file

    root = added("")

    @cache
    def message_class(first: int, *nested: int) -> Any:
        kind = pool.FindFileByName(root.name).message_types_by_name[root.message_type[first].name]
        for index in nested:
            kind = kind.nested_types[index]
        return message_factory.GetMessageClass(kind)

    def read(data: bytes, is_event: bool) -> Any:
        payload = (frame := SchemaId("PROTOBUF")).from_bytes(BytesIO(data)).read()
        fields = _fields(message_class(*frame.message_indexes).FromString(payload), is_event)
        # Unless it is optional, a field that was never set reads as 0: all baskets would be one, and from 1970.
        return fields | {key: None for key in ("id", "ts") if fields.get(key) == 0} if is_event else fields

    return read


def _described(schema: str) -> Any:
    try:
        return FileDescriptorProto.FromString(b64decode(schema, validate=True))
    except ValueError:
        raise InputError("the registry does not give Protobuf schemas with format=serialized") from None


def _fields(message: Any, is_event: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, name := field.name)
        if field.has_presence and not (message.HasField(name) or field.has_default_value):
            fields[name] = None
        elif isinstance(value, Mapping):
            entry = field.message_type.fields_by_name["value"]
            fields[name] = {str(key): _value(entry, each, is_event) for key, each in value.items()}
        elif isinstance(value, MutableSequence):
            fields[name] = [_value(field, each, is_event) for each in value]
        else:
            fields[name] = None if is_event and value == "" else _value(field, value, is_event)
    return fields


def _value(field: Any, value: Any, is_event: bool) -> Any:
    if field.message_type:
        convert = _WELL_KNOWN.get(field.message_type.full_name)
        return convert(value) if convert else _fields(value, is_event)
    if field.enum_type:
        known = field.enum_type.values_by_number.get(value)
        return known.name if known else value
    # Widened to a double, 1234.56 would be 1234.56006.
    return float(str(np.float32(value))) if field.type == field.TYPE_FLOAT else value
