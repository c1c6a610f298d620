"""Avro values as plain ones, by the schema that they were written with."""

import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from io import BytesIO
from typing import Any

import fastavro


def reader(schema: str, references: Mapping[str, str]) -> Callable[[bytes], Any]:
    named: dict[str, Any] = {}
    *_, parsed = (fastavro.parse_schema(json.loads(text), named) for text in (*references.values(), schema))
    has_decimals = any('"decimal"' in text for text in (*references.values(), schema))

    def read(data: bytes) -> Any:
        value = fastavro.schemaless_reader(stream := BytesIO(data), parsed, None)
        # Avro has no tags, so bytes that are left over are the one sign of a wrong schema.
        if stream.read(1):
            raise ValueError
        return with_integers(value) if has_decimals else value

    return read


def with_integers(value: Any) -> Any:
    """Databases export their keys as decimals, and 481.00 would be no id."""
    if type(value) is dict:
        return {key: with_integers(each) for key, each in value.items()}
    if type(value) is list:
        return list(map(with_integers, value))
    return int(value) if type(value) is Decimal and value == value.to_integral_value() else value
