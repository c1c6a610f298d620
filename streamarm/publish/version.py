"""A published version: its header, which names the window and thresholds, and its rules."""

import secrets
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self

import msgspec
import numpy as np

from streamarm.mining.trie import Counted, build
from streamarm.models.engine import Engine
from streamarm.models.schema import StoredTrie
from streamarm.publish.wire import Header, WindowEdges
from streamarm.rules.frequent import Frequent
from streamarm.rules.generate import strong_rules
from streamarm.rules.result import Result
from streamarm.rules.ruleset import Rules
from streamarm.rules.thresholds import Choice
from streamarm.store.packing import Unreadable, pack, unpack
from streamarm.times import now_us, timestamp


class _StoredItemsets(StoredTrie):
    broader: Any
    needed: Any
    money: dict[str, Any] = msgspec.field(default_factory=dict)
    currencies: Sequence[str] = ()
    are_of_steps: bool = False

    @classmethod
    def of(cls, sets: Frequent) -> Self:
        counted = sets.parent, sets.item, sets.counts, list(sets.names)
        return cls(*counted, sets.broader, sets.needed, dict(sets.money), sets.currencies, sets.are_of_steps)

    def frequent(self) -> Frequent:
        frequent = Frequent(Counted(build(self.parent, self.item)[0], self.counts), self.names)
        frequent.broader, frequent.needed, frequent.are_of_steps = self.broader, self.needed, self.are_of_steps
        frequent.money, frequent.currencies = self.money, self.currencies
        return frequent


class _StoredTable(msgspec.Struct):
    """It has no `itemsets` of its own if those are the version's."""

    itemsets: _StoredItemsets | None
    nodes: list[Any]
    known: dict[str, Any]
    extras: tuple[str, ...]


class _StoredVersion(msgspec.Struct, rename={"tables": "related"}):
    """Strong rules are left out: deriving them again is quicker than reading them."""

    header: Header
    min_confidence: str
    itemsets: _StoredItemsets
    since: Any
    fitted_to: int
    tables: dict[str, _StoredTable]
    # The count and length that were chosen, before any limit.
    choice: tuple[int, int] | None = None


@dataclass(frozen=True)
class Version:
    """A number can come twice, after a failover or in a rebuilt store. An id cannot."""

    header: Header
    result: Result
    # The kinds of query that have built their indexes in this process, and what its subscribers have made of it.
    prepared: set[Hashable] = field(default_factory=set, compare=False)
    shared: dict[Hashable, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, engine: Engine, result: Result, number: int, log_id: str, name: str) -> Version:
        view, sets = engine.view, result.rules.sets
        header = Header(
            version=number,
            id=f"{log_id}-{number}-{secrets.token_hex(4)}",
            at=timestamp(now_us()),
            view=name,
            log=log_id,
            baskets=sets.baskets,
            frequent_items=sets.item_total,
            min_count=result.min_count,
            min_confidence=float(result.min_confidence),
            max_length=result.max_length,
            max_consequent=view.max_consequent,
            limited=result.limited,
            window=_window(engine),
        )
        if result.choice:
            header["thresholds"] = "auto"
        if view.never_offer:
            header["never_offer"] = list(view.never_offer)
        if view.supports:
            header["min_support"] = float(view.support)
            header["supports"] = {key: float(support) for key, support in view.supports.items()}
        if result.bins:
            header["bins"] = {key: list(edges) for key, edges in result.bins.items()}
        if sets.money:
            header["money"] = list(sets.money)
        if sets.currencies:
            header["currencies"] = list(sets.currencies)
        if view.split_by:
            header["split_by"] = view.split_by
        if view.next_by:
            header["next_by"], header["within"] = view.next_by, str(view.within) if view.within else None
        return cls(header, result)

    @property
    def number(self) -> int:
        return self.header["version"]

    @property
    def id(self) -> str:
        return self.header["id"]

    def says_the_same_as(self, other: Version) -> bool:
        mine, theirs = self.result, other.result
        return mine is theirs or (
            self._summary() == other._summary() and not mine.rules.frequent.differences(theirs.rules.frequent)
        )

    def _summary(self) -> object:
        stated = {key: value for key, value in self.header.items() if key not in ("version", "id", "at")}
        sizes = {name: len(rules) for name, rules in self.result.tables.items()}
        return stated, self.result.min_confidence, len(self.result.rules), sizes


def pack_version(version: Version) -> bytes:
    result, tables = version.result, {}
    for name, rules in result.tables.items():
        own = None if rules.sets is result.rules.sets else _StoredItemsets.of(rules.frequent)
        tables[name] = _StoredTable(own, list(rules.nodes), rules.known, rules.extras)
    itemsets, since = _StoredItemsets.of(result.rules.frequent), result.rules.known["since"]
    confidence, choice = (
        str(result.min_confidence),
        result.choice and (result.choice.min_count, result.choice.max_length),
    )
    return pack(_StoredVersion(version.header, confidence, itemsets, since, result.fitted_to, tables, choice))


def unpack_version(data: bytes) -> Version:
    stored = unpack(data, _StoredVersion)
    header, confidence = stored.header, Fraction(stored.min_confidence)
    rules = strong_rules(stored.itemsets.frequent(), confidence, header["max_consequent"], len(stored.since))
    if rules is None or len(rules) != len(stored.since):
        raise Unreadable("a stored version does not yield the rules that it states")
    rules.known["since"] = stored.since
    tables = {}
    for name, each in stored.tables.items():
        sets = each.itemsets.frequent() if each.itemsets else rules.sets
        tables[name] = Rules(sets, np.array(each.nodes), **each.known).with_measures(*each.extras)
    bins = {name: tuple(edges) for name, edges in header.get("bins", {}).items()}
    thresholds = header["min_count"], confidence, header["max_length"], header["limited"]
    choice = stored.choice and Choice(stored.choice[0], confidence, stored.choice[1])
    return Version(header, Result(rules, *thresholds, choice, tables, bins, stored.fitted_to))


def unpack_itemsets(data: bytes) -> tuple[Header, Frequent]:
    stored = unpack(data, _StoredVersion)
    return stored.header, stored.itemsets.frequent()


def _window(engine: Engine) -> WindowEdges:
    span, now, complete_after_us = engine.view.window, engine.ledger.now, engine.window.complete_after_us
    edges: list[Any] = [max(now.places - span.size, 0), now.places]
    if span.unit == "time":
        edges = [timestamp(now.newest_us - span.size), timestamp(now.newest_us)] if now.places else [None, None]
    complete_after = None if complete_after_us is None else timestamp(complete_after_us)
    return WindowEdges(
        size=str(span), position=now.position, after=edges[0], until=edges[1], complete_after=complete_after
    )
