"""Apply snapshots and deltas to a local copy."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from streamarm.errors import StreamarmError
from streamarm.formats.parts import DAMAGE, Count, Packet, Row
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.names import PRODUCT, Name, Tag
from streamarm.rules.query import Query
from streamarm.rules.ruleset import Rules
from streamarm.rules.sets import Sets

Rows = dict[tuple[Any, ...], Row]
_LISTS = ("rules", "added", "changed", "removed")


class _Part(msgspec.Struct):
    baskets: Count
    frequent_items: Count
    limited: bool
    rules: list[Row] = []
    added: list[Row] = []
    changed: list[Row] = []
    removed: list[Row] = []


class Update:
    """One version. `added`, `changed` and `removed` always lead from the previous update's `rules` to these."""

    def __init__(
        self, header: dict[str, Any], lists: dict[str, Collection[Row]], old_baskets: int, catalogue: Catalogue | None
    ) -> None:
        self.header, self._lists, self._old_baskets, self._catalogue = header, lists, old_baskets, catalogue
        self.type: str = header["type"]
        self.version: int = header["version"]
        self.baskets: int = header["baskets"]
        self.limited: bool = header["limited"]

    def __repr__(self) -> str:
        return f"<version {self.version}: {', '.join(f'{len(self._lists[key]):,} {key}' for key in _LISTS)}>"

    @cached_property
    def rules(self) -> Rules:
        return self._table("rules", self.baskets)

    @cached_property
    def added(self) -> Rules:
        return self._table("added", self.baskets)

    @cached_property
    def changed(self) -> Rules:
        return self._table("changed", self.baskets)

    @cached_property
    def removed(self) -> Rules:
        """With their last counts."""
        return self._table("removed", self._old_baskets)

    def _table(self, key: str, baskets: int) -> Rules:
        return _rules_of(self._lists[key], baskets, self.header["frequent_items"]).with_catalogue(self._catalogue)


class Replica:
    def __init__(self, query: Query, catalogue: Catalogue | None) -> None:
        self._query, self._catalogue = query, catalogue
        self.version_id: str | None = None
        self._rows: Rows = {}
        self._shown: Rows = {}
        self._baskets = 0

    def apply(self, packet: Packet) -> Update | None:
        """None for a snapshot of the version that we already have."""
        if packet.label.id == self.version_id:
            return None
        try:
            return self._applied(packet)
        except (*DAMAGE, KeyError) as error:
            raise StreamarmError(f"the update to version {packet.label.version} is damaged: {error}") from error

    def _applied(self, packet: Packet) -> Update:
        raw = msgspec.json.decode(packet.parts[0], type=dict[str, msgspec.Raw])
        header = {
            key: msgspec.json.decode(value)
            for key, value in raw.items()
            if key not in (*_LISTS, "part", "parts", "format")
        }
        parts = [msgspec.json.decode(part, type=_Part) for part in packet.parts]
        lists: dict[str, Any] = {key: [row for part in parts for row in getattr(part, key)] for key in _LISTS}
        rows = dict(self._rows) if packet.label.type == "delta" else {}
        for row in lists["removed"]:
            del rows[_key(row)]
        rows.update((_key(row), row) for key in ("rules", "added", "changed") for row in lists[key])
        shown = self._selection(rows, header) if self._query.is_filtering else rows
        if packet.label.type == "snapshot" or self._query.is_filtering:
            old = self._shown
            lists = {
                "added": [row for key, row in shown.items() if key not in old],
                "changed": [row for key, row in shown.items() if old.get(key, row) != row],
                "removed": [row for key, row in old.items() if key not in shown],
            }
        update = Update(header, lists | {"rules": shown.values()}, self._baskets, self._catalogue)
        self.version_id, self._rows, self._shown, self._baskets = packet.label.id, rows, shown, header["baskets"]
        return update

    def _selection(self, rows: Rows, header: dict[str, Any]) -> Rows:
        rules = _rules_of(rows.values(), header["baskets"], header["frequent_items"]).with_catalogue(self._catalogue)
        keys = list(rows)
        return {keys[at]: rows[keys[at]] for at in self._query.page(self._query.matches(rules)).which.tolist()}


def _key(row: Row) -> tuple[Any, ...]:
    return row.antecedent, row.consequent, row.antecedent_kinds, row.consequent_kinds


def _rules_of(rows: Collection[Row], baskets: int, item_total: int) -> Rules:
    """Nodes that only lead to others have no count."""
    item_of: dict[Name, int] = {}
    node_of: dict[tuple[Name, ...], int] = {(): 0}
    edges = [(0, -1)]

    def node(names: tuple[Name, ...]) -> int:
        if (found := node_of.get(names)) is None:
            edges.append((node(names[:-1]), item_of.setdefault(names[-1], len(item_of))))
            found = node_of[names] = len(edges) - 1
        return found

    numbers: list[int] = []
    for row in rows:
        left, right = _names(row.antecedent, row.antecedent_kinds), _names(row.consequent, row.consequent_kinds)
        numbers += node(left + right), node(left), node(right), row.count, row.antecedent_count, row.consequent_count
    table, counts = np.array(numbers, np.int64).reshape(-1, 6).T, np.full(len(edges), baskets)
    counts[table[:3]] = table[3:]
    parent, item = np.array(edges, np.int32).T.copy()
    sets = Sets(parent, item, counts, list(item_of))
    sets.item_total = item_total
    return Rules(sets, table[:3].astype(np.int32, order="C"))


def _names(texts: tuple[str, ...], kinds: tuple[str, ...] | None) -> tuple[Name, ...]:
    return (
        tuple(text if kind == PRODUCT else Tag(text, kind) for text, kind in zip(texts, kinds, strict=True))
        if kinds
        else texts
    )
