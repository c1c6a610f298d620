"""Snapshots and deltas as JSON.

In parts, a rule is the row `[antecedent, consequent, count, antecedent_count, consequent_count]`, followed by the kinds
of its items if any is no product. In a document, a rule is an object with its measures.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from streamarm.publish.wire import MAX_PART_BYTES, WIRE_FORMAT, Packet
from streamarm.rules.delta import Delta
from streamarm.rules.measures import MEASURES, Counts
from streamarm.rules.rule_table import Rule
from streamarm.rules.ruleset import Rules
from streamarm.rules.table import Table, row_type

Fields = Mapping[str, Any]

NEWS_PER_LIST = 20
_KINDS = ("antecedent_kinds", "consequent_kinds")


class _OwnRow(msgspec.Struct, array_like=True, gc=False):
    """A row on its way from our own stream into a document. Its items stay encoded."""

    antecedent: msgspec.Raw
    consequent: msgspec.Raw
    count: int
    antecedent_count: int
    consequent_count: int
    antecedent_kinds: tuple[str, ...] | None = None
    consequent_kinds: tuple[str, ...] | None = None


def delta_header(old: Fields, new: Fields) -> Fields:
    return {**new, "previous_id": old["id"], "previous_baskets": old["baskets"]}


def parts(kind: str, header: Fields, lists: Mapping[str, Rules]) -> list[bytes]:
    nothing = dict.fromkeys(lists, msgspec.Raw(b"[]"))
    bodies, room = [dict(nothing)], MAX_PART_BYTES
    for key, rules in lists.items():
        for piece in (piece for chunk in rules.chunks() for piece in _pieces(_rows(chunk))):
            if (len(piece) > room and room < MAX_PART_BYTES) or bodies[-1][key] is not nothing[key]:
                bodies.append(dict(nothing))
                room = MAX_PART_BYTES
            bodies[-1][key], room = msgspec.Raw(piece), room - len(piece)
    return [
        msgspec.json.encode(
            {"format": WIRE_FORMAT, "type": kind, "part": number, "parts": len(bodies), **header, **body}
        )
        for number, body in enumerate(bodies, 1)
    ]


def document(header: Fields, tables: Mapping[str, Table[Any]]) -> list[bytes]:
    """The header and the tables' rows as one JSON object, in chunks."""
    return list(_document(header, {key: map(Table.rows, table.chunks()) for key, table in tables.items()}))


def delta_document(packet: Packet, *, only_news: bool = False) -> list[bytes]:
    """A delta's parts as one document. The news are the first few rules that came and went, and how many did."""
    raw_parts = [msgspec.json.decode(part, type=dict[str, msgspec.Raw]) for part in packet.parts]
    header = packet.header()

    def rules(key: str) -> Iterator[list[Rule]]:
        baskets = header["previous_baskets" if key == "removed" else "baskets"]
        return (_with_measures(msgspec.json.decode(part[key], type=list[_OwnRow]), baskets) for part in raw_parts)

    if not only_news:
        return list(_document(header, {key: rules(key) for key in Delta._fields}))
    news = {key: [rule for piece in rules(key) for rule in piece] for key in ("added", "removed")}
    totals = {f"{key}_total": len(found) for key, found in news.items()}
    best = {key: [sorted(found, key=lambda rule: -rule.lift)[:NEWS_PER_LIST]] for key, found in news.items()}
    return list(_document(header | totals, best))


def _pieces(rows: Sequence[Any]) -> list[bytes]:
    encoded = msgspec.json.encode(rows)
    if len(encoded) <= MAX_PART_BYTES or len(rows) == 1:
        return [encoded]
    return _pieces(rows[: len(rows) // 2]) + _pieces(rows[len(rows) // 2 :])


def _rows(rules: Rules) -> list[Any]:
    labels = rules.sets.labels(rules.nodes[1:].ravel())
    rows = list(zip(labels[: len(rules)], labels[len(rules) :], *rules.sets.counts[rules.nodes].tolist(), strict=True))
    if not rules.sets.has_tags:
        return rows
    return [
        row + kinds if kinds[0] else row
        for row, kinds in zip(rows, zip(*rules.kinds().values(), strict=True), strict=True)
    ]


def _with_measures(rows: list[_OwnRow], baskets: int) -> list[Rule]:
    if not rows:
        return []
    antecedents, consequents, *counts, left_kinds, right_kinds = zip(*map(msgspec.structs.astuple, rows), strict=True)
    both, antecedent, consequent = np.array(counts)
    table = Counts(both, antecedent, consequent, baskets)
    measures = (MEASURES[name](table).tolist() for name in Rule.__struct_fields__[2:])
    rule = row_type(Rule, (*Rule.__struct_fields__, *_KINDS))
    return list(map(rule, antecedents, consequents, *measures, left_kinds, right_kinds))


def _document(header: Mapping[str, Any], lists: Mapping[str, Iterable[Sequence[Any]]]) -> Iterator[bytes]:
    yield msgspec.json.encode(header)[:-1]
    for key, pieces in lists.items():
        yield f',"{key}":['.encode()
        for number, rows in enumerate(filter(None, pieces)):
            yield (b"," if number else b"") + memoryview(msgspec.json.encode(rows))[1:-1]
        yield b"]"
    yield b"}"
