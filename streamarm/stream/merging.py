"""Baskets that are made of several events: the lines of an order, or all that a customer bought in a period.

Each change to a part becomes an edit of the whole basket, so the window needs to know nothing of parts.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamarm.arrays import Mask
from streamarm.stream import clock
from streamarm.stream.block import Block, number_distinct
from streamarm.stream.ids import Outcome, Outcomes
from streamarm.stream.ledger import Entries
from streamarm.stream.shape import Shape, attr_text
from streamarm.stream.span import NO_TIME, Span


class Part(msgspec.Struct, array_like=True, gc=False):
    """A voided line keeps its entry, without items, so that it stays out."""

    items: list[str] | None
    quantities: list[float] = []
    attrs: dict[str, Any] | None = None
    version: int = 0


class Merged(NamedTuple):
    """What the window is given, and the outcomes of the events that it came from."""

    block: Block
    entries: Entries
    is_taken: Mask
    outcomes: Outcomes


_LINES = msgspec.msgpack.Decoder(dict[str, Part])


class Lines:
    """Between their events, a basket's lines are kept packed."""

    def __init__(self) -> None:
        self._baskets: dict[int, bytes] = {}

    def assemble(self, block: Block, entries: Entries) -> Merged:
        outcomes, is_taken = entries.outcomes.copy(), np.ones(len(block), np.bool_)
        if not block.lines:
            return Merged(block, entries, is_taken, outcomes)
        parts, origins, found, voids = (
            list(_parts(block)),
            entries.origins.tolist(),
            outcomes.tolist(),
            block.voids.tolist(),
        )
        opened: dict[int, tuple[int, dict[str, Part]]] = {}
        for event in np.flatnonzero(block.is_line & (block.stripped_digests == 0)).tolist():
            origin = origins[event]
            if found[event] == Outcome.COUNTED:
                self._baskets[origin] = b"\x80"
            if origin not in self._baskets or found[event] == Outcome.VOIDED:
                outcomes[event] = Outcome.VOIDED if found[event] == Outcome.VOIDED else Outcome.LATE
                entries.outcomes[event] = Outcome.DUPLICATE
                continue
            lines = opened[origin][1] if origin in opened else _LINES.decode(self._baskets[origin])
            outcomes[event] = _add_line(lines, str(block.lines[event]), Part(None) if voids[event] else parts[event])
            opened[origin] = event, lines
        for origin, (event, lines) in opened.items():
            self._baskets[origin] = msgspec.msgpack.encode(lines)
            parts[event] = _union(lines.values())
            is_taken[event] = bool(parts[event].items)
        return Merged(_block(parts, stripped_digests=block.stripped_digests), entries, is_taken, outcomes)

    def forget_before(self, position: int) -> None:
        for origin in list(takewhile(position.__gt__, self._baskets)):
            del self._baskets[origin]


class _Period:
    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.parts: dict[str, dict[int, Part]] = {}
        self.customer_of: dict[int, str] = {}


class Customers:
    """A period's baskets take its start as their time, so they leave the window together, and whole.

    Their rows have numbers of their own, which start at `row`.
    """

    def __init__(self, shape: Shape, window: Span, row: int) -> None:
        self._shape, self._window, self._next_row = shape, window, row
        self._periods: dict[int, _Period] = {}

    def regroup(self, merged: Merged) -> Merged:
        block, entries, is_taken, outcomes = merged
        starts, cutoffs = self._period_starts(entries.times_us), entries.newest_us - self._window.size
        touched: dict[tuple[int, str], None] = {}
        newest_missing = NO_TIME
        columns = entries.outcomes.tolist(), entries.origins.tolist(), starts.tolist(), _parts(block)
        for event, (outcome, origin, start, part) in enumerate(zip(*columns, strict=True)):
            if outcome not in (Outcome.COUNTED, Outcome.REPLACED, Outcome.VOIDED) or entries.times_us[event] == NO_TIME:
                continue
            if block.stripped_digests[event]:
                newest_missing = max(newest_missing, start)
                continue
            period = self._periods.get(start) or self._periods.setdefault(start, _Period())
            if (customer := period.customer_of.pop(origin, None)) is not None:
                del period.parts[customer][origin]
                touched[start, customer] = None
            customer = attr_text((part.attrs or {}).get(str(self._shape.group_by)))
            if outcome == Outcome.COUNTED and (start <= cutoffs[event] or customer is None):
                outcomes[event] = Outcome.FILTERED if customer is None else Outcome.LATE
            elif outcome != Outcome.VOIDED and customer is not None and is_taken[event]:
                period.parts.setdefault(customer, {})[origin], period.customer_of[origin] = part, customer
                touched[start, customer] = None
        regrouped = self._edits(touched, newest_missing, int(entries.newest_us[-1]))._replace(outcomes=outcomes)
        self._periods = {start: period for start, period in self._periods.items() if start > cutoffs[-1]}
        return regrouped

    def _edits(self, touched: Iterable[tuple[int, str]], newest_missing: int, newest_us: int) -> Merged:
        """The first event stands for baskets whose items the log has dropped, if there are any."""
        parts, is_taken = [Part([])], [False]
        rows = [(Outcome.DUPLICATE if newest_missing == NO_TIME else Outcome.COUNTED, self._next_row, newest_missing)]
        for row, (start, customer) in enumerate(touched, self._next_row + 1):
            period = self._periods[start]
            origin, own = period.rows.setdefault(customer, row), period.parts[customer]
            rows.append((Outcome.COUNTED if origin == row else Outcome.REPLACED, origin, start))
            parts.append(_union(own[position] for position in sorted(own)))
            is_taken.append(bool(own))
        self._next_row += len(rows)
        outcomes, origins, times = np.array(rows, np.int64).T.copy()
        entries = Entries(outcomes.astype(np.uint8), origins, origins, times, np.full(len(rows), newest_us))
        block = _block(parts, stripped_digests=(np.arange(len(rows)) == 0).astype(np.uint32))
        return Merged(block, entries, np.array(is_taken), entries.outcomes)

    def _period_starts(self, times_us: np.ndarray) -> np.ndarray:
        if self._shape.period is None:
            return np.zeros_like(times_us)
        return clock.period_starts(times_us, self._shape.period.size, self._shape.timezone)


def _add_line(lines: dict[str, Part], line: str, part: Part) -> Outcome:
    known = lines.get(line)
    if known and known.items is None:
        return Outcome.DUPLICATE if part.items is None else Outcome.VOIDED
    if known and part.items is not None and part.version <= known.version:
        differs = part.version == known.version and set(part.items) != set(known.items or ())
        return Outcome.CONFLICT if differs else Outcome.DUPLICATE
    lines[line] = part
    return Outcome.VOIDED if part.items is None else Outcome.REPLACED if known else Outcome.COUNTED


def _parts(block: Block) -> Iterator[Part]:
    items, quantities = np.array(block.names, object)[block.items].tolist(), block.quantities.tolist()
    columns = block.sizes.tolist(), block.sizes.cumsum().tolist(), block.attrs or [None] * len(block)
    for size, end, attrs, version in zip(*columns, block.versions.tolist(), strict=True):
        yield Part(items[end - size : end], quantities[end - size : end], attrs, version)


def _union(parts: Iterable[Part]) -> Part:
    """Where parts disagree on an attribute, the later one wins."""
    items: list[str] = []
    whole = Part(items)
    for part in parts:
        items += part.items or ()
        whole.quantities += part.quantities
        whole.attrs = (whole.attrs or {}) | part.attrs if part.attrs else whole.attrs
    return whole


def _block(parts: Sequence[Part], **columns: Any) -> Block:
    sizes = np.array([len(part.quantities) for part in parts], np.int32)
    names, codes = number_distinct(chain.from_iterable(part.items or () for part in parts), int(sizes.sum()))
    quantities = np.fromiter(chain.from_iterable(part.quantities for part in parts), np.float64, len(codes))
    return Block.of(names, codes, sizes, quantities=quantities, attrs=[part.attrs for part in parts], **columns)
