"""Apply snapshots and deltas to a local copy."""

from collections.abc import Callable, Collection
from functools import cache, cached_property
from itertools import count, product
from typing import Any, Literal

import msgspec
import numpy as np

from streamarm.errors import StreamarmError
from streamarm.money import MONEY_MEASURES, NO_AMOUNT, units_of
from streamarm.publish.wire import DAMAGE, LISTS, Count, Packet, Row, Sums
from streamarm.rules.catalogue import Catalogue
from streamarm.rules.delta import Delta, delta
from streamarm.rules.names import PRODUCT, Name, Tag, earlier
from streamarm.rules.query import Query
from streamarm.rules.ruleset import Rules
from streamarm.rules.sets import Sets

Rows = dict[tuple[Any, ...], Row]


class _Part(msgspec.Struct):
    baskets: Count
    frequent_items: Count
    limited: bool
    rules: list[Row] = []
    added: list[Row] = []
    changed: list[Row] = []
    removed: list[Row] = []
    sums: Sums = {}
    money: list[Literal["revenue", "margin"]] = []
    currencies: list[str] = []

    def __post_init__(self) -> None:
        for key, measure in product(self.sums.keys() & LISTS, MONEY_MEASURES):
            if measure in self.sums[key]:
                for row, amount in zip(getattr(self, key), self.sums[key][measure], strict=True):
                    setattr(row, measure, amount)


class Update:
    """One version. `added`, `changed` and `removed` always lead from the previous update's `rules` to these."""

    def __init__(self, header: dict[str, Any], rules: Callable[[], Rules], changes: Callable[[str], Rules]) -> None:
        self.header, self._rules, self._changes = header, rules, cache(changes)
        self.type: str = header["type"]
        self.version: int = header["version"]
        self.baskets: int = header["baskets"]
        self.limited: bool = header["limited"]

    def __repr__(self) -> str:
        return f"<version {self.version}: {', '.join(f'{len(getattr(self, key)):,} {key}' for key in LISTS)}>"

    @property
    def rules(self) -> Rules:
        return self._rules()

    @property
    def added(self) -> Rules:
        return self._changes("added")

    @property
    def changed(self) -> Rules:
        return self._changes("changed")

    @property
    def removed(self) -> Rules:
        """With their last counts."""
        return self._changes("removed")


class _Copy:
    """Rows of one version, which become a table only when asked."""

    def __init__(self, rows: Rows, header: dict[str, Any], catalogue: Catalogue | None) -> None:
        self.rows, self._header, self._catalogue = rows, header, catalogue

    @cached_property
    def rules(self) -> Rules:
        return self.table(self.rows.values())

    def table(self, rows: Collection[Row]) -> Rules:
        return _rules_of(rows, self._header).with_catalogue(self._catalogue)

    def selection(self, query: Query) -> _Copy:
        keys = list(self.rows)
        chosen = (keys[at] for at in query.page(query.matches(self.rules)).which.tolist())
        return _Copy({key: self.rows[key] for key in chosen}, self._header, self._catalogue)

    def since(self, old: _Copy) -> Delta:
        row_of = dict(zip(old.rows, count()))
        matched = [(row_of[key], row) for row, key in enumerate(self.rows) if key in row_of]
        kept_old, kept_new = np.array(matched, np.int64).reshape(-1, 2).T
        return delta(old.rules, self.rules, (kept_old, kept_new))


class Replica:
    def __init__(self, query: Query, catalogue: Catalogue | None) -> None:
        self._query, self._catalogue = query, catalogue
        self.version_id: str | None = None
        self._whole = self._shown = _Copy({}, {"baskets": 0, "frequent_items": 0}, catalogue)

    def apply(self, packet: Packet) -> Update | None:
        """None for a snapshot of the version that we already have."""
        if packet.label.id == self.version_id:
            return None
        try:
            return self._applied(packet)
        except (*DAMAGE, KeyError) as error:
            raise StreamarmError(f"the update to version {packet.label.version} is damaged: {error}") from error

    def _applied(self, packet: Packet) -> Update:
        header, parts = packet.header(), [msgspec.json.decode(part, type=_Part) for part in packet.parts]
        lists = {key: [row for part in parts for row in getattr(part, key)] for key in LISTS}
        rows = dict(self._whole.rows) if packet.label.type == "delta" else {}
        for row in lists["removed"]:
            del rows[_key(row)]
        rows.update((_key(row), row) for key in ("rules", "added", "changed") for row in lists[key])
        old, whole = self._shown, _Copy(rows, header, self._catalogue)
        new = whole.selection(self._query) if self._query.is_filtering else whole
        self.version_id, self._whole, self._shown = packet.label.id, whole, new
        header = {"type": packet.label.type} | header
        if packet.label.type == "delta" and new is whole:
            return Update(header, lambda: new.rules, lambda key: (old if key == "removed" else new).table(lists[key]))
        compared = cache(lambda: new.since(old)._asdict())
        return Update(header, lambda: new.rules, lambda key: compared()[key])


def _key(row: Row) -> tuple[Any, ...]:
    return row.antecedent, row.consequent, row.antecedent_kinds, row.consequent_kinds


def _rules_of(rows: Collection[Row], header: dict[str, Any]) -> Rules:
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
        left = tuple(map(earlier, left)) if "next_by" in header else left
        numbers += node(left + right), node(left), node(right), row.count, row.antecedent_count, row.consequent_count
    table, counts = np.array(numbers, np.int64).reshape(-1, 6).T, np.full(len(edges), header["baskets"])
    counts[table[:3]] = table[3:]
    parent, item = np.array(edges, np.int32).T.copy()
    sets = Sets(parent, item, counts, list(item_of))
    sets.item_total, sets.are_of_steps = header["frequent_items"], "next_by" in header
    sets.money = {name: np.full(len(edges), NO_AMOUNT) for name in header.get("money", ())}
    sets.currencies = header.get("currencies", ())
    for name, column in sets.money.items():
        column[table[0]] = units_of([getattr(row, name) for row in rows])
    return Rules(sets, table[:3].astype(np.int32, order="C"))


def _names(texts: tuple[str, ...], kinds: tuple[str, ...] | None) -> tuple[Name, ...]:
    return (
        tuple(text if kind == PRODUCT else Tag(text, kind) for text, kind in zip(texts, kinds, strict=True))
        if kinds
        else texts
    )
