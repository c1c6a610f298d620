"""The daemon's engine, in process and without Redis."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from streamarm.errors import InputError
from streamarm.formats.blocks import block_of_baskets, block_of_events
from streamarm.formats.events import Event, Line, fault, from_records, now_us
from streamarm.formats.files import read_records
from streamarm.rules.itemsets import Itemsets
from streamarm.rules.ruleset import Rules
from streamarm.rules.thresholds import DEFAULT_BUDGET, DEFAULT_CONFIDENCE, Share, Thresholds
from streamarm.stream.block import Block
from streamarm.stream.engine import Engine, View
from streamarm.stream.ids import tally
from streamarm.stream.retention import horizons
from streamarm.stream.span import DEFAULT_WINDOW, Span

_PLAIN_BASKETS = {list, tuple, set, frozenset}


class Miner:
    """Exact rules over a sliding window, updated as baskets come.

    >>> miner = Miner(window=3, min_count=2, min_confidence=1)
    >>> miner.update([["tea", "jam"], ["tea", "jam"], ["tea"]])
    >>> [(rule.antecedent, rule.consequent, rule.count) for rule in miner.rules]
    [(('jam',), ('tea',), 2)]
    """

    def __init__(
        self,
        window: int | str = DEFAULT_WINDOW,
        *,
        min_support: Share | None = None,
        min_count: int | None = None,
        min_confidence: Share = DEFAULT_CONFIDENCE,
        max_length: int | None = None,
        max_consequent: int | None = None,
        max_itemsets: int = DEFAULT_BUDGET,
        max_rules: int = DEFAULT_BUDGET,
    ) -> None:
        thresholds = Thresholds.parse(
            min_support=min_support,
            min_count=min_count,
            min_confidence=min_confidence,
            max_length=max_length,
            max_consequent=max_consequent,
            max_itemsets=max_itemsets,
            max_rules=max_rules,
        )
        self._engine = Engine(View(Span.parse(window), thresholds))
        self._result = self._engine.result()
        self.outcomes: Counter[str] = Counter()

    def update(self, baskets: Iterable[Iterable[Any] | Mapping[str, Any]] | str | os.PathLike[str]) -> None:
        """Add baskets or events, from an iterable or a file. If one is bad, raise InputError and add none."""
        block = _block(baskets, now_us())
        if not len(block):
            return
        engine = self._engine
        self.outcomes += tally(engine.feed(block))
        self._result = engine.result()
        engine.prepare()
        engine.ledger.forget_before(horizons(engine.ledger.marks, engine.ledger.now, [engine.view.window]).ids)

    @property
    def rules(self) -> Rules:
        return self._result.rules

    @property
    def itemsets(self) -> Itemsets:
        return Itemsets(self._result.rules.frequent)

    @property
    def baskets(self) -> int:
        """The number of baskets in the window."""
        return self._result.rules.frequent.baskets

    @property
    def min_count(self) -> int:
        """The count that an itemset needs right now."""
        return self._result.min_count

    @property
    def max_length(self) -> int | None:
        return self._result.max_length

    @property
    def limited(self) -> bool:
        """Whether the budget has tightened `max_length` or `min_count`."""
        return self._result.limited


def _block(source: Any, arrival_us: int) -> Block:
    if isinstance(source, str | os.PathLike):
        events = _events_of_file(Path(source), arrival_us)
    elif hasattr(source, "columns") or isinstance(source, Mapping):
        raise InputError("pass a list of baskets or events; of a data frame, pass the column that holds the item lists")
    else:
        baskets = source.to_pylist() if hasattr(source, "to_pylist") else list(source)
        try:
            if set(map(type, baskets)) <= _PLAIN_BASKETS:
                return block_of_baskets(baskets, arrivals_us=np.full(len(baskets), arrival_us))
        except TypeError:
            pass  # An item is a map, which only the event format reads.
        events = [_event(number, basket, arrival_us) for number, basket in enumerate(baskets)]
    return block_of_events(events, np.full(len(events), arrival_us))


def _event(number: int, basket: Any, arrival_us: int) -> Event:
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        raise InputError(f"basket {number} must be a list of items or an event, not {basket!r}")
    try:
        if isinstance(basket, Mapping):
            event = msgspec.convert(basket, Event)
        else:
            items = (msgspec.convert(item, Line) if isinstance(item, Mapping) else item for item in basket)
            event = Event(tuple(items))
            hash(event.items)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"basket {number}: {error}") from error
    if problem := fault(event, arrival_us):
        raise InputError(f"basket {number}: {problem}")
    return event


def _events_of_file(path: Path, arrival_us: int) -> list[Event]:
    records = list(read_records(path))
    batch = from_records([record.json for record in records], arrival_us)
    for number, error, _ in batch.rejections:
        raise InputError(f"{path}, line {records[number].line}: {error}")
    return batch.events
