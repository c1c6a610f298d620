"""Snapshots and deltas as JSON.

On a stream they come in parts of bounded size, and a rule is the row
`[antecedent, consequent, count, antecedent_count, consequent_count]`. Over HTTP a rule is an object with its measures.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from streamarm.formats.versions import Version
from streamarm.rules.delta import Delta, delta
from streamarm.rules.measures import MEASURES, Counts
from streamarm.rules.ruleset import Rule, Rules
from streamarm.rules.table import ROWS_AT_ONCE, Table

_ROW = Rule.__struct_fields__[:5]
_RuleRows = list[tuple[msgspec.Raw, msgspec.Raw, int, int, int]]


def snapshot_parts(version: Version) -> list[bytes]:
    return _parts(version.header(), {"rules": version.result.rules})


def delta_parts(old: Version, new: Version) -> list[bytes]:
    header = new.header() | {"previous_baskets": old.result.rules.frequent.baskets}
    return _parts(header, delta(old.result.rules, new.result.rules)._asdict())


def table_document(header: Mapping[str, Any], key: str, table: Table[Any]) -> list[bytes]:
    """The header and the table's rows as one JSON object, in chunks."""
    return list(_document(header, {key: (part.rows() for part in table.parts())}))


def delta_document(parts: Sequence[bytes]) -> list[bytes]:
    """A delta's parts as one JSON object with whole rules, in chunks."""
    raw_parts = [msgspec.json.decode(part, type=dict[str, msgspec.Raw]) for part in parts]
    header = {key: msgspec.json.decode(value) for key, value in raw_parts[0].items() if key not in Delta._fields}

    def rules(key: str) -> Iterator[list[Rule]]:
        baskets = header["previous_baskets" if key == "removed" else "baskets"]
        return (_with_measures(msgspec.json.decode(part[key], type=_RuleRows), baskets) for part in raw_parts)

    return list(_document(header, {key: rules(key) for key in Delta._fields}))


def _parts(header: Mapping[str, Any], lists: Mapping[str, Rules]) -> list[bytes]:
    parts = []
    for start in range(0, max(1, *map(len, lists.values())), ROWS_AT_ONCE):
        pieces = {key: rules.take(slice(start, start + ROWS_AT_ONCE)) for key, rules in lists.items()}
        parts.append(msgspec.json.encode({**header, **{key: _rows(rules) for key, rules in pieces.items()}}))
    return parts


def _rows(rules: Rules) -> list[tuple[Any, ...]]:
    return list(zip(*(rules.column(name).tolist() for name in _ROW), strict=True)) if len(rules) else []


def _with_measures(rows: _RuleRows, baskets: int) -> list[Rule]:
    if not rows:
        return []
    antecedents, consequents, *counts = zip(*rows, strict=True)
    both, antecedent, consequent = np.array(counts)
    table = Counts(both, antecedent, consequent, baskets)
    return list(
        map(Rule, antecedents, consequents, *(MEASURES[name](table).tolist() for name in Rule.__struct_fields__[2:]))
    )


def _document(header: Mapping[str, Any], lists: Mapping[str, Iterable[Sequence[Any]]]) -> Iterator[bytes]:
    yield msgspec.json.encode(header)[:-1]
    for key, pieces in lists.items():
        yield f',"{key}":['.encode()
        for number, rows in enumerate(filter(None, pieces)):
            yield (b"," if number else b"") + memoryview(msgspec.json.encode(rows))[1:-1]
        yield b"]"
    yield b"}"
