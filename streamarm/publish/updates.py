"""Snapshots and deltas as JSON.

In parts, a rule is the row `[antecedent, consequent, count, antecedent_count, consequent_count]`, followed by the kinds
of its items if any is no product. Revenue and margin run beside the rows, in the part's `sums`. In a document, a rule
is an object with its measures.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import methodcaller
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamarm.arrays import Int64s
from streamarm.publish.wire import MAX_PART_BYTES, WIRE_FORMAT, Packet, Sums
from streamarm.rules.chosen import ROWS_IN_A_CHUNK, Chosen
from streamarm.rules.delta import Delta
from streamarm.rules.measures import MEASURES, Counts
from streamarm.rules.rule_table import Rule
from streamarm.rules.ruleset import Rules
from streamarm.rules.sets import Sets
from streamarm.rules.table import row_type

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


class _Piece(NamedTuple):
    """Some rules, encoded."""

    rows: bytes
    sums: bytes

    @classmethod
    def of(cls, rules: Rules) -> _Piece:
        sums = {name: rules.column(name).tolist() for name in rules.sets.money}
        return cls(msgspec.json.encode(_rows(rules)), msgspec.json.encode(sums) if sums else b"")

    @property
    def size(self) -> int:
        return len(self.rows) + len(self.sums)


def delta_header(old: Fields, new: Fields) -> Fields:
    return {**new, "previous_id": old["id"], "previous_baskets": old["baskets"]}


def name_bytes(sets: Sets) -> Int64s:
    """What each item adds to a row."""
    lengths = np.fromiter(map(len, map(msgspec.json.encode, sets.texts)), np.int64, len(sets.texts))
    return lengths + (1 + len('"attribute",') * sets.has_tags)


def row_bytes(rules: Rules, of_names: Int64s) -> Int64s:
    """At most how large each rule's row is in a part."""
    trie = rules.frequent.trie
    sums = np.zeros(trie.size, np.int64)
    for level in map(trie.level, range(1, trie.depth + 1)):
        sums[level] = sums[trie.parent[level]] + of_names[trie.item[level]]
    return np.asarray(sums[rules.nodes[0]] + (3 * len(str(rules.sets.baskets)) + 16 + 22 * len(rules.sets.money)))


def parts(kind: str, header: Fields, lists: Mapping[str, Rules]) -> list[bytes]:
    bodies, room = [dict[str, _Piece]()], MAX_PART_BYTES
    for key, rules in lists.items():
        for piece in (piece for chunk in rules.chunks() for piece in _pieces(chunk)):
            if (piece.size > room and room < MAX_PART_BYTES) or key in bodies[-1]:
                bodies.append({})
                room = MAX_PART_BYTES
            bodies[-1][key], room = piece, room - piece.size
    return [_part(kind, number, len(bodies), header, lists, body) for number, body in enumerate(bodies, 1)]


def streamed_parts(kind: str, header: Fields, lists: Mapping[str, Chosen]) -> Iterator[bytes]:
    """As `parts`, but smaller ones, so that their number is known before any is encoded."""
    tables = (chosen.table() for chosen in lists.values())
    longest = max(row_bytes(rules, name_bytes(rules.sets)).max(initial=1) for rules in tables)
    size = min(max(MAX_PART_BYTES // int(longest), 1), ROWS_IN_A_CHUNK)
    total = sum(-(-len(chosen) // size) for chosen in lists.values())
    bodies = ({key: _Piece.of(chunk)} for key, chosen in lists.items() for chunk in chosen.chunks(size))
    for number, body in enumerate(bodies, 1):
        yield _part(kind, number, total, header, lists, body)


def document(header: Fields, tables: Mapping[str, Chosen]) -> Iterator[bytes]:
    """The header and the tables' rows as one JSON object, in chunks."""
    return _document(header, {key: map(methodcaller("rows"), chosen.chunks()) for key, chosen in tables.items()})


def delta_document(packet: Packet, *, only_news: bool = False) -> Iterator[bytes]:
    """A delta's parts as one document. The news are the first few rules that came and went, and how many did."""
    header = packet.header()

    def rules(key: str) -> Iterator[list[Rule]]:
        baskets = header["previous_baskets" if key == "removed" else "baskets"]
        for part in packet.parts:
            raw = msgspec.json.decode(part, type=dict[str, msgspec.Raw])
            sums = msgspec.json.decode(raw.get("sums", b"{}"), type=Sums).get(key, {})
            yield _with_measures(msgspec.json.decode(raw[key], type=list[_OwnRow]), baskets, sums)

    if not only_news:
        return _document(header, {key: rules(key) for key in Delta._fields})
    best: dict[str, list[list[Rule]]] = {}
    for key in ("added", "removed"):
        header[f"{key}_total"], best[key] = 0, [[]]
        for piece in rules(key):
            header[f"{key}_total"] += len(piece)
            best[key] = [sorted(best[key][0] + piece, key=_shortest_first)[:NEWS_PER_LIST]]
    return _document(header, best)


def _shortest_first(rule: Rule) -> tuple[int, float]:
    """Longer rules are mostly variants of a pair, with higher lifts and shorter lives."""
    sides: Any = rule.antecedent, rule.consequent
    return sum(len(msgspec.json.decode(side, type=list[msgspec.Raw])) for side in sides), -rule.lift


def _part(
    kind: str, number: int, total: int, header: Fields, lists: Iterable[str], body: Mapping[str, _Piece]
) -> bytes:
    part = {"format": WIRE_FORMAT, "type": kind, "part": number, "parts": total, **header}
    part |= {key: msgspec.Raw(body[key].rows) if key in body else () for key in lists}
    if sums := {key: msgspec.Raw(piece.sums) for key, piece in body.items() if piece.sums}:
        part["sums"] = sums
    return msgspec.json.encode(part)


def _pieces(rules: Rules) -> list[_Piece]:
    piece, half = _Piece.of(rules), len(rules) // 2
    if piece.size <= MAX_PART_BYTES or not half:
        return [piece]
    return _pieces(rules.take(slice(half))) + _pieces(rules.take(slice(half, None)))


def _rows(rules: Rules) -> list[Any]:
    labels = rules.sets.labels(rules.nodes[1:].ravel())
    rows = list(zip(labels[: len(rules)], labels[len(rules) :], *rules.sets.counts[rules.nodes].tolist(), strict=True))
    if not rules.sets.has_tags:
        return rows
    return [
        row + kinds if kinds[0] else row
        for row, kinds in zip(rows, zip(*rules.kinds().values(), strict=True), strict=True)
    ]


def _with_measures(rows: list[_OwnRow], baskets: int, sums: Mapping[str, list[float | None]]) -> list[Rule]:
    if not rows:
        return []
    antecedents, consequents, *counts, left_kinds, right_kinds = zip(*map(msgspec.structs.astuple, rows), strict=True)
    both, antecedent, consequent = np.array(counts)
    table = Counts(both, antecedent, consequent, baskets)
    measures = (MEASURES[name](table).tolist() for name in Rule.__struct_fields__[2:])
    rule = row_type(Rule, (*Rule.__struct_fields__, *sums, *_KINDS))
    return list(map(rule, antecedents, consequents, *measures, *sums.values(), left_kinds, right_kinds, strict=False))


def _document(header: Mapping[str, Any], lists: Mapping[str, Iterable[Sequence[Any]]]) -> Iterator[bytes]:
    yield msgspec.json.encode(header)[:-1]
    for key, pieces in lists.items():
        yield f',"{key}":['.encode()
        for number, rows in enumerate(filter(None, pieces)):
            yield (b"," if number else b"") + memoryview(msgspec.json.encode(rows))[1:-1]
        yield b"]"
    yield b"}"
